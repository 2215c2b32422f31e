package plan

import (
	"maps"
	"reflect"
	"slices"
)

// What a gate's condition reads, which decides when it is judged. Any gate may also read sweep and target.
const (
	ScopeTrial = "trial" // trial, extract, scrape and probe: after each attempt
	ScopeCell  = "cell"  // cell: once a cell has its trials
	ScopeRatio = "ratio" // ratio, and perhaps cell: each cell over its baseline cell
)

// What follows when a gate's condition is false or null.
const (
	OnFail  = "fail"
	OnWarn  = "warn"
	OnRetry = "retry" // only for a trial gate's false condition
)

// GateResume names the gate that holds the two sides of a resumed run against each other. No plan needs to list it.
const GateResume = "resume"

// Gate is a condition on figures. An implied gate appears once for each distinct condition, under one name.
type Gate struct {
	Name      string   `json:"name"`
	Scope     string   `json:"scope"`
	Cells     []int    `json:"cells"` // ascending; for a ratio gate, only cells that have a baseline
	Condition Expr     `json:"condition"`
	Message   string   `json:"message,omitempty"`
	OnFail    string   `json:"on_fail"`
	OnNoData  string   `json:"on_no_data"`
	Retries   int      `json:"retries,omitempty"`
	Baseline  Selector `json:"baseline,omitempty"`
	Implied   bool     `json:"implied,omitempty"`
}

// The keys that every cell has beside those of its sweep.
const (
	KeyTarget  = "target"
	KeyMeasure = "measure"
)

// Selector picks cells by the values of their keys.
type Selector map[string]any

// Keys gives the cell's sweep point together with its target and measure.
func (c *Cell) Keys() Selector {
	keys := Selector{KeyTarget: c.Target, KeyMeasure: c.Measure}
	maps.Copy(keys, c.Params)
	return keys
}

// Baseline finds the cell that has the selector's values and is like cell in every other key.
// That is cell itself if it is a baseline, and nil if there is none.
func (p *Plan) Baseline(cell *Cell, selector Selector) *Cell {
	wanted := cell.Keys()
	maps.Copy(wanted, selector)
	target, measure := wanted[KeyTarget], wanted[KeyMeasure]
	delete(wanted, KeyTarget)
	delete(wanted, KeyMeasure)
	// A baseline is usually near its cell, so the search goes outward from there.
	for step := range 2 * len(p.Cells) {
		i := cell.ID + (step+1)/2*(1-2*(step%2))
		if i < 0 || i >= len(p.Cells) {
			continue
		}
		other := &p.Cells[i]
		if target == other.Target && measure == other.Measure &&
			maps.EqualFunc(other.Params, wanted, reflect.DeepEqual) {
			return other
		}
	}
	return nil
}

// GateOf finds the gate of that name that covers a cell, or gives nil.
func (p *Plan) GateOf(cell int, name string) *Gate {
	for i := range p.Gates {
		if gate := &p.Gates[i]; gate.Name == name && slices.Contains(gate.Cells, cell) {
			return gate
		}
	}
	return nil
}

// TrialGates lists the gates that are judged after each attempt of a cell.
func (p *Plan) TrialGates(cell int) []*Gate {
	var gates []*Gate
	for i := range p.Gates {
		if _, covered := slices.BinarySearch(p.Gates[i].Cells, cell); covered && p.Gates[i].Scope == ScopeTrial {
			gates = append(gates, &p.Gates[i])
		}
	}
	return gates
}
