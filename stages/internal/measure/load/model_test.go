package load

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/workload"
)

// examples has a load for each model. Each has three slots, and sends 100 requests a second if it is paced.
var examples = map[string]plan.Load{
	plan.LoadClosed: {Clients: 3},
	plan.LoadOpen:   {Rate: 100, MaxInFlight: 3},
	plan.LoadBatch:  {Clients: 3},
	plan.LoadTrace:  {MaxInFlight: 3},
}

// steady is inputs for any model, and a trace of 100 requests a second for two hours.
type steady struct{}

func (steady) Len() int64                   { return 720_000 }
func (steady) Offset(n int64) int64         { return n * int64(10*ms) }
func (steady) Input(n int64) workload.Input { return workload.Input{Row: n} }

// forEachModel runs a test on a fake clock, once for each model.
func forEachModel(t *testing.T, test func(*testing.T, Config)) {
	for kind := range models {
		t.Run(kind, func(t *testing.T) {
			load, found := examples[kind]
			if !found {
				t.Fatal("the model has no example")
			}
			cell := closedCell(0)
			cell.Load, cell.Load.Kind = load, kind
			synctest.Test(t, func(t *testing.T) { test(t, Config{Config: sending(cell)}) })
		})
	}
}

func TestEveryKindOfLoadThatSendsByItselfHasAModel(t *testing.T) {
	for _, kind := range plan.LoadKinds() {
		load := plan.Load{Kind: kind}
		sends := !load.Searches() && !load.TimesStartup() && !load.External()
		equal(t, kind+" has a model", models[kind] != nil, sends)
	}
}

func TestAModelRefusesALoadWithNoSettings(t *testing.T) {
	for kind := range models {
		if _, err := newModel(plan.Load{Kind: kind}, 1); !fault.IsBadInput(err) {
			t.Errorf("%s: error %v", kind, err)
		}
	}
}

func TestAModelSendsExactlyTheCountInEachPhase(t *testing.T) {
	forEachModel(t, func(t *testing.T, config Config) {
		r := simulate(t, config, simulated{service: always(7 * ms)})
		for _, count := range []int{1, 3, 20} {
			r.run(Phase{Requests: int64(count), FirstInput: 100, Inputs: steady{}})
			r.want(tally{"ok": count})
		}
	})
}

func TestAModelFillsItsWindowAndSeesItsRequestsThrough(t *testing.T) {
	forEachModel(t, func(t *testing.T, config Config) {
		r := simulate(t, config, simulated{service: always(23 * ms)})
		window := r.run(Phase{Duration: time.Second, At: int64(time.Minute), Inputs: steady{}})
		equal(t, "window", window, record.Window{Start: int64(time.Minute), End: int64(time.Minute + time.Second)})
		last := r.want(tally{"ok": len(r.rows)}).rows[len(r.rows)-1]
		if last.Due >= window.End || last.End <= window.End {
			t.Errorf("the last request of %+v is %+v", window, last)
		}
	})
}

func TestAModelFillsItsSlotsAndNoMore(t *testing.T) {
	forEachModel(t, func(t *testing.T, config Config) {
		r := simulate(t, config, simulated{service: always(100 * ms)})
		r.run(Phase{Requests: 30, Inputs: steady{}})
		most := 0
		for _, row := range r.rows {
			inFlight := 0
			for _, other := range r.rows {
				if other.Sent <= row.Sent && row.Sent < other.End {
					inFlight++
				}
			}
			most = max(most, inFlight)
		}
		equal(t, "the most in flight", most, config.Cell.Load.Connections())
	})
}

// Gates, metrics and the audit trust the traits, so each must say what the model does.
func TestAModelDoesWhatItsTraitsSay(t *testing.T) {
	forEachModel(t, func(t *testing.T, config Config) {
		lastDue := func(first, others time.Duration) time.Duration {
			service := func(id int64) time.Duration {
				return map[bool]time.Duration{true: first, false: others}[id == 0]
			}
			r := simulate(t, config, simulated{service: service})
			r.run(Phase{Requests: 12, Inputs: steady{}})
			return dues(r)[11]
		}
		load, quick, slow, oneSlow := config.Cell.Load, lastDue(ms, ms), lastDue(90*ms, 90*ms), lastDue(time.Second, ms)
		equal(t, "paced", load.Paced(), slow == quick)
		equal(t, "fixed clients", load.FixedClients(), slow > quick)
		equal(t, "back to back", load.BackToBack(), slow > quick && oneSlow < time.Second)
	})
}

func TestAModelStopsAtOnceAndKeepsWhatWasInFlight(t *testing.T) {
	forEachModel(t, func(t *testing.T, config Config) {
		r := simulate(t, config, simulated{service: always(5 * time.Second)})
		ctx, cancel := context.WithTimeout(t.Context(), 25*ms)
		defer cancel()
		window, err := r.try(ctx, Phase{Duration: time.Minute, Inputs: steady{}})
		equal(t, "the context's error", errors.Is(err, context.DeadlineExceeded), true)
		equal(t, "window and clock", []int64{window.End, r.config.Clock.Now()}, []int64{int64(25 * ms), int64(25 * ms)})
		r.want(tally{"cancelled: cancelled": 3})
	})
}

func TestASinksErrorEndsThePhase(t *testing.T) {
	forEachModel(t, func(t *testing.T, config Config) {
		full, calls := errors.New("disk full"), 0
		config.Sink = func([]record.Request) error {
			calls++
			return full
		}
		r := simulate(t, config, simulated{service: always(7 * ms)})
		_, err := r.Run(t.Context(), Phase{Duration: time.Hour, Inputs: steady{}})
		if took := between(0, r.config.Clock.Now()); !errors.Is(err, full) || calls != 1 || took != flushEvery {
			t.Errorf("error %v after %d calls and %v", err, calls, took)
		}
	})
}
