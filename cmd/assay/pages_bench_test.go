//go:build bench

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/internal/record"
)

// storeSweep stores two trials of synthetic requests for each cell.
// The page has a table with ratios, and a line and a bar plot.
func (l *lab) storeSweep(dir string, cells, day int) {
	measures, both := []string{"m"}, []string{"requests_per_s", "latency_p50_ms"}
	p := &plan.Plan{
		Name: "sweep", Provisions: []plan.Provision{{Kind: plan.KindEndpoint, Name: "it", Endpoint: &plan.Endpoint{}}},
		Measures: []plan.Measure{{
			Name: "m", Repeats: 2, SweepKeys: []string{"on", "size"}, Order: plan.OrderInterleaved,
		}},
		Reports: []plan.Report{{
			Name: "r", Tables: []plan.Table{{
				Name: "all", Measures: measures, Metrics: both, Baseline: plan.Selector{"on": false},
			}},
			Plots: []plan.Plot{
				{Kind: plan.PlotLine, Name: "line", Measures: measures, X: "size", Y: both[0]},
				{Kind: plan.PlotBar, Name: "bar", Measures: measures, X: "size", Y: both[1]},
			},
		}},
	}
	for id := range cells {
		p.Cells = append(p.Cells, plan.Cell{
			ID: id, Measure: "m", Target: "it", Params: map[string]any{"on": id%2 == 1, "size": float64(1 + id/2)},
			Provisions: []int{0},
			Load:       plan.Load{Kind: plan.LoadClosed, Clients: 1, Requests: 20},
			Request:    plan.Request{Kind: plan.RequestHTTP},
		})
	}
	w, err := artifacts.Create(l.path(dir),
		&record.Lock{Plan: p, Created: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)})
	l.check(err)
	defer w.Close()
	var now int64
	for i, trial := range p.Schedule() {
		attempt := &record.Attempt{
			Cell: trial.Cell, Repeat: trial.Repeat, Try: 1, Valid: true, Final: true, Started: now,
		}
		draft, err := w.Begin(attempt)
		l.check(err)
		rows, took := make([]record.Request, 20), int64(1e6+1e3*trial.Cell+7e3*((i+day)%5))
		for k := range rows {
			rows[k] = record.Request{
				InputID: int64(k), Phase: record.PhaseMeasure, Due: now, Sent: now, FirstByte: now + took,
				End: now + took, Status: 200,
			}
			now += took
		}
		attempt.Window, attempt.Ended = &record.Window{Start: attempt.Started, End: now}, now
		l.check(draft.AddRequests(rows))
		l.check(draft.Finish(attempt))
		l.check(draft.Commit(attempt))
	}
	l.check(w.Seal(""))
}

func TestBenchPagesGrowNoFasterThanTheirRuns(t *testing.T) {
	l := newLab(t, "")
	l.buildAssay()
	compare := func(what string, whole, tenth []string) {
		var seconds, cpuSeconds [2][]float64
		timed := func(i int, args []string) func() {
			return func() {
				l.check(os.RemoveAll(l.path("site")))
				began, r := time.Now(), l.start(l.path("assay"), args...)
				if output := r.exits(0); strings.Contains(output, "does not verify") {
					t.Fatal(output)
				}
				seconds[i] = append(seconds[i], time.Since(began).Seconds())
				cpuSeconds[i] = append(cpuSeconds[i],
					(r.ProcessState.UserTime() + r.ProcessState.SystemTime()).Seconds())
			}
		}
		alternate(timed(0, whole), timed(1, tenth))
		printRatio(what, seconds[0], seconds[1], "; target: at most 12")
		printRatio("  CPU seconds", cpuSeconds[0], cpuSeconds[1], "")
	}
	l.storeSweep("large", 1000, 1)
	l.storeSweep("small", 100, 1)
	compare("seconds for a report of 1,000 cells, and of 100", []string{"report", "large"}, []string{"report", "small"})

	site := []string{"site", "--out", "site"}
	for day := range 100 {
		site = append(site, fmt.Sprint("day", day))
		l.storeSweep(site[len(site)-1], 4, day)
	}
	compare("seconds for a site of 100 runs, and of 10", site, site[:len(site)-90])
}
