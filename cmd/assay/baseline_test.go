package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"assay/internal/llmtest"
	"assay/internal/plan"
	"assay/internal/record"
)

func (s *statingServer) asBaseline() string {
	return strings.Replace(s.flag, "--var=", "--baseline=", 1)
}

// newBaselineLab has a pipeline that leaves its repeats to the run.
func newBaselineLab(t *testing.T, repeats string) *lab {
	return newLab(t, strings.Replace(statedPipeline, "repeats = 3", repeats, 1)+`locals { body = "hello" }`)
}

func TestARunWithABaselineGivesAVerdictAndTravelsLikeAnyRun(t *testing.T) {
	t.Parallel()
	l := newBaselineLab(t, "")
	old, faster := l.stating(100), l.stating(70)
	l.contains(l.startRun("both", faster.flag, old.asBaseline()).exits(1), "Verdict: differs", "better")
	l.contains(l.startRun("run", faster.flag, old.asBaseline(), "--no-worse").exits(0),
		"Verdict: reproduced. 2 figures", "when the answer was settled")
	l.contains(l.read("run/report/comparison.json"), `"paired": true`, strings.TrimPrefix(old.flag, "--var="))
	l.contains(l.read("run/report/report.md"), "baseline", "candidate", "in random order")
	l.contains(l.startRun("run", faster.flag, old.asBaseline(), "--resume").exits(2), "cannot resume")
	l.startRun("run", faster.flag, old.asBaseline(), "--no-worse", "--resume").exits(0)
	l.lacksFile("run/report/comparison")

	l.start("assay", "pack", "run").exits(0)
	l.start("assay", "verify", "run.zip").exits(0)
	l.contains(l.start("assay", "compare", "run.zip").exits(0), "against its baseline")
	l.contains(l.start("assay", "compare", "both", "--no-worse").exits(2), "pinned")
	l.contains(l.rerun(2, "run.zip", faster.flag, "--yes"), "site variable", "--baseline")
	l.contains(l.rerun(0, "run.zip", faster.flag, old.asBaseline(), "--yes", "--out=again"),
		"Against its own baseline: reproduced")

	l.startRun("alone", faster.flag).exits(0)
	l.contains(l.start("assay", "compare", "alone", "run").exits(0), "2 figures")
	l.contains(l.start("assay", "compare", "alone").exits(2), "without --baseline")
	l.contains(l.startRun("none", faster.flag, "--no-worse").exits(2), "needs --baseline")
}

func TestARegressionShowsOnEveryPageAndCannotBeEditedAway(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newBaselineLab(t, "")
	l.startRun("run", l.stating(130).flag, l.stating(100).asBaseline(), "--no-worse").exits(1)
	l.start("assay", "site", "run", "--out=site").exits(0)
	l.contains(l.read("site/index.html"), "Candidate: ", "differs")
	l.equal("the index says Passed", strings.Contains(l.read("site/index.html"), "Passed"), false)

	for _, edit := range [][3]string{
		{"json", `"verdict": "differs"`, `"verdict": "reproduced"`}, {"json", `"value": 1.`, `"value": 0.`},
		{"md", "worse by more", "better by more"}, {"html", "worse by more", "better by more"},
	} {
		l.start("assay", "verify", "run").exits(0)
		file := "run/report/comparison." + edit[0]
		honest := l.read(file)
		l.write(file, strings.ReplaceAll(honest, edit[1], edit[2]))
		l.start("assay", "report", "run").exits(0)
		l.contains(l.read("run/report/report.md"), "**Differs.**")
		l.contains(l.start("assay", "verify", "run").exits(1), "comparison."+edit[0])
		l.write(file, honest)
	}
	l.write("run/report/comparison.json", "")
	l.contains(l.start("assay", "show", "run").exits(0), "Differs.")
}

func TestAnArmThatFailsGivesNoPass(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newBaselineLab(t, "")
	sound, asked := l.stating(100), new(atomic.Int64)
	l.serve(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1)%3 == 0 {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, `{"ms": 100}`)
	})
	l.contains(l.startRun("new", sound.asBaseline(), "--no-worse").exits(1), "The candidate failed the gate errors")
	failing := strings.Replace(l.open("new").Lock.Plan.Variable("url").Argument, "http", "--baseline=url=http", 1)
	l.contains(l.startRun("old", sound.flag, failing, "--no-worse").exits(1), "The baseline failed the gate errors")

	gone := httptest.NewServer(nil)
	gone.Close()
	l.startRun("down", sound.flag, "--baseline=url="+gone.URL, "--no-worse").exits(1)
	comment := l.read("down/report/comparison.md")
	l.contains(comment, "measured again: the baseline was abandoned")
	l.equal("it claims an answer", strings.Contains(comment, "was settled"), false)

	l.write("main.hcl", l.read("main.hcl")+"\n"+`gate "never" { condition = trial.requests_ok < 0 }`)
	l.contains(l.startRun("both", sound.flag, l.stating(100).asBaseline()).exits(1),
		"The candidate failed the gate never")
}

func TestAPrecisionThatWasNotReachedIsSaidAtTheTop(t *testing.T) {
	t.Parallel()
	l := newBaselineLab(t, "repeats = { max = 4, within = 0.01 }") // too few for a confidence interval
	l.contains(l.startRun("run", l.stating(100).flag).exits(0), "Passed, with warnings", "answer still open")
}

// Each run has a fixed number of rounds, and is then made out to have stopped there by the rule.
func TestVerifyFailsARunThatStoppedAtALuckyLookOrWentOnAfterItsAnswer(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, c := range []struct {
		rounds    int
		noise     float64
		complaint string
	}{{4, 5, "status"}, {6, 0, "after a look had settled"}} {
		l := newBaselineLab(t, fmt.Sprint("repeats = ", c.rounds))
		old, asked := l.stating(100), new(atomic.Int64)
		l.serve(func(w http.ResponseWriter, _ *http.Request) {
			round := (asked.Add(1) - 1) / 6
			fmt.Fprintf(w, `{"ms": %v}`, 100+c.noise*float64(1-2*(round%2)))
		})
		l.startRun("run", old.asBaseline()).exits(0)

		lock := l.open("run").Lock
		lock.Plan.Measures[0].Repeats, lock.Plan.Measures[0].Sequential = 48, &plan.Sequential{Min: 4}
		var err error
		lock.PlanSHA256, err = lock.Plan.Digest()
		l.check(err)
		results := l.open("run").Results
		for i := range results.Cells {
			results.Cells[i].Stop = record.StopSettled
		}
		for name, content := range map[string]any{"run/lock.json": lock, "run/figures.json": results} {
			encoded, err := json.Marshal(content)
			l.check(err)
			l.write(name, string(encoded))
		}
		l.reseal("run")
		l.contains(l.start("assay", "verify", "run").exits(1), c.complaint)
	}
}

func TestTwoArmsOnOneServerDoNotMeetEachOthersCache(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, inputs := range []string{"input_tokens = 100", `dataset = "plain.jsonl"`} {
		l := newLab(t, endpoint+`
variable "version" { default = "new" }
measure "m" {
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 4
  }
  request "openai" {
    headers       = { X-Version = var.version }
    output_tokens = 2
    `+inputs+`
  }
}`)
		l.serve(llmtest.New(llmtest.Config{PrefixCache: true, Refuses: []string{"cache_salt"}}).ServeHTTP)
		writeCacheInputs(l)
		_ = l.startRun("run", "--baseline=version=old").Wait() // its timings may give any verdict
		run := l.show("run")
		l.equal(inputs, run.validity(), "++++")
		for _, attempt := range run.Attempts {
			l.equal(inputs+": the prompts were new", *attempt.Metrics["cached_token_share"] < 0.1, true)
		}
	}
}
