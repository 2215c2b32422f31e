//go:build servers

package main

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"assay/internal/llmtest"
	"assay/internal/metric"
)

const clientsPipeline = endpoint + `
measure "streams" {
  repeats = 1
  sweep   = { api = ["chat", "completions"] }
  load "closed" {
    clients  = 5
    requests = 5
  }
  request "openai" {
    api     = sweep.api
    dataset = "prompts.jsonl"
  }
}
`

// rewriter edits each event of a reply on its way out.
type rewriter struct {
	http.ResponseWriter
	edit func(event string) string
}

func (w rewriter) Write(event []byte) (int, error) {
	_, err := io.WriteString(w.ResponseWriter, w.edit(string(event)))
	return len(event), err
}

func (w rewriter) Flush() { w.ResponseWriter.(http.Flusher).Flush() }

// scriptedForClients is slow, so that a busy machine keeps within 3%. Its early opening event, reasoning, bundled
// tokens, tokens with no text, uneven lengths and pause at the end put a wrong definition further off than that.
func scriptedForClients() http.HandlerFunc {
	const gap, length = time.Second, 14
	server := llmtest.New(llmtest.Config{
		EarlyRole: true, FirstToken: 5 * time.Second, Gap: gap, TokensPerEvent: 2, ReasoningTokens: 2,
		Answer: func(r *llmtest.Request) []string {
			tokens := llmtest.Text(r.Prompt, max(r.MaxTokens, length))
			tokens[4], tokens[5] = "", ""
			return tokens
		},
	})
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/generate" {
			w = speakingSGLang(w, r)
		}
		// The reply is equally long whether or not the client asks for its usage.
		paused := false
		server.ServeHTTP(rewriter{w, func(event string) string {
			if !paused && (strings.Contains(event, `"choices":[]`) || strings.Contains(event, "[DONE]")) {
				paused = true
				time.Sleep(gap)
			}
			return event
		}}, r)
	}
}

// speakingSGLang turns a request of SGLang's native API into a completion, and that one's events into the native ones.
func speakingSGLang(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	native, _ := io.ReadAll(r.Body)
	r.URL.Path = "/v1/completions"
	r.Body = io.NopCloser(bytes.NewReader(fmt.Appendf(nil,
		`{"prompt": %s, "max_tokens": %s, "stream": true,
"stream_options": {"include_usage": true, "continuous_usage_stats": true}}`,
		gjson.GetBytes(native, "text").Raw, gjson.GetBytes(native, "sampling_params.max_new_tokens").Raw)))
	text := ""
	return rewriter{w, func(event string) string {
		data := gjson.Parse(strings.TrimPrefix(event, "data: "))
		switch {
		case !data.IsObject():
			return event
		case !data.Get("choices.0").Exists():
			return ""
		}
		text += data.Get("choices.0.text").Str
		return fmt.Sprintf("data: {\"text\": %q, \"meta_info\": %s}\n\n", text, data.Get("usage").Raw)
	}}
}

func TestServersClientsAgreeWithTheirDialects(t *testing.T) {
	const streams = 5
	b := newBed(t)
	b.write("main.hcl", clientsPipeline)
	var prompts, conversations strings.Builder
	for n := range streams {
		tokens := 12 + 2*n
		fmt.Fprintf(&prompts, `{"prompt": "prompt %d", "output_tokens": %d}`+"\n", n, tokens)
		// SGLang's client asks for as many tokens as the file's answer has.
		fmt.Fprintf(&conversations, `{"conversations": [{"content": "prompt %d"}, {"content": %q}]}`+"\n",
			n, strings.Repeat(" a", tokens))
	}
	b.write("prompts.jsonl", prompts.String())
	b.write("conversations.jsonl", conversations.String())
	b.serve(scriptedForClients())
	url := strings.TrimPrefix(b.env[len(b.env)-1], "ASSAY_VAR_url=")

	ours := map[any]shownAttempt{}
	for _, attempt := range b.run("main.hcl", "run").Attempts {
		ours[attempt.Params["api"]] = attempt
	}
	common := []string{
		"--base-url", url, "--model", llmtest.Model, "--tokenizer", b.model,
		"--dataset-name", "custom", "--num-prompts", strconv.Itoa(streams),
	}
	commands := map[string][]string{
		"vllm": {
			"vllm", "bench", "serve", "--dataset-path", "prompts.jsonl", "--custom-output-len", "-1",
			"--skip-chat-template", "--percentile-metrics", "ttft,tpot,itl,e2el", "--metric-percentiles", "90,95,99",
			"--save-result", "--result-filename",
		},
		"sglang": {
			"sglang-python", "-m", "sglang.benchmark.serving", "--dataset-path", "conversations.jsonl",
			"--warmup-requests", "0", "--output-file",
		},
	}
	for _, client := range []struct {
		tool, backend, api string
		flags              []string
	}{
		{"vllm", "openai-chat", "chat", []string{"--endpoint", "/v1/chat/completions"}},
		{"vllm", "openai", "completions", nil},
		{"sglang", "sglang-oai-chat", "chat", nil},
		{"sglang", "sglang-oai", "completions", nil},
		{"sglang", "sglang", "completions", nil},
	} {
		t.Run(client.tool+"/"+client.backend, func(t *testing.T) {
			b := bed{lab: &lab{T: t, dir: b.dir, env: b.env}}
			result := client.backend + ".json"
			own := []string{result, "--backend", client.backend}
			command := slices.Concat(commands[client.tool], own, common, client.flags)
			b.summaryAgrees(b.start(command[0], command[1:]...).exits(0), result)
			b.agreesWithClient(ours[client.api], client.tool, gjson.Parse(b.read(result)))
		})
	}
}

func (b bed) agreesWithClient(ours shownAttempt, tool string, theirs gjson.Result) {
	b.equal("requests and tokens", []float64{theirs.Get("completed").Num, theirs.Get("total_output_tokens").Num},
		[]float64{b.figure(ours, "requests_ok"), b.figure(ours, "output_tokens_total")})
	fields := map[string]string{
		tool + "_output_tokens_per_s": "output_throughput", tool + "_requests_per_s": "request_throughput",
	}
	e2e := map[string]string{"vllm": "e2el", "sglang": "e2e_latency"}[tool]
	timings := map[string]string{metric.TTFT: "ttft", metric.TPOT: "tpot", metric.ITL: "itl", metric.E2E: e2e}
	stats := map[string]string{"mean": "mean", "p50": "median", "p90": "p90", "p95": "p95", "p99": "p99"}
	for timing, field := range timings {
		for stat, theirStat := range stats {
			fields[tool+"_"+timing+"_"+stat+"_ms"] = theirStat + "_" + field + "_ms"
		}
	}
	// The sglang_itl figures follow the native back end. The others do not divide a gap among an event's tokens.
	if strings.HasPrefix(theirs.Get("backend").Str, "sglang-oai") {
		maps.DeleteFunc(fields, func(name, _ string) bool { return strings.HasPrefix(name, "sglang_itl_") })
	}
	worst := 0.0
	for name, field := range fields {
		off := math.Abs(b.figure(ours, name)/theirs.Get(field).Num - 1)
		worst = max(worst, off)
		if off > 0.03 || math.IsNaN(off) {
			b.Errorf("%s: assay has %.5g, and the client %.5g", name, b.figure(ours, name), theirs.Get(field).Num)
		}
	}
	b.Logf("the furthest figure is %.2f%% from the client's", 100*worst)
}
