package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"assay/internal/record"
)

func TestAServerThatNeverAnswersBoundsTheWorkAndEndsWithAReport(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  targets = [provision.it]
  repeats = 1
  load "open" {
    rate          = 10000
    requests      = 500
    max_in_flight = 4
  }
  request "http" { timeout = "200ms" }
}`)
	l.serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	l.startRun("run").exits(1)
	run := l.show("run")
	l.equal("failed", *run.Attempts[0].Metrics["requests_failed"], 500)
	l.equal("in flight is bounded", *run.Attempts[0].Metrics["concurrency_max"] <= 4, true)
	l.equal("the client gate passes", strings.HasPrefix(run.verdict("client"), record.Pass), false)
	l.contains(l.read("run/report/report.md"), "at least 200")
}

func TestAGeneratorThatCannotKeepUpIsBlamed(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  targets = [provision.it]
  repeats = 1
  load "open" {
    rate          = 10000000
    requests      = 2000
    max_in_flight = 8
  }
  request "http" {}
}`)
	l.serve(func(http.ResponseWriter, *http.Request) {})
	l.startRun("run").exits(0)
	l.contains(l.show("run").verdict("client"), "warn")
	l.contains(l.read("run/report/report.md"), "generator")
}

func TestTooLowAFileLimitIsRefusedBeforeTheRun(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  targets = [provision.it]
  load "closed" {
    clients  = 300
    requests = 300
  }
  request "http" {}
}`)
	l.serve(func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	l.contains(l.start("sh", "-c", "ulimit -n 128; exec assay run main.hcl --out run").exits(2), "128", "300")
}

func TestAWindowInWhichTheRunnerWasStoppedIsMeasuredAgain(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
warmup "w" { requests = 1 }
measure "m" {
  targets = [provision.it]
  warmup  = warmup.w
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}`)
	var requests atomic.Int64
	inWindow, continued := make(chan struct{}), make(chan struct{})
	l.serve(func(w http.ResponseWriter, _ *http.Request) {
		switch requests.Add(1) {
		case 2:
			close(inWindow)
			<-continued
			time.Sleep(100 * time.Millisecond) // for the kernel to deliver the signal
		case 3:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	runner := l.startRun("run")
	<-inWindow
	l.check(runner.Process.Signal(syscall.SIGSTOP))
	l.check(runner.Process.Signal(syscall.SIGCONT))
	close(continued)
	runner.exits(0)
	l.equal("attempts", l.show("run").validity(), "-+")
	l.contains(l.read("run/report/report.md"), "a pause of the load generator", "Requests failed in the warm-up")
}
