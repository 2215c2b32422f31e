package judge

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"assay/internal/expr"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// campaign is one interleaved measure whose cells sweep the key n.
type campaign struct {
	plan     plan.Plan
	attempts []record.Attempt
}

// newCampaign takes each cell's requests_per_s by round.
func newCampaign(repeats int, cells ...[]float64) *campaign {
	c := &campaign{
		plan: plan.Plan{
			Measures:   []plan.Measure{{Name: "m", Repeats: repeats, Order: plan.OrderInterleaved}},
			Provisions: []plan.Provision{{Name: "t"}},
		},
	}
	for id, rates := range cells {
		c.plan.Cells = append(c.plan.Cells, plan.Cell{
			ID: id, Measure: "m", Target: "t", Provisions: []int{0}, Params: map[string]any{"n": float64(id)},
		})
		for round, rate := range rates {
			c.attempts = append(c.attempts, record.Attempt{
				Cell: id, Repeat: round + 1, Valid: true, Final: true,
				Metrics: map[string]record.Value{"requests_per_s": {Number: &rate}, "requests_ok": {Number: &rate}},
			})
		}
	}
	return c
}

func (c *campaign) gate(scope, condition, onFail string, cells ...int) *plan.Gate {
	c.plan.Gates = append(c.plan.Gates, plan.Gate{
		Name: "g", Scope: scope, Cells: cells, Condition: plan.Expr{Source: condition}, OnFail: onFail,
		OnNoData: plan.OnFail, Baseline: plan.Selector{"n": 0.0},
	})
	return &c.plan.Gates[len(c.plan.Gates)-1]
}

func (c *campaign) evidence() *Evidence {
	return Gather(&record.Lock{Plan: &c.plan, MetricsVersion: metric.Version}, c.attempts)
}

func TestDegenerateCellsAppearAndAreNeverRanked(t *testing.T) {
	c := newCampaign(6, []float64{10, 11, 12, 13, 14, 18}, []float64{0, 0, 0}, nil, []float64{99})
	results := c.evidence().Results("")
	if _, err := json.Marshal(results); err != nil {
		t.Fatal(err)
	}
	good := results.Cells[0].Metrics["requests_per_s"]
	if *good.Median != 12.5 || *good.Low != 10 || *good.High != 18 || good.Interval != record.IntervalCI95 ||
		*good.Spread != 0.64 || *good.RelIQR != 0.2 {
		t.Errorf("the good cell is %+v", good)
	}
	if zeros := results.Cells[1].Metrics["requests_per_s"]; *zeros.Median != 0 || zeros.Spread != nil ||
		zeros.Interval != record.IntervalRange {
		t.Errorf("the failed cell is %+v", zeros)
	}
	if empty := results.Cells[2].Metrics["requests_per_s"]; empty.Median != nil || empty.N != 0 ||
		empty.Missing != noTrial {
		t.Errorf("the empty cell is %+v", empty)
	}
	if single := results.Cells[3].Metrics["requests_per_s"]; single.N != 1 || single.RelIQR != nil {
		t.Errorf("the single trial is %+v", single)
	}
	for cell, reason := range map[int]string{1: "no request succeeded", 2: noTrial, 3: "one trial"} {
		for _, ratio := range []record.Ratio{
			c.evidence().Ratio(cell, 0, "requests_per_s"), c.evidence().Ratio(0, cell, "requests_per_s"),
		} {
			if ratio.Value != nil || !strings.Contains(ratio.Missing, reason) {
				t.Errorf("cell %d is ranked: %+v", cell, ratio)
			}
		}
	}
	if results.Status != record.StatusIncomplete || results.Problems[0] != "10 of 24 trials measured" {
		t.Errorf("%s: %q", results.Status, results.Problems)
	}
}

func TestRatiosArePairedOnlyWithinUnbrokenRounds(t *testing.T) {
	drifting := func() *campaign { return newCampaign(3, []float64{100, 200, 400}, []float64{110, 221, 438}) }
	if ratio := drifting().evidence().Ratio(1, 0, "requests_per_s"); !ratio.Paired || *ratio.Low < 1.08 ||
		math.Abs(*ratio.Value-1.1) > 0.001 {
		t.Errorf("interleaved: %+v", ratio)
	}
	for name, change := range map[string]func(*campaign){
		"grouped":      func(c *campaign) { c.plan.Measures[0].Order = plan.OrderGrouped },
		"resumed":      func(c *campaign) { c.attempts[5].Clock = "another" },
		"a lost round": func(c *campaign) { c.attempts[4].Valid = false },
	} {
		c := drifting()
		change(c)
		if ratio := c.evidence().Ratio(1, 0, "requests_per_s"); ratio.Paired || *ratio.Low > 1 {
			t.Errorf("%s: %+v", name, ratio)
		}
	}
}

func TestARatioAcrossClocksWarns(t *testing.T) {
	for clock, warns := range map[float64]bool{1050: false, 1051: true, 940: true} {
		c := newCampaign(2, []float64{1, 2}, []float64{3, 4})
		for _, attempt := range c.attempts {
			attempt.Metrics["gpu_sm_mhz_median"] = record.Value{Number: new([]float64{1000, clock}[attempt.Cell])}
		}
		c.gate(plan.ScopeRatio, "ratio.requests_per_s.value > 1", plan.OnFail, 1)
		gate := c.evidence().Results("").Gates[0]
		if gate.Verdict != record.Pass || strings.Contains(gate.Message, "SM clocks") != warns {
			t.Errorf("at %v MHz: %+v", clock, gate)
		}
	}
}

func TestACensoredFigureIsALowerBoundThatNoGateReads(t *testing.T) {
	c := newCampaign(3, []float64{1, 1, 1})
	for i, bound := range []*float64{nil, new(200.0), new(201.0)} {
		c.attempts[i].Metrics["latency_p99_ms"] = record.Value{Number: new(5.0), AtLeast: bound}
	}
	c.gate(plan.ScopeCell, "cell.latency_p99_ms.median < 10", plan.OnFail, 0)
	results := c.evidence().Results("")
	if bound := results.Cells[0].Metrics["latency_p99_ms"].AtLeast; bound == nil || *bound != 200 ||
		results.Gates[0].Verdict != record.NoData {
		t.Errorf("at least %v; %+v", bound, results.Gates[0])
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		scope, condition, onFail, onNoData string
		verdict, status, message           string
	}{
		{plan.ScopeCell, "cell.requests_per_s.median == 21", plan.OnFail, plan.OnFail, record.Pass, record.StatusPassed,
			"median = 21"},
		{plan.ScopeCell, "cell.requests_per_s.spread < 0.01", plan.OnFail, plan.OnFail, record.Fail,
			record.StatusFailed, "is false"},
		{plan.ScopeCell, "cell.requests_per_s.n > 5", plan.OnWarn, plan.OnFail, record.Warn,
			record.StatusPassed, "n = 2"},
		{plan.ScopeCell, "cell.gpu_power_mean_w.max < 72", plan.OnWarn, plan.OnFail, record.NoData, record.StatusFailed,
			"gpu_power_mean_w.max is null"},
		{plan.ScopeCell, "cell.gpu_power_mean_w.max < 72", plan.OnFail, plan.OnWarn, record.NoData,
			record.StatusPassed, "no data"},
		{plan.ScopeRatio, "ratio.requests_per_s.low >= 1.9", plan.OnFail, plan.OnFail, record.Pass,
			record.StatusPassed, "low = 2"},
		{plan.ScopeRatio, "ratio.requests_per_s.high < 1", plan.OnFail, plan.OnFail, record.Fail,
			record.StatusFailed, "high = 2"},
		{plan.ScopeRatio, "ratio.latency_p50_ms.high < 1", plan.OnFail, plan.OnFail, record.NoData,
			record.StatusFailed, "no data"},
		{plan.ScopeTrial, "trial.rate > 21", plan.OnFail, plan.OnFail, record.Fail, record.StatusFailed,
			"in 1 of 2 trials"},
		{plan.ScopeTrial, "trial.rate > 1", plan.OnRetry, plan.OnFail, record.Pass, record.StatusPassed,
			"held in 2 trials"},
		{plan.ScopeTrial, "trial.power > 1", plan.OnRetry, plan.OnFail, record.NoData, record.StatusFailed,
			"no driver"},
	} {
		run := newCampaign(2, []float64{10, 11}, []float64{20, 22})
		run.gate(c.scope, c.condition, c.onFail, 1).OnNoData = c.onNoData
		for i, attempt := range run.attempts {
			trial := map[string]any{
				"rate": *attempt.Metrics["requests_per_s"].Number, "power": expr.Null{Reason: "no driver"},
			}
			run.attempts[i].Gates = Attempt(&run.plan, attempt.Cell, expr.Scope{"trial": trial})
		}
		results := run.evidence().Results("")
		if gate := results.Gates[0]; gate.Verdict != c.verdict || results.Status != c.status ||
			!strings.Contains(gate.Message, c.message) {
			t.Errorf("%s: %s with %+v", c.condition, results.Status, gate)
		}
	}
}

func TestATrialWhoseRetriesRanOutFailsTheRun(t *testing.T) {
	c := newCampaign(1, []float64{10})
	c.gate(plan.ScopeTrial, "false", plan.OnRetry, 0)
	c.attempts[0].Valid, c.attempts[0].Gates = false, Attempt(&c.plan, 0, nil)
	results := c.evidence().Results("")
	if results.Status != record.StatusFailed || !strings.Contains(results.Gates[0].Message, "no retry was left") ||
		!strings.Contains(results.Problems[0], "no valid attempt") ||
		results.Cells[0].Metrics["requests_per_s"].Median != nil {
		t.Errorf("%+v", results)
	}
}
