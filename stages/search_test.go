//go:build linux

package stages

import (
	"net/http"
	"slices"
	"testing"

	"assay/internal/record"
)

func TestASearchKeepsEveryProbeAndFindsTheLimit(t *testing.T) {
	l := newLab(t, endpoint+`
variable "limit" { default = 5 }
measure "m" {
  repeats = 1
  load "search" {
    clients   = [1, 64]
    requests  = 64
    condition = trial.clients <= var.limit
  }
  request "http" {}
  # The probe's number of clients, which no speed of this machine can change.
  metric "clients" { value = floor(0.5 + trial.concurrency_max / trial.clients_reached_share) }
}`)
	run := l.run(Options{Out: "run"}, record.StatusPassed)
	l.equal("probes", run.values("clients"), "[1 2 4 8 6 5 5]")
	l.equal("attempts", run.validity(), "------+")
	l.equal("result", *run.Results.Cells[0].Metrics["search_clients"].Median, 5)

	l.takePaths()
	l.serve = func(w http.ResponseWriter, _ *http.Request) {
		if len(l.paths) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	run = l.run(Options{Out: "shed"}, record.StatusFailed)
	l.equal("result with a refusal at the lowest load", run.values("search_clients"), "[null]")

	l.vars = append(l.vars, "limit=0")
	run = l.run(Options{Out: "none"}, record.StatusFailed)
	l.equal("the search gate fails", run.fails("search"), true)
	l.equal("result", run.values("search_clients"), "[null]")
}

func TestASearchBacksDownFromARateLimit(t *testing.T) {
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 1
  load "search" {
    rate      = [500, 1000]
    precision = 0.5
    requests  = 400
    condition = trial.requests_ok > 0
  }
  request "http" { path = "/${input.id}" }
}`)
	var probes []string // by the leading digits of their inputs' ids
	l.serve = func(w http.ResponseWriter, r *http.Request) {
		probe := r.URL.Path[:6]
		if !slices.Contains(probes, probe) {
			probes = append(probes, probe)
		}
		if slices.Index(probes, probe) == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}
	run := l.run(Options{Out: "run"}, record.StatusPassed)
	l.equal("attempts", run.validity(), "---+")
	l.equal("result", *run.Results.Cells[0].Metrics["search_rate"].Median, 707.1)
	l.contains(l.page(run), "A probe was stopped, and so did not hold: the target limited the rate")
}
