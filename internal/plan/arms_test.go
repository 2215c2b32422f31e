package plan

import (
	"fmt"
	"slices"
	"testing"
)

func TestArmsRunSideBySideInBalancedRandomOrder(t *testing.T) {
	for name, c := range map[string]struct {
		server Provision
		apart  int // in the schedule, from a cell to its other arm
	}{"endpoints": {Provision{Endpoint: &Endpoint{}}, 1}, "started servers": {Provision{Process: &Process{}}, 3}} {
		p := Plan{
			Arms: &Arms{}, Provisions: []Provision{c.server, c.server},
			Measures: []Measure{{Repeats: 8, Order: OrderInterleaved}},
		}
		for id := range 6 {
			p.Cells = append(p.Cells, Cell{ID: id, Provisions: []int{id % 2}})
		}
		orders, opensWithBaseline := map[string]bool{}, 0
		for seed := range int64(200) {
			schedule, leads := p.ScheduleFor(seed), make([]int, len(p.Cells))
			for at, trial := range schedule {
				other := slices.Index(schedule, Trial{trial.Cell ^ 1, trial.Repeat})
				if max(other-at, at-other) != c.apart {
					t.Fatalf("%s: %v is not beside its other arm in %v", name, trial, schedule)
				}
				if at < other {
					leads[trial.Cell]++
				}
			}
			if !slices.Equal(leads, []int{4, 4, 4, 4, 4, 4}) {
				t.Fatalf("%s: the cells lead %v times", name, leads)
			}
			orders[fmt.Sprint(schedule)] = true
			opensWithBaseline += 1 - schedule[0].Cell%2
		}
		if len(orders) < 16 || opensWithBaseline < 75 || opensWithBaseline > 125 {
			t.Errorf("%s: %d orders, of which %d open with a baseline", name, len(orders), opensWithBaseline)
		}
	}
}
