package protocol

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"assay/internal/llmtest"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/protocol/openai"
)

func proberOf(t *testing.T, config Config) *Prober {
	t.Helper()
	prober, err := NewProber(config)
	if err != nil {
		t.Fatal(err)
	}
	prober.pause = 0
	return prober
}

func TestAProbeIsShortAndNewWhateverExtraBodySays(t *testing.T) {
	server, cell := llmtest.Start(t, llmtest.Config{}), &plan.Cell{Request: chat()}
	cell.Request.OpenAI.ExtraBody = plan.NewText(`{"top_k": 1, "max_completion_tokens": 4000, "min_tokens": 4000, ` +
		`"messages": [{"role": "user", "content": "measured"}], "user": "` + plan.RowColumnJSON("name") + `"}`)
	prober := proberOf(t, Config{Cell: cell, URLs: []string{server.URL}, Clock: clock.Start()})
	for range 2 {
		row := prober.Ask(t.Context(), openai.Wanted(true, false), "Count.", 3)
		var kinds []string
		for _, chunk := range row.Exchange.Chunks {
			kinds = append(kinds, record.ChunkKindNames[chunk.Kind])
		}
		equal(t, "events", strings.Join(kinds, " "), "empty content content content usage done")
		equal(t, "timed after the send", row.Exchange.Chunks[1].Time > row.Sent, true)
	}
	probes := server.Probes()
	equal(t, "members",
		gjson.GetBytes(probes[0].Body, "[top_k,max_completion_tokens,min_tokens,max_tokens,user]").Raw, "[1,3,3]")
	equal(t, "prompts start alike", strings.Fields(probes[0].Prompt)[1] == strings.Fields(probes[1].Prompt)[1], false)
}

func TestAProbeThatIsRateLimitedIsSentAgainButNotForEver(t *testing.T) {
	seen := make(chan struct{}, 10)
	config := serve(t, "http", chat(), func(w http.ResponseWriter, _ *http.Request) {
		seen <- struct{}{}
		w.WriteHeader(http.StatusTooManyRequests)
	})
	row := proberOf(t, config).Ask(t.Context(), nil, "Count.", 3)
	equal(t, "status and requests", []int{int(row.Status), len(seen)}, []int{http.StatusTooManyRequests, 3})
}

func TestAProbeOfASilentServerEnds(t *testing.T) {
	config := serve(t, "http", chat(), func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		hang(w, r)
	})
	config.Cell.Request.Timeout = plan.Duration(50 * ms)
	equal(t, "outcome", proberOf(t, config).Ask(t.Context(), nil, "Count.", 3).Outcome, record.TimedOut)
}
