package judge

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// resumedRun describes a simulated run of one measure. Its tails are three times as noisy as its rates and medians.
type resumedRun struct {
	cells, before, after int
	noise                float64
	slower               float64 // the factor by which the first cell changes at the resuming
	window               time.Duration
}

func (r resumedRun) simulate(random *rand.Rand) (*record.Lock, []record.Attempt) {
	judged := []string{"requests_per_s", "latency_p50_ms", "latency_p99_ms", "goodput_per_s"}
	p := &plan.Plan{Measures: []plan.Measure{{Name: "m", Repeats: r.before + r.after}}}
	var attempts []record.Attempt
	p.Provisions = []plan.Provision{{}}
	for id := range r.cells {
		p.Cells = append(p.Cells, plan.Cell{ID: id, Measure: "m", Provisions: []int{0}})
		for round := range r.before + r.after {
			clock, slower := "first", 1.0
			if round >= r.before {
				clock = "second"
			}
			if round >= r.before && id == 0 {
				slower = r.slower
			}
			draw := func(mean, noise float64) record.Value {
				return record.Value{Number: new(mean * math.Exp(noise*random.NormFloat64()))}
			}
			attempts = append(attempts, record.Attempt{
				Cell: id, Repeat: round + 1, Clock: clock, Valid: true, Final: true,
				Window: &record.Window{End: int64(r.window)},
				Metrics: map[string]record.Value{
					judged[0]: draw(150/slower, r.noise), judged[1]: draw(5*slower, r.noise),
					judged[2]: draw(9*slower, 3*r.noise), judged[3]: draw(99/slower, 3*r.noise),
				},
			})
		}
	}
	return &record.Lock{Plan: p, MetricsVersion: metric.Version, Judged: map[string][]string{"m": judged}}, attempts
}

func TestHowOftenTheResumeGateFails(t *testing.T) {
	const runs, seldom, nearlyAlways = 100, 0.05, 0.97
	for _, r := range []resumedRun{
		{1, 1, 1, 0.02, 1, 0}, {1, 1, 1, 0.15, 1, 0}, {1, 1, 2, 0.15, 1, 0}, {1, 5, 5, 0.3, 1, 0},
		{40, 1, 1, 0.15, 1, 0}, {40, 4, 1, 0.3, 1, 0}, {40, 3, 3, 0.05, 1, 0}, {1, 9, 9, 0.001, 1.05, 0},

		{1, 1, 1, 0.1, 150 / 17.5, 0}, {40, 1, 1, 0.1, 150 / 17.5, 0}, {40, 1, 1, 0.1, 17.5 / 150, 0},
		{1, 1, 1, 0.02, 3, 0}, {1, 2, 1, 0.02, 2, 0}, {1, 3, 3, 0.02, 1.3, 0}, {40, 4, 1, 0.02, 1.3, 0},
	} {
		r.window = 10 * time.Second
		random, failed := rand.New(rand.NewPCG(1, 2)), 0.0
		for range runs {
			for _, result := range Gather(r.simulate(random)).resumeResults() {
				if result.Fails {
					failed++
					break
				}
			}
		}
		t.Logf("%+v fails in %g of %d runs", r, failed, runs)
		sound := r.slower >= 1 && r.slower < leastChange
		if sound && failed > seldom*runs || !sound && failed < nearlyAlways*runs {
			t.Errorf("%+v fails in %g of %d runs", r, failed, runs)
		}
	}
}

func TestWhatTheResumeGateJudges(t *testing.T) {
	for name, c := range map[string]struct {
		amend  func(*record.Lock, []record.Attempt)
		status string
		gates  int
	}{
		"a change":     {func(*record.Lock, []record.Attempt) {}, record.StatusFailed, 1},
		"an older run": {func(l *record.Lock, _ []record.Attempt) { l.MetricsVersion = 1 }, record.StatusPassed, 0},
		"an import":    {func(l *record.Lock, _ []record.Attempt) { l.Imported = true }, record.StatusPassed, 0},
		"no resuming":  {func(_ *record.Lock, a []record.Attempt) { a[1].Clock = a[0].Clock }, record.StatusPassed, 0},
		"a brief window": {func(_ *record.Lock, a []record.Attempt) {
			a[0].Window.End, a[1].Window.End = 1e6, 9e6
		}, record.StatusPassed, 1},
		"a gate of the user's": {func(l *record.Lock, _ []record.Attempt) {
			l.Plan.Gates = []plan.Gate{{
				Name: "resume", Scope: plan.ScopeCell, Cells: []int{0}, Condition: plan.Expr{Source: "true"},
			}}
		}, record.StatusPassed, 1},
	} {
		lock, attempts := resumedRun{1, 1, 1, 0, 150 / 17.5, time.Second}.simulate(rand.New(rand.NewPCG(1, 2)))
		c.amend(lock, attempts)
		results := Gather(lock, attempts).Results("")
		if results.Status != c.status || len(results.Gates) != c.gates {
			t.Errorf("%s: %s, with the gates %+v", name, results.Status, results.Gates)
		}
		const said = "requests_per_s was 150 in 1 trial before the run was resumed, and 17.5 in 1 trial after"
		if c.status == record.StatusFailed && !strings.Contains(results.Gates[0].Message, said) {
			t.Errorf("%s: %s", name, results.Gates[0].Message)
		}
	}
}
