//go:build linux

package stages

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"assay/internal/record"
	"assay/reports"
)

// newStatingLab judges the time that the server states for each version, which a busy machine cannot change.
func newStatingLab(t *testing.T, ms func(version string, request int) float64) *lab {
	l := newLab(t, endpoint+`
variable "version" { default = "new" }
measure "m" {
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {
    path    = "/${var.version}"
    extract = { ms = "ms" }
  }
  metric "stated_ms" {
    value  = extract.ms.mean
    better = "lower"
  }
}
gate "resume" { condition = true }
report "main" {
  table "stated" { metrics = ["stated_ms"] }
}`)
	l.baseline = "version=old"
	asked := map[string]int{}
	l.serve = func(w http.ResponseWriter, r *http.Request) {
		asked[r.URL.Path]++
		fmt.Fprintf(w, `{"ms": %v}`, ms(r.URL.Path[1:], asked[r.URL.Path]))
	}
	return l
}

// wavering is unchanged but for a noise that six rounds cannot see through, and eight can.
func wavering(version string, request int) float64 {
	if version == "old" {
		return 100
	}
	return 100 + 5.5*float64(1-2*(request%2))
}

func TestABaselineRunStopsAtTheFirstLookThatSettlesIt(t *testing.T) {
	for verdict, c := range map[string]struct {
		ms     func(string, int) float64
		rounds int
	}{
		"reproduced": {wavering, 8},
		"differs": {func(version string, _ int) float64 {
			return map[string]float64{"old": 100, "new": 125}[version]
		}, 4},
	} {
		l := newStatingLab(t, c.ms)
		run := l.run(Options{Out: "run"}, record.StatusPassed)
		l.equal("attempts", len(run.Results.Attempts), 2*c.rounds)
		l.equal("stop", run.Results.Cells[1].Stop, record.StopSettled)
		l.contains(reports.CompareArms(run.Run).String(), verdict+" (1 figure")
		l.contains(l.page(run), "version=old", fmt.Sprintf("After %d rounds, when the answer was settled", c.rounds))
		first, second := run.Results.Attempts[0], run.Results.Attempts[1]
		l.equal("the arms have the same arrivals", first.Seed, second.Seed)
		l.equal("the arms have the same text", first.TextSeed == second.TextSeed, false)
	}
}

func TestABaselineRunResumesInTheMiddleOfARound(t *testing.T) {
	var l *lab
	l = newStatingLab(t, func(string, int) float64 {
		if len(l.paths) == 4 {
			l.interrupt()
		}
		return 100
	})
	cut := l.run(Options{Out: "run"}, record.StatusIncomplete)
	l.contains(reports.CompareArms(cut.Run).String(), "inconclusive")
	run := l.run(Options{Out: "run", Resume: true}, record.StatusPassed)
	l.equal("valid attempts", strings.Count(run.validity(), "+"), 8)
	l.contains(reports.CompareArms(run.Run).String(), "reproduced")
}
