package reports_test

import (
	"maps"
	"time"

	"assay/internal/plan"
)

func seconds(s float64) plan.Duration { return plan.Duration(s * float64(time.Second)) }

// newPlan makes one measure of a built-in engine, with a cell for each sweep point and the gate against errors.
func newPlan(repeats int, keys []string, points ...map[string]any) *plan.Plan {
	p := &plan.Plan{
		Name: "lab", Seed: 7, TelemetryInterval: seconds(0.25),
		Files: []plan.File{{Path: "main.hcl", Role: plan.RoleSource, SHA256: fakeHash(4)}},
		Provisions: []plan.Provision{{
			Kind: "persistent", Name: "ours", Replicas: 1, Engine: map[string]string{"backend": "auto", "blocks": "32"},
		}},
		Measures: []plan.Measure{{
			Name: "serve", SweepKeys: keys, Repeats: repeats, Order: plan.OrderInterleaved,
			Restart: plan.RestartOnChange, Inputs: plan.InputsFresh,
		}},
	}
	for id, point := range points {
		p.Cells = append(p.Cells, plan.Cell{
			ID: id, Measure: "serve", Target: "ours", Params: point, Provisions: []int{0},
			Load: plan.Load{Kind: plan.LoadClosed, Clients: 2, Duration: seconds(3)},
			Request: plan.Request{
				Kind: plan.RequestHTTP, HTTPCall: plan.HTTPCall{Method: "GET", Path: plan.NewText("/light")},
				Timeout: seconds(0.2),
			},
		})
	}
	addGate(p, plan.Gate{
		Name: "errors", Condition: plan.Expr{Source: "trial.requests_failed == 0"}, Message: "requests failed",
		Implied: true,
	})
	return p
}

// addGate makes a gate cover every cell, and by default judge trials and fail the run.
func addGate(p *plan.Plan, gate plan.Gate) {
	for _, setting := range []struct {
		field *string
		usual string
	}{{&gate.Scope, plan.ScopeTrial}, {&gate.OnFail, plan.OnFail}, {&gate.OnNoData, plan.OnFail}} {
		if *setting.field == "" {
			*setting.field = setting.usual
		}
	}
	for id := range p.Cells {
		if base := p.Baseline(&p.Cells[id], gate.Baseline); gate.Scope != plan.ScopeRatio || base.ID != id {
			gate.Cells = append(gate.Cells, id)
		}
	}
	p.Gates = append(p.Gates, gate)
}

// sweep gives the product of points with the values of one more key.
func sweep(points []map[string]any, key string, values ...any) []map[string]any {
	if points == nil {
		points = []map[string]any{{}}
	}
	var product []map[string]any
	for _, point := range points {
		for _, value := range values {
			next := maps.Clone(point)
			next[key] = value
			product = append(product, next)
		}
	}
	return product
}

// healthyCPU has no report block, so it gets the default page.
func healthyCPU() *campaign {
	p := newPlan(6, []string{"endpoint"}, sweep(nil, "endpoint", "light", "medium", "heavy")...)
	p.Name, p.Question = "persistent-kernel",
		"How many requests a second does a resident kernel serve, and what is the limit?"
	p.Variables = []plan.Variable{
		{Name: "clients", Value: 2.0, Argument: "2", Given: true}, {Name: "window", Value: "3s", Argument: "3s"},
	}
	p.Measures[0].Metrics = []plan.UserMetric{{
		Name: "steps_per_s", Label: "Work done", Unit: "steps/s", Better: "higher",
		Description: "Turing machine steps a second",
		Value:       plan.Expr{Source: "trial.requests_per_s * extract.work.mean"},
	}}
	for i := range p.Cells {
		cell := &p.Cells[i]
		cell.Request.Path = plan.NewText("/" + cell.Params["endpoint"].(string))
		cell.Request.Extract = []plan.Extract{{Name: "work", Path: "workPerReq"}}
		cell.Warmup = &plan.Warmup{Name: "warm", Duration: seconds(0.5)}
	}
	return &campaign{plan: p, behave: func(cell *plan.Cell, _, _ int) (behaviour, bool) {
		return behaviour{backend: "cpu", service: []time.Duration{4e6, 11e6, 48e6}[cell.ID]}, true
	}}
}

// hotGPU has a card that throttles now and then, a clock gate, ratios, a trim and a resume.
func hotGPU() *campaign {
	p := newPlan(6, []string{"graphs", "users"}, sweep(sweep(nil, "graphs", false, true), "users", 1.0, 4.0, 16.0)...)
	p.Question = "Do CUDA graphs lower the time per request?"
	p.Provisions = append(p.Provisions,
		plan.Provision{Kind: plan.KindGPU, Name: "card", GPU: &plan.GPU{LockSMMHz: 900, Solo: true}})
	p.Provisions[0].Needs = []int{1}
	p.Measures[0].Trim = seconds(0.5)
	for i := range p.Cells {
		cell := &p.Cells[i]
		cell.Provisions, cell.Load.Clients = []int{1, 0}, int(cell.Params["users"].(float64))
		cell.Warmup = &plan.Warmup{Name: "cooled", CoolBelowC: 72, MaxWait: seconds(900), Duration: seconds(0.5)}
	}
	addGate(p, plan.Gate{
		Name: "clock", Condition: plan.Expr{Source: "trial.gpu_sm_mhz_median >= 800"}, OnFail: plan.OnRetry, Retries: 3,
	})
	addGate(p, plan.Gate{
		Name: "faster", Scope: plan.ScopeRatio, Baseline: plan.Selector{"graphs": false}, OnFail: plan.OnWarn,
		Condition: plan.Expr{Source: "ratio.requests_per_s.low > 1"}, Message: "graphs did not raise throughput",
	})
	measures := []string{"serve"}
	p.Reports = []plan.Report{{
		Name: "graphs", Title: "CUDA graphs on a cooled card",
		Tables: []plan.Table{{
			Name: "main", Measures: measures, Metrics: []string{"requests_per_s", "latency_p50_ms", "gpu_power_mean_w"},
			Baseline: plan.Selector{"graphs": false},
		}},
		Plots: []plan.Plot{
			{
				Kind: plan.PlotLine, Name: "scaling", Measures: measures, X: "users", Y: "requests_per_s",
				Series: "graphs",
			},
			{
				Kind: plan.PlotBar, Name: "latency", Measures: measures, X: "users", Y: "latency_p50_ms",
				Series: "graphs",
			},
		},
	}, {
		Name: "frontier", Title: "Latency against throughput",
		Plots: []plan.Plot{{
			Kind: plan.PlotLine, Name: "frontier", Measures: measures, X: "requests_per_s", Y: "latency_p99_ms",
			Series: "graphs",
		}},
	}}
	return &campaign{plan: p, gpu: true, behave: func(cell *plan.Cell, repeat, try int) (behaviour, bool) {
		b := behaviour{backend: "cuda", mhz: 900, service: []time.Duration{24e6, 29e6, 61e6, 17e6, 24e6, 61e6}[cell.ID]}
		if cell.ID == 4 {
			b.mhz = 840
		}
		if cell.ID%3 == 2 && repeat%3 == 2 && try == 1 {
			b.mhz, b.thermal, b.service = 360, true, b.service*2
		}
		if cell.ID == 5 && repeat == 6 {
			b.thermal, b.notes = true, []string{"The GPU had not cooled below 72 °C after 15m."}
		}
		return b, true
	}}
}

// sick has one cell of every kind that a page must not dress up, and is cut short.
func sick() *campaign {
	cases := []any{"good", "refusing", "dead", "stalling", "once", "skipped"}
	p := newPlan(3, []string{"case"}, sweep(nil, "case", cases...)...)
	addGate(p, plan.Gate{
		Name: "power", Condition: plan.Expr{Source: "trial.gpu_power_mean_w < 70"}, OnNoData: plan.OnFail,
	})
	p.Gates[1].Cells = []int{0}
	measures := []string{"serve"}
	p.Reports = []plan.Report{{
		Name: "sick", Title: "A bad day",
		Tables: []plan.Table{{
			Name: "main", Measures: measures, Metrics: []string{"requests_per_s", "latency_p50_ms", "latency_p99_ms"},
			Baseline: plan.Selector{"case": "good"},
		}},
		Plots: []plan.Plot{
			{Kind: plan.PlotBar, Name: "bars", Measures: measures, X: "case", Y: "requests_per_s"},
			{Kind: plan.PlotLine, Name: "lines", Measures: measures, X: "case", Y: "latency_p99_ms"},
		},
	}}
	return &campaign{plan: p, stoppedBy: "interrupted", behave: func(cell *plan.Cell, repeat, _ int) (behaviour, bool) {
		b := behaviour{backend: "cpu", service: 20e6, resumed: repeat == 3 && cell.ID == 2}
		switch cell.Params["case"] {
		case "refusing":
			b.refuseEvery, b.service = 2, 6e6
		case "dead":
			b.refuseEvery = 1
		case "stalling":
			b.stallEvery = 10
		case "once":
			return behaviour{backend: "cpu", service: 10e6}, repeat == 1
		case "skipped":
			return b, false
		}
		return b, true
	}}
}
