//go:build peers || bench

package main

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"time"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/internal/record"
)

// storeOpenLoad stores one attempt of synthetic requests, about 64 at once, whose times vary as a real server's do.
func (l *lab) storeOpenLoad(dir string, requests int) {
	w, err := artifacts.Create(l.path(dir), &record.Lock{Plan: &plan.Plan{
		Name: "large", Provisions: []plan.Provision{{Kind: plan.KindEndpoint, Name: "it", Endpoint: &plan.Endpoint{}}},
		Measures: []plan.Measure{{Name: "m", Repeats: 1}},
		Cells: []plan.Cell{{
			Measure: "m", Target: "it", Provisions: []int{0}, Load: plan.Load{Kind: plan.LoadOpen, Rate: 1e5},
			Request: plan.Request{Kind: plan.RequestHTTP},
		}},
	}})
	l.check(err)
	defer w.Close()
	attempt := &record.Attempt{Repeat: 1, Try: 1, Valid: true, Final: true}
	draft, err := w.Begin(attempt)
	l.check(err)
	random := rand.New(rand.NewPCG(1, 1))
	var rows []record.Request
	now := int64(time.Second)
	for i := range requests {
		now += int64(1e4 * random.ExpFloat64())
		sent := now - int64(6e5*math.Exp(0.3*random.NormFloat64()))
		rows = append(rows, record.Request{
			InputID: int64(i), Phase: record.PhaseMeasure, Due: sent - int64(3e4*random.ExpFloat64()), Sent: sent,
			FirstByte: now - random.Int64N(2000), End: now, Client: random.Int32N(256), Status: 200, ReplyBytes: 612,
		})
		if len(rows) == 4096 || i == requests-1 {
			l.check(draft.AddRequests(rows))
			rows = rows[:0]
		}
	}
	attempt.Window = &record.Window{End: now}
	began := time.Now()
	l.check(draft.Finish(attempt))
	l.check(draft.Commit(attempt))
	l.check(w.Seal(""))
	l.Logf("storing %d requests after their window: %.1f s", requests, time.Since(began).Seconds())
}

// agreesWithNumPy takes what testdata/verify.py printed.
func (l *lab) agreesWithNumPy(printed string) {
	var figures map[string]float64
	l.check(json.Unmarshal([]byte(printed), &figures))
	metrics := l.show("run").Attempts[0].Metrics
	l.equal("figures compared", len(figures), 18)
	for name, want := range figures {
		if got := *metrics[name]; math.Abs(got-want) > 1e-12*want {
			l.Errorf("%s is %v, and NumPy's is %v", name, got, want)
		}
	}
}
