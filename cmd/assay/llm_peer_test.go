//go:build peers

package main

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"assay/internal/llmtest"
	"assay/internal/metric"
)

// The server is slow, so that a busy machine keeps within 3%. Its early opening event, reasoning,
// bundled tokens, uneven lengths and pauses at the end put a wrong definition further off than that.
func TestPeerAIPerfAndGuideLLMAgreeWithTheirDialects(t *testing.T) {
	c := newContest(t, 7, 100)
	server := llmtest.Start(t, llmtest.Config{
		EarlyRole: true, FirstToken: 8 * time.Second, Gap: 500 * time.Millisecond, Tail: 500 * time.Millisecond,
		TokensPerEvent: 2, ReasoningTokens: 2,
		Answer: func(r *llmtest.Request) []string {
			n, _ := strconv.Atoi(strings.TrimPrefix(r.Messages[0].Content, "prompt "))
			return llmtest.Text(r.Prompt, 12+2*n)
		},
	})
	// GuideLLM can lose its last request if that ends just as a poll times out. No reply ends so at this interval.
	c.env = append(c.env, "GUIDELLM__MP_POLL_INTERVAL=1")
	ours := c.launch(c.assay(server.URL))
	c.summaryAgrees(c.launch(c.aiperf(server.URL)).exits(0), "aiperf/profile_export_aiperf.json")
	c.summaryAgrees(c.launch(c.guidellm(server.URL)).exits(0), "guidellm.json")
	ours.exits(0)
	c.equal("requests that the server saw", len(server.Requests()), 3*c.streams)

	figures, worst := c.show("run").Attempts[0].Metrics, 0.0
	agree := func(name string, theirs gjson.Result, scale float64) {
		if figures[name] == nil || theirs.Type != gjson.Number {
			t.Fatalf("%s is missing: assay has %v, and the peer %v", name, figures[name], theirs)
		}
		off := math.Abs(*figures[name]/(theirs.Num*scale) - 1)
		worst = max(worst, off)
		if !(off <= 0.03) {
			t.Errorf("%s: assay has %.5g, and the peer %.5g", name, *figures[name], theirs.Num*scale)
		}
	}

	aiperf := gjson.Parse(c.read("aiperf/profile_export_aiperf.json"))
	for timing, field := range map[string]string{
		"ttft": "time_to_first_token", "e2e": "request_latency", "itl": "inter_token_latency",
	} {
		c.equal("unit of "+field, aiperf.Get(field+".unit").Str, "ms")
		for _, stat := range metric.Stats {
			agree(metric.Timing("aiperf_"+timing, stat),
				aiperf.Get(field+"."+strings.Replace(stat.Name, "mean", "avg", 1)), 1)
		}
	}
	agree("aiperf_output_tokens_per_s", aiperf.Get("output_token_throughput.avg"), 1)
	agree("aiperf_requests_per_s", aiperf.Get("request_throughput.avg"), 1)

	guidellm := gjson.Get(c.read("guidellm.json"), "benchmarks.0.metrics")
	c.equal("requests in GuideLLM's report", guidellm.Get("request_totals.successful").Int(), c.streams)
	for timing, field := range map[string]string{
		"ttft": "time_to_first_token_ms", "e2e": "request_latency", "tpot": "time_per_output_token_ms",
		"itl": "inter_token_latency_ms",
	} {
		scale := 1000.0
		if strings.HasSuffix(field, "_ms") {
			scale = 1
		}
		for _, stat := range metric.Stats {
			path := stat.Name
			if strings.HasPrefix(path, "p") {
				path = "percentiles." + path
			}
			agree(metric.Timing("guidellm_"+timing, stat), guidellm.Get(field+".successful."+path), scale)
		}
	}
	agree("guidellm_output_tokens_per_s", guidellm.Get("output_tokens_per_second.successful.mean"), 1)
	agree("guidellm_requests_per_s", guidellm.Get("requests_per_second.successful.mean"), 1)
	t.Logf("the furthest figure is %.2f%% from the peer's", 100*worst)
}
