package plan

import "testing"

// TestEveryStoppingRule is the suite that all rules share. A new rule adds a measure that chooses it.
func TestEveryStoppingRule(t *testing.T) {
	for name, measure := range map[string]Measure{"one repeat": {Repeats: 1}, "six repeats": {Repeats: 6}} {
		t.Run(name, func(t *testing.T) {
			rule := measure.StoppingRule()
			fewest, most := rule.FewestTrials(), rule.MostTrials()
			if fewest < 1 || fewest > most {
				t.Fatalf("a cell has from %d to %d trials", fewest, most)
			}
			finished := false
			for settled := range most + 2 {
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
