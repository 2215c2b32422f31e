package main

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
)

func embeddingsPipeline(settings string) string {
	return endpoint + `
measure "m" {
  repeats = 2
  load "closed" {
    clients  = 2
    requests = 3
  }
  request "embeddings" {
    batch = 4
    ` + settings + `
  }
}`
}

// embedder is a server that takes a word for a token, and adds two special ones.
type embedder struct {
	noUsage, dropsOne, cachesHalf bool

	mutex  sync.Mutex
	texts  []string
	tokens int
}

func (e *embedder) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Prompt string
		Input  []string
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // a GET has none
	count := func(text string) int { return len(strings.Fields(text)) + 2 }
	e.mutex.Lock()
	defer e.mutex.Unlock()
	switch {
	case r.URL.Path == "/v1/models":
		fmt.Fprint(w, `{"data": [{"id": "mini"}]}`)
	case r.URL.Path == "/tokenize":
		fmt.Fprintf(w, `{"tokens": [0%s]}`, strings.Repeat(",0", count(body.Prompt)-1))
	case r.URL.Path == "/metrics" && e.cachesHalf:
		fmt.Fprintf(w, "vllm:prefix_cache_queries_total %d\nvllm:prefix_cache_hits_total %d\n", e.tokens, e.tokens/2)
	case r.URL.Path == "/v1/embeddings":
		tokens := 0
		for _, text := range body.Input {
			tokens += count(text)
		}
		e.texts, e.tokens = append(e.texts, body.Input...), e.tokens+tokens
		vectors := slices.Repeat([]string{`{"embedding": [0.5]}`}, len(body.Input))
		if e.dropsOne {
			vectors = vectors[1:]
		}
		if e.noUsage {
			tokens = 0
		}
		fmt.Fprintf(w, `{"data": [%s], "usage": {"prompt_tokens": %d}}`, strings.Join(vectors, ","), tokens)
	default:
		http.NotFound(w, r)
	}
}

// distinct gives how many texts it got, and how many of them differ.
func (e *embedder) distinct() []int {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return []int{len(e.texts), len(slices.Compact(slices.Sorted(slices.Values(e.texts))))}
}

func TestEmbeddingsHaveExactInputsThatAreNewInEachRun(t *testing.T) {
	t.Parallel()
	l, server := newLab(t, embeddingsPipeline("input_tokens = 20")), &embedder{}
	l.serve(server.ServeHTTP)
	l.startRun("run").exits(0)
	l.start("assay", "verify", "run").exits(0)
	run := l.show("run")
	l.equal("tokens", run.values("input_tokens_total"), "[240 240]")
	l.equal("an input's tokens", run.values("input_tokens_mean"), "[20 20]")
	l.contains(run.verdict("lengths"), "pass")
	for name, count := range map[string]float64{"inputs_per_s": 12, "input_tokens_per_s": 240} {
		figures := run.Attempts[0].Metrics
		l.equal(name, math.Abs(*figures[name]**figures["window_s"]-count) < 1e-6, true)
	}
	l.contains(l.read("run/report/report.md"), "Each request carries a batch of 4.")

	l.startRun("second").exits(0)
	l.equal("texts, and different ones", server.distinct(), []int{48, 48})
}

func TestEmbeddingsTakeEachRowOfADataSetOnce(t *testing.T) {
	t.Parallel()
	l, server := newLab(t, embeddingsPipeline(`dataset = "texts.csv"`)), &embedder{}
	rows := "id,text,max_tokens\n"
	for i := range 24 {
		rows += fmt.Sprintf("%d,%d%s,0\n", i, i, strings.Repeat(" word", 29))
	}
	l.write("texts.csv", rows)
	l.serve(server.ServeHTTP)
	l.startRun("run").exits(0)
	l.equal("an input's tokens", l.show("run").values("input_tokens_mean"), "[32 32]")
	l.equal("texts, and different ones", server.distinct(), []int{24, 24})

	l.serve((&embedder{cachesHalf: true}).ServeHTTP)
	l.contains(l.startRun("cached").exits(1), "gate cache")
}

func TestEmbeddingsThatAreNotCountedOrNotWholeGiveNoRate(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLab(t, embeddingsPipeline(""))
	l.serve((&embedder{noUsage: true}).ServeHTTP)
	l.startRun("uncounted").exits(0)
	run := l.show("uncounted")
	l.equal("tokens a second", run.values("input_tokens_per_s"), "[null null]")
	l.equal("inputs a second", *run.Attempts[0].Metrics["inputs_per_s"] > 0, true)
	l.contains(l.read("uncounted/report/report.md"), "the server did not count the tokens")

	l.serve((&embedder{dropsOne: true}).ServeHTTP)
	l.startRun("short").exits(1)
	l.equal("inputs a second", l.show("short").values("inputs_per_s")[0], "0")
	l.contains(l.read("short/report/report.md"), "not one vector for each input")
}

func TestEmbeddingsRefuseSettingsThatWouldMislead(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	l.write("pairs.csv", "query,text\na,b\n")
	for settings, want := range map[string]string{
		`dataset = "pairs.csv"`:                       "Say which one to embed",
		`prompt = "always the same"`:                  "needs a dataset",
		`extra_body = { input = ["a"] }`:              "cannot set input",
		`input_tokens = 5000000`:                      "more than the limit",
		"dataset = \"pairs.csv\"\nprompt = \"fixed\"": "reads no row.NAME",
		"dataset = \"pairs.csv\"\ninput_tokens = 8":   "has no effect beside dataset",
	} {
		l.write("main.hcl", embeddingsPipeline(settings))
		l.contains(strings.Join(strings.Fields(l.start("assay", "validate", "main.hcl").exits(2)), " "), want)
	}
}
