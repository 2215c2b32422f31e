package load

import (
	"io"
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

func proberOf(t *testing.T, cell *plan.Cell, url string) *Prober {
	t.Helper()
	prober, err := NewProber(Config{Cell: cell, URLs: []string{url}, Clock: clock.Start()})
	if err != nil {
		t.Fatal(err)
	}
	prober.pause = 0
	return prober
}

func TestAProbeIsShortAndNewWhateverExtraBodySays(t *testing.T) {
	server, cell := llmtest.Start(t, llmtest.Config{}), chatCell()
	cell.Request.OpenAI.ExtraBody = plan.NewText(`{"top_k": 1, "max_completion_tokens": 4000, "min_tokens": 4000, ` +
		`"messages": [{"role": "user", "content": "measured"}], "user": "` + plan.RowColumnJSON("name") + `"}`)
	prober := proberOf(t, cell, server.URL)
	for range 2 {
		row := prober.Ask(t.Context(), openai.Wanted(true, false), "Count.", 3)
		equal(t, "events", kinds(row.Exchange), "empty content content content usage done")
		equal(t, "timed after the send", row.Exchange.Chunks[1].Time > row.Sent, true)
	}
	probes := server.Probes()
	equal(t, "members",
		gjson.GetBytes(probes[0].Body, "[top_k,max_completion_tokens,min_tokens,max_tokens,user]").Raw, "[1,3,3]")
	equal(t, "prompts start alike", strings.Fields(probes[0].Prompt)[1] == strings.Fields(probes[1].Prompt)[1], false)
}

func TestAProbeThatIsRateLimitedIsSentAgainButNotForEver(t *testing.T) {
	seen := make(chan struct{}, 10)
	m := serve(t, "http", func(x visit) bool {
		_, _ = io.Copy(io.Discard, x.Body)
		seen <- struct{}{}
		x.say("HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n")
		return false
	})
	row := proberOf(t, chatCell(), m.aim(t, chatCell()).config.URLs[0]).Ask(t.Context(), nil, "Count.", 3)
	equal(t, "status and requests", []int{int(row.Status), len(seen)}, []int{http.StatusTooManyRequests, 3})
}

func TestAProbeOfASilentServerEnds(t *testing.T) {
	cell := chatCell()
	cell.Request.Timeout = plan.Duration(50 * ms)
	url := streaming(t, "http", func(x visit) { x.hang() }).aim(t, cell).config.URLs[0]
	equal(t, "outcome", proberOf(t, cell, url).Ask(t.Context(), nil, "Count.", 3).Outcome, record.TimedOut)
}
