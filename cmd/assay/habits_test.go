package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// streamsAfter serves chats after a wait for each token asked for, and keeps at most so many words of a prompt.
func streamsAfter(perToken time.Duration, context int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.Path != "/v1/chat/completions" {
			http.NotFound(w, r)
			return
		}
		tokens, words := gjson.GetBytes(body, "max_tokens").Int(),
			len(strings.Fields(gjson.GetBytes(body, "messages.0.content").Str))
		time.Sleep(time.Duration(tokens) * perToken)
		for i := range tokens {
			fmt.Fprintf(w,
				`data: {"choices":[{"delta":{"content":" a"}}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+
					"\n\n", min(words, context), i+1)
			_ = http.NewResponseController(w).Flush()
		}
		fmt.Fprint(w, "data: [DONE]\n\n")
	}
}

const chatsOfRows = endpoint + `
measure "m" {
  repeats = 1
  slo     = request.tpot_ms < 5
  load "closed" {
    clients  = 1
    requests = 4
  }
  request "openai" {
    model         = "m"
    dataset       = "rows.txt"
    output_tokens = 4
  }
}
`

func TestAReplayedStreamHasNoPace(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := newLab(t, chatsOfRows)
	l.write("rows.txt", "a\nb\nc\nd\n")
	l.serve(streamsAfter(25*time.Millisecond, 4096))
	l.startRun("run").exits(0)
	figures := l.show("run").Cells[0].Metrics
	for _, name := range []string{
		"tpot_p50_ms", "chunk_gap_p99_ms", "output_tokens_per_user_per_s", "prefill_tokens_per_s",
	} {
		l.contains(figures[name].Missing, "holds each reply back")
	}
	l.equal("the share that met a limit on TPOT", *figures["slo_share"].Median, 0)
	l.contains(strings.Join(figures["ttft_p50_ms"].Caveats, " "), "includes making all of it")
}

func TestPromptsThatTheServerCutsFailTheRun(t *testing.T) {
	t.Parallel()
	for context, want := range map[int]struct {
		code  int
		share string
	}{512: {1, "[0.25]"}, 600: {0, "[0]"}} {
		l := newLab(t, chatsOfRows)
		l.write("rows.txt", "a\nb\nc\n"+strings.Repeat("river ", 540))
		l.serve(streamsAfter(0, context))
		l.startRun("run").exits(want.code)
		shown := l.show("run")
		l.equal("the share that was cut", shown.values("input_truncated_share"), want.share)
		l.equal("the gate says so", strings.Contains(shown.verdict("truncation"), "cut prompts short"), want.code == 1)
	}
}
