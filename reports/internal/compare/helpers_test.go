package compare

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/internal/stats"
)

const latency = "latency_p50_ms"

// runOf makes a run with a cell for each list of trials, whose latency is judged. Cell i has i+1 clients.
func runOf(trials ...[]float64) Run {
	p := &plan.Plan{
		Name: "test", Tolerance: map[string]float64{"default": 0.1},
		Measures: []plan.Measure{{Name: "serve", Repeats: 6, Inputs: plan.InputsFresh}},
		Provisions: []plan.Provision{{
			Kind: plan.KindProcess, Name: "it", Process: &plan.Process{Command: texts("server")},
		}},
	}
	results := &record.Results{Status: record.StatusPassed}
	for i, values := range trials {
		p.Cells = append(p.Cells, plan.Cell{
			ID: i, Measure: "serve", Target: "it", Params: map[string]any{"users": float64(i + 1)},
			Provisions: []int{0},
			Load:       plan.Load{Kind: plan.LoadClosed, Clients: i + 1, Requests: 100},
			Request: plan.Request{
				Kind: plan.RequestHTTP, HTTPCall: plan.HTTPCall{Method: "GET", Path: plan.NewText("/")},
			},
		})
		figure := record.Figure{N: len(values), Missing: "it was not measured"}
		if len(values) > 0 {
			figure.Median, figure.Missing = new(stats.Median(values)), ""
		}
		results.Cells = append(results.Cells,
			record.CellResult{Cell: i, Metrics: map[string]record.Figure{latency: figure}})
		for _, value := range values {
			results.Attempts = append(results.Attempts,
				record.Attempt{Cell: i, Valid: true, Metrics: map[string]record.Value{latency: {Number: &value}}})
		}
	}
	machine := record.Machine{Name: record.LocalHost, Roles: []string{record.RoleServer}, CPU: "EPYC"}
	return Run{
		Lock: &record.Lock{
			Plan: p, Machines: []record.Machine{machine}, Judged: map[string][]string{"serve": {latency}},
		}, Results: results,
	}
}

func texts(words ...string) (all []plan.Text) {
	for _, word := range words {
		all = append(all, plan.NewText(word))
	}
	return all
}

// around gives six values within 1% of one.
func around(value float64) []float64 {
	return []float64{value * 0.99, value * 0.995, value, value, value * 1.005, value * 1.01}
}

func (r Run) first() *plan.Cell { return &r.Lock.Plan.Cells[0] }

func (r Run) onCards(names ...string) Run {
	r.Lock.Machines[0].GPUs = nil
	for i, name := range names {
		r.Lock.Machines[0].GPUs = append(r.Lock.Machines[0].GPUs, record.Card{UUID: fmt.Sprint("GPU-", i), Name: name})
	}
	return r
}

func (r Run) higherIsBetter() Run {
	r.Lock.Plan.Measures[0].Metrics = []plan.UserMetric{{Name: latency, Better: metric.Higher}}
	return r
}

// expect checks the verdict, and that the result can be shown in every way and says what is wanted.
func expect(t *testing.T, r *Result, verdict string, says ...string) {
	t.Helper()
	encoded, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	text := r.Summary().Terminal(0)
	if r.Verdict != verdict {
		t.Errorf("the verdict is not %s:\n%s", verdict, text)
	}
	if page := r.Page().HTML(); strings.Contains(page, "NaN") {
		t.Errorf("the page holds NaN:\n%s", page)
	}
	for _, want := range says {
		if !strings.Contains(text+string(encoded), want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}
