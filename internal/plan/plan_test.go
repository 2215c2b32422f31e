package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// sweep makes a measure of two servers with two cells each, listed so that the servers alternate.
func sweep(order, restart string, repeats int) *Plan {
	p := &Plan{
		Measures:   []Measure{{Name: "m", Repeats: repeats, Order: order, Restart: restart}},
		Provisions: []Provision{{Process: &Process{}, Replicas: 1}, {Process: &Process{}, Replicas: 2}},
	}
	for id := range 4 {
		p.Cells = append(p.Cells, Cell{
			ID: id, Measure: "m", Target: []string{"a", "b"}[id%2], Params: map[string]any{"users": float64(id / 2)},
			Provisions: []int{id % 2},
		})
	}
	return p
}

func cellsInOrder(p *Plan) (cells []int) {
	for _, trial := range p.Schedule() {
		cells = append(cells, trial.Cell)
	}
	return cells
}

func TestInterleavedRoundsKeepServersTogetherAndLetEveryCellGoFirst(t *testing.T) {
	p := sweep(OrderInterleaved, RestartOnChange, 4)
	var first []int
	for round, trials := range slices.Collect(slices.Chunk(p.Schedule(), 4)) {
		seen := map[int]bool{}
		for _, trial := range trials {
			seen[trial.Cell] = trial.Repeat == round+1
		}
		if !seen[0] || !seen[1] || !seen[2] || !seen[3] || trials[0].Cell%2 != trials[1].Cell%2 {
			t.Errorf("round %d is %v", round+1, trials)
		}
		first = append(first, trials[0].Cell)
	}
	slices.Sort(first)
	if !slices.Equal(first, []int{0, 1, 2, 3}) {
		t.Errorf("the rounds began with cells %v", first)
	}
}

func TestGroupedOrderGoesCellByCell(t *testing.T) {
	if got := cellsInOrder(sweep(OrderGrouped, RestartOnChange, 2)); !slices.Equal(got, []int{0, 0, 2, 2, 1, 1, 3, 3}) {
		t.Errorf("got %v", got)
	}
}

func TestServerStarts(t *testing.T) {
	for want, p := range map[int]*Plan{
		3:  sweep(OrderGrouped, RestartOnChange, 2),
		4:  sweep(OrderInterleaved, RestartOnChange, 2), // a, b, then b again without a start, a
		18: sweep(OrderGrouped, RestartRolling, 3),
		12: sweep(OrderInterleaved, RestartTrial, 2),
	} {
		if got := p.ServerStarts(); got != want {
			t.Errorf("%+v: %d starts, want %d", p.Measures[0], got, want)
		}
	}
}

func TestBaselineDiffersOnlyInTheSelectorsKeys(t *testing.T) {
	p := sweep(OrderGrouped, RestartOnChange, 1)
	if got := p.Baseline(&p.Cells[3], Selector{KeyTarget: "a"}); got != &p.Cells[2] {
		t.Errorf("by target: %v", got)
	}
	if got := p.Baseline(&p.Cells[3], Selector{"users": 0.0}); got != &p.Cells[1] {
		t.Errorf("by sweep key: %v", got)
	}
	if got := p.Baseline(&p.Cells[3], Selector{"users": 9.0}); got != nil {
		t.Errorf("with no such cell: %v", got)
	}
}

func TestSensitiveTextShowsOnlyItsVariablesName(t *testing.T) {
	call := HTTPCall{Body: NewText("Bearer hunter2", "token")}
	encoded, err := json.Marshal(call)
	if err != nil {
		t.Fatal(err)
	}
	var decoded HTTPCall
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		t.Fatal(err)
	}
	for _, shown := range []string{
		string(encoded), fmt.Sprintf("%v", call), fmt.Sprintf("%#v", call), decoded.Body.String(),
	} {
		if strings.Contains(shown, "hunter2") || !strings.Contains(shown, "token") {
			t.Errorf("shown as %s", shown)
		}
	}
}

func TestCellsThatAnyRatioComparesShareALane(t *testing.T) {
	baseline, measures := Selector{"users": 0.0}, []string{"m"}
	cells := sweep(OrderGrouped, RestartOnChange, 1).Cells
	for name, c := range map[string]struct {
		report Report
		want   []int
	}{
		"none":  {Report{}, []int{0, 0, 1, 1}},
		"table": {Report{Tables: []Table{{Measures: measures, Baseline: baseline}}}, []int{0, 0, 0, 0}},
		"plot":  {Report{Plots: []Plot{{Measures: measures, Baseline: baseline}}}, []int{0, 0, 0, 0}},
		"quote": {
			Report{Texts: []Prose{{Quotes: []Quote{{Cell: cells[2].Keys(), Baseline: cells[0].Keys()}}}}},
			[]int{0, 0, 0, 0},
		},
		"figure": {Report{Texts: []Prose{{Quotes: []Quote{{Cell: cells[2].Keys()}}}}}, []int{0, 0, 1, 1}},
	} {
		p := sweep(OrderInterleaved, RestartOnChange, 1)
		p.Hosts, p.Reports, p.Measures[0].Parallel = []Host{{
			Name: "pair", SSH: []string{"a", "b"},
		}}, []Report{c.report}, true
		p.Provisions[0].Host, p.Provisions[1].Host = "pair", "pair"
		if got := p.Lanes(); !slices.Equal(got, c.want) {
			t.Errorf("%s: lanes %v, want %v", name, got, c.want)
		}
	}
}
