package search

import (
	"math/rand/v2"
	"slices"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

// play runs a search to its end, and gives the values probed and whether the last held.
func play(t *testing.T, search plan.Search, holds func(value float64) bool) (values []float64, found bool) {
	t.Helper()
	var earlier []record.Attempt
	for len(earlier) < 200 {
		attempt := record.Attempt{Probe: Next(&search, earlier), Valid: true, Final: true}
		values = append(values, attempt.Probe.Value)
		found = holds(attempt.Probe.Value)
		if found {
			attempt.Probe.Decision.Verdict = record.Pass
		}
		Settle(&search, &attempt)
		if attempt.Final {
			return values, found
		}
		earlier = append(earlier, attempt)
	}
	t.Fatalf("no end after %v", values)
	return nil, false
}

func TestProbes(t *testing.T) {
	clients := plan.Search{Over: plan.OverClients, Min: 1, Max: 20, Precision: 0.05}
	for limit, want := range map[float64][]float64{
		0:   {1},
		1:   {1, 2, 1},
		5:   {1, 2, 4, 8, 6, 5, 5},
		100: {1, 2, 4, 8, 16, 20, 20},
	} {
		if got, found := play(t, clients, func(v float64) bool { return v <= limit }); !slices.Equal(got, want) ||
			found != (limit > 0) {
			t.Errorf("limit %v: probed %v, found %v", limit, got, found)
		}
	}
}

func TestTheResultIsWithinThePrecisionOfASharpLimit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		search, limit := plan.Search{
			Over: plan.OverRate, Min: 0.5, Max: 1e6, Precision: 0.01 + random.Float64()/10,
		}, 0.5+random.ExpFloat64()*300
		values, found := play(t, search, func(v float64) bool { return v <= limit })
		if result := values[len(values)-1]; !found || result > limit || result*(1+search.Precision) < limit ||
			slices.Max(values) > 2*limit {
			t.Fatalf("limit %v, precision %v: probed %v", limit, search.Precision, values)
		}
	}
}

func TestANoisyLimitEndsOnAValueThatHeldTwiceAndNeverFailed(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		held, lowestFailed := map[float64]int{}, 1e9
		values, found := play(t, plan.Search{Over: plan.OverRate, Min: 1, Max: 1000, Precision: 0.05},
			func(v float64) bool {
				if v > 100*(1+0.15*random.NormFloat64()) {
					lowestFailed = min(lowestFailed, v)
					return false
				}
				held[v]++
				return true
			})
		if result := values[len(values)-1]; !found || held[result] != 2 || result >= lowestFailed {
			t.Fatalf("probed %v", values)
		}
	}
}

func TestAProbeThatWasSetAsideIsTriedAgain(t *testing.T) {
	search := &plan.Search{Over: plan.OverRate, Min: 10, Max: 100}
	earlier := []record.Attempt{
		{Probe: &record.Probe{Value: 10, Decision: record.Decision{Verdict: record.Pass}}},
		{
			Probe:   &record.Probe{Value: 20, Decision: record.Decision{Verdict: record.Fail}},
			Reasons: []string{"too hot"},
		},
	}
	if got := Next(search, earlier); got.Value != 20 {
		t.Errorf("got %+v", got)
	}
}
