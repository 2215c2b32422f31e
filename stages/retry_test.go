//go:build linux

package stages

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"assay/internal/record"
)

func TestARateLimitIsWaitedOutAndReported(t *testing.T) {
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 3
  }
  request "http" {}
}
gate "errors" { condition = trial.error_rate < 0.9 }`)
	// A trial's last request is refused too, so that the next trial must wait.
	waits := []time.Duration{20 * time.Millisecond, 0, 5 * time.Minute}
	var notBefore int64
	l.serve = func(w http.ResponseWriter, _ *http.Request) {
		l.equal("the wait is over", l.clock.Now() >= notBefore, true)
		if wait := waits[(len(l.paths)-1)%3]; wait > 0 {
			notBefore = l.clock.Now() + int64(wait)
			w.Header().Set("Retry-After", fmt.Sprint(wait.Seconds()))
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	run := l.run(Options{Out: "run"}, record.StatusPassed)
	l.equal("attempts", run.validity(), "++")
	l.contains(l.page(run), "The target limited the rate for", "its limit rather than its capacity")
}

func TestRetriesAreCountedAcrossAResumeAndAnInterruptionUsesNone(t *testing.T) {
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" { extract = ["n"] }
}
gate "late" {
  condition = extract.n.mean > 4
  on_fail   = "retry"
  retries   = 2
}`)
	l.serve = func(w http.ResponseWriter, r *http.Request) {
		if len(l.paths) == 2 {
			l.interrupt()
			<-r.Context().Done()
		}
		fmt.Fprintf(w, `{"n": %d}`, len(l.paths))
	}
	run := l.run(Options{Out: "run"}, record.StatusIncomplete)
	l.equal("it was interrupted", errors.Is(run.stopped, context.Canceled), true)
	l.equal("attempts", run.validity(), "--")

	run = l.run(Options{Out: "run", Resume: true}, record.StatusFailed)
	var tries []string
	for _, attempt := range run.Results.Attempts {
		tries = append(tries, fmt.Sprint(attempt.Repeat, ".", attempt.Try))
	}
	l.equal("rounds and tries", tries, "[1.1 1.2 1.3 1.4 2.1]")
	l.equal("attempts", run.validity(), "----+")
	l.contains(run.printed, "no valid attempt for 1 of 2 trials")
}

func TestALostHostEndsTheRunAndResumingFinishesIt(t *testing.T) {
	l := newLab(t, `
host "there" { ssh = "127.0.0.1" }
provision "process" "server" {
  host    = host.there
  command = ["true", self.port]
}
measure "m" {
  repeats = 3
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}`)
	l.serve = func(_ http.ResponseWriter, r *http.Request) {
		if len(l.paths) == 2 {
			cut, _ := l.cut.Load("there")
			cut.(func())()
			<-r.Context().Done()
		}
	}
	run := l.run(Options{Out: "run"}, record.StatusIncomplete)
	l.contains(run.stopped.Error(), "host there was lost")
	l.equal("attempts", run.validity(), "+-")

	run = l.run(Options{Out: "run", Resume: true}, record.StatusPassed)
	l.equal("attempts", run.validity(), "+-++")
	l.equal("server starts", l.started.Load(), 2)
	there := run.Results.Attempts[3].Participant("there")
	missedBy := time.Duration(there.ClockOffset) - time.Hour
	l.equal("its clock's offset is found", missedBy.Abs() <= time.Duration(there.ClockUncertainty), true)
}
