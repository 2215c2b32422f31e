package plan

import (
	"math"
	"slices"
	"testing"
)

// TestEveryStoppingRule is the suite that all rules share. A new rule adds a measure that chooses it.
func TestEveryStoppingRule(t *testing.T) {
	for name, measure := range map[string]Measure{
		"one repeat": {Repeats: 1}, "six repeats": {Repeats: 6},
		"a range":        {Repeats: 48, Sequential: &Sequential{Min: 4}},
		"an odd range":   {Repeats: 13, Sequential: &Sequential{Min: 5}},
		"a range of one": {Repeats: 7, Sequential: &Sequential{Min: 7}},
	} {
		t.Run(name, func(t *testing.T) {
			rule := measure.StoppingRule()
			fewest, most := rule.FewestTrials(), rule.MostTrials()
			if fewest < 1 || fewest > most {
				t.Fatalf("a cell has from %d to %d trials", fewest, most)
			}
			looks, spent := rule.Looks(), 0.0
			for _, look := range looks {
				spent += rule.RiskShare(look)
			}
			if looks[0] != fewest || looks[len(looks)-1] != most || !slices.IsSorted(looks) ||
				math.Abs(spent-1) > 1e-12 {
				t.Errorf("the looks are %v, and spend %g of the risk", looks, spent)
			}
			finished := false
			for settled := range most + 2 {
				if got := rule.Finished(Tally{Settled: settled, Answered: true}); got != (settled >= fewest) {
					t.Errorf("with an answer after %d trials, finished is %t", settled, got)
				}
				was, tally := finished, Tally{Settled: settled}
				finished = rule.Finished(tally)
				if finished && settled < fewest || !finished && (was || settled >= most) {
					t.Errorf("after %d trials, finished is %t", settled, finished)
				}
				if due := measure.TrialsDue(tally); due < fewest || due > most || (due <= settled) != finished {
					t.Errorf("after %d trials, %d are due", settled, due)
				}
			}
			for _, measure.Order = range []string{OrderGrouped, OrderInterleaved} {
				p := Plan{Measures: []Measure{measure}, Cells: []Cell{{Provisions: []int{0}}}}
				if got := len(p.Schedule()); got != most {
					t.Errorf("the %s schedule has %d trials, want %d", measure.Order, got, most)
				}
			}
		})
	}
}
