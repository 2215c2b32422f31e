package main

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"assay/internal/llmtest"
	"assay/internal/record"
)

// serveLLM is serve for a scripted OpenAI-style server.
func (l *lab) serveLLM(config llmtest.Config) { l.serve(llmtest.New(config).ServeHTTP) }

func (s shown) values(metric string) (values []string) {
	for _, attempt := range s.Attempts {
		text := "null"
		if number := attempt.Metrics[metric]; number != nil {
			text = fmt.Sprint(*number)
		}
		values = append(values, text)
	}
	return values
}

func TestAColdStartWaitsForARealReplyFromAFreshProcess(t *testing.T) {
	t.Parallel()
	l := newLab(t, `
provision "process" "server" { command = ["mock", self.port] }
warmup "w" {
  before { command = ["echo", "dropping caches"] }
}
measure "m" {
  warmup  = warmup.w
  repeats = 2
  load "cold_start" {}
  request "http" { ok = reply.json.count >= 3 }
}`)
	l.startRun("run").exits(0)
	for _, attempt := range l.show("run").Attempts {
		var rows []string
		l.check(l.open("run").Requests(attempt.ID, func(r *record.Request) error {
			rows = append(rows, record.PhaseNames[r.Phase]+" "+r.Outcome.String())
			return nil
		}))
		l.equal("rows", strings.Join(rows, ", "), "warmup failed, warmup failed, measure ok")
		l.equal("it covers the window",
			math.Abs(*attempt.Metrics["cold_start_ms"]-1000**attempt.Metrics["window_s"]) < 1e-6, true)
		l.equal("it covers the launch", *attempt.Metrics["cold_start_ms"] > *attempt.Metrics["latency_max_ms"], true)
	}
	l.contains(l.read("run/logs/000002-warmup.before.log"), "dropping caches")
}

func TestRepliesThatChangeUnderConcurrencyAreCaughtAndKept(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 1
  sweep   = { users = [4, 1] }
  match   = { users = 1 }
  load "closed" {
    clients  = sweep.users
    requests = 4
  }
  request "openai" { output_tokens = 2 }
}
gate "same" { condition = trial.output_match_share == 1 }`)
	l.serveLLM(llmtest.Config{Answer: func(r *llmtest.Request) []string {
		if r.Number == 6 {
			return []string{" odd", " one"}
		}
		return llmtest.Text(r.Prompt, 2)
	}})
	l.startRun("run").exits(1)
	l.equal("shares, the reference first", l.show("run").values("output_match_share"), "[null 0.75]")
	l.contains(l.show("run").verdict("same"), "fail")
	differing, err := l.open("run").Mismatches(2, 10)
	if err != nil || len(differing) != 1 || differing[0].Got != " odd one" ||
		len(strings.Fields(differing[0].Want)) != 2 {
		t.Errorf("%+v, %v", differing, err)
	}
}

func TestATrialIsNeverCountedAsMatchingItself(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
variable "repeats" { type = number }
measure "m" {
  repeats = var.repeats
  match   = {}
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "openai" { output_tokens = 1 }
}
gate "same" { condition = trial.output_match_share == 1 }`)
	l.serveLLM(llmtest.Config{Answer: func(r *llmtest.Request) []string { return []string{fmt.Sprint(" ", r.Number)} }})
	l.startRun("one", "--var", "repeats=1").exits(1)
	l.contains(l.show("one").verdict("same"), "no_data")
	l.startRun("two", "--var", "repeats=2").exits(1)
	l.equal("share", *l.show("two").Cells[0].Metrics["output_match_share"].Median, 0)
}

func TestTheServersOwnWordsAndRepeatedPromptsAreShown(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 4
  }
  request "openai" { dataset = "prompts.csv" }
}`)
	l.write("prompts.csv", "prompt\nsame\nsame\nsame\nsame\n")
	l.serveLLM(llmtest.Config{Fault: func(r *llmtest.Request) llmtest.Fault {
		return llmtest.Fault{Status: map[int]int{0: http.StatusBadRequest}[r.Number], Message: "context is full"}
	}})
	l.contains(l.startRun("run").exits(1), "context is full")
	l.contains(l.read("run/report/report.md"), "context is full")
	l.equal("repeated", l.open("run").Results.Attempts[0].Workload.Repeated, true)
}

func TestOraclePromptsAreComparedWithTheirAnswers(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 1
  match   = "expected"
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "openai" { dataset = "oracle.csv" }
}`)
	l.write("oracle.csv", "prompt,expected\nThe capital of France,Paris\nThe capital of Peru,Lima\n")
	l.serveLLM(llmtest.Config{Answer: func(*llmtest.Request) []string { return []string{" Paris"} }})
	l.startRun("run").exits(0)
	l.equal("share", l.show("run").values("output_match_share"), "[0.5]")
}

const scrapedLLM = endpoint + `
variable "settle" { default = "10ms" }
warmup "w" { requests = 5 }
measure "m" {
  warmup  = warmup.w
  repeats = 1
  sweep   = { users = [1, 2] }
  load "closed" {
    clients  = sweep.users
    requests = 20
  }
  request "openai" { output_tokens = 3 }
  scrape "prometheus" "server" { settle = var.settle }
  metric "generated" { value = scrape.server.delta["vllm:generation_tokens_total"] }
}`

func TestCountersThatArePublishedLateDoNotMixWarmUpIntoTheWindow(t *testing.T) {
	t.Parallel()
	l := newLab(t, scrapedLLM, "ASSAY_VAR_settle=1s")
	l.serveLLM(llmtest.Config{MetricsDelay: 100 * time.Millisecond})
	l.startRun("run").exits(0)
	l.equal("tokens by the server's count", l.show("run").values("generated"), "[60 60]")
	l.equal("the lock", l.open("run").Lock.Servers[0].Version, llmtest.Version)
}

func TestAServerThatRestartsInAWindowSetsItAside(t *testing.T) {
	t.Parallel()
	l, server := newLab(t, scrapedLLM), llmtest.New(llmtest.Config{})
	var posts atomic.Int64
	l.serve(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "completions") {
			posts.Add(1)
		}
		if r.URL.Path == "/metrics" {
			fmt.Fprintf(w, "process_start_time_seconds %d\nvllm:generation_tokens_total %d\n",
				1+min(posts.Load()/10, 1), 3*posts.Load())
			return
		}
		server.ServeHTTP(w, r)
	})
	l.startRun("run").exits(0)
	run := l.show("run")
	l.equal("attempts", run.validity(), "-++")
	l.equal("deltas", run.values("generated"), "[null 60 60]")
}

func TestNoCellMeetsACachedPromptAndASecondRunThatDoesIsFlagged(t *testing.T) {
	t.Parallel()
	l := newLab(t, scrapedLLM)
	l.serveLLM(llmtest.Config{PrefixCache: true})
	l.startRun("first").exits(0)
	l.startRun("second", l.seedOf("first")).exits(1)
	for run, cached := range map[string]bool{"first": false, "second": true} {
		for _, attempt := range l.show(run).Attempts {
			l.equal(run+" run was cached", *attempt.Metrics["cached_token_share"] > 0.05, cached)
		}
		l.equal(run+" run is flagged",
			strings.Contains(l.read(run+"/report/report.md"), "prompt tokens from its cache"), cached)
	}
}

func TestAServerIsReadyOnlyOnceItCompletes(t *testing.T) {
	t.Parallel()
	l := newLab(t, strings.Replace(scrapedLLM, "{ url = var.url }",
		"{\nurl = var.url\nready {\npath = \"/health\"\ncompletion = true\n}\n}", 1))
	l.serveLLM(llmtest.Config{Fault: func(r *llmtest.Request) llmtest.Fault {
		return llmtest.Fault{Status: map[bool]int{true: http.StatusServiceUnavailable}[r.Number < 8]}
	}})
	l.startRun("run").exits(0)
	l.equal("the warm-up met a server that was not ready",
		strings.Contains(l.read("run/report/report.md"), "failed in the warm-up"), false)
}
