package plan

import (
	"fmt"
	"slices"
)

// Placement says which machine does what in a cell.
type Placement struct {
	// Generators share the load.
	Generators []string
	// Machines is by index in Plan.Provisions. A started server has the machine of each replica. A gpu has those
	// whose cards are meant. An endpoint has those of its host or, with none, the one from which it is called.
	Machines map[int][]string
	// Target is the entry of Machines for the cell's target.
	Target []string
}

// All names each machine that takes part once: the generators, then the servers' in the order of their starts.
func (pl *Placement) All(cell *Cell) []string {
	all := slices.Clone(pl.Generators)
	for _, index := range cell.Provisions {
		all = append(all, pl.Machines[index]...)
	}
	return Distinct(all)
}

// Placements places every cell, by its ID.
func (p *Plan) Placements() []Placement {
	lanes, placements := p.Lanes(), make([]Placement, len(p.Cells))
	for i := range p.Cells {
		placements[i] = p.place(&p.Cells[i], lanes[i])
	}
	return placements
}

func (p *Plan) place(cell *Cell, lane int) Placement {
	machinesOf := func(host string) []string {
		machines := p.MachinesOf(host)
		if p.Width(cell) > 1 {
			return []string{machines[lane%len(machines)]}
		}
		return machines
	}
	pl := Placement{Machines: map[int][]string{}}
	for _, host := range cell.Generators {
		pl.Generators = append(pl.Generators, machinesOf(host)...)
	}
	if len(pl.Generators) == 0 {
		pl.Generators = []string{Local}
	}
	// A gpu comes before the servers that need it, and goes where they go.
	cardsOf := map[int][]string{}
	for _, index := range slices.Backward(cell.Provisions) {
		provision := &p.Provisions[index]
		machines := machinesOf(provision.Host)
		switch {
		case provision.Started():
			group := machines
			machines = nil
			for replica := range max(provision.Replicas, 1) {
				machines = append(machines, group[replica%len(group)])
			}
		case !provision.Serves() && cardsOf[index] != nil:
			machines = Distinct(cardsOf[index])
		case provision.Unplaced():
			machines = pl.Generators[:1]
		}
		pl.Machines[index] = machines
		for _, needed := range provision.Needs {
			if host := p.Provisions[needed].Host; host == provision.Host && (host != "" || provision.Started()) ||
				host == "" && provision.Host != "" {
				cardsOf[needed] = append(cardsOf[needed], machines...)
			}
		}
	}
	pl.Target = pl.Machines[cell.Provisions[len(cell.Provisions)-1]]
	return pl
}

// Width is how many cells of its measure may run at once where this one runs: one on each machine of its target's host.
func (p *Plan) Width(cell *Cell) int {
	if measure := p.Measure(cell.Measure); measure == nil || !measure.Parallel {
		return 1
	}
	return len(p.MachinesOf(p.Target(cell).Host))
}

// Lanes says, by cell, which machine of each of its hosts a cell of a parallel measure has to itself.
// Cells that are compared share a lane, so that no difference between machines passes for a result.
func (p *Plan) Lanes() []int {
	lanes := make([]int, len(p.Cells))
	if !slices.ContainsFunc(p.Measures, func(m Measure) bool { return m.Parallel }) {
		return lanes
	}
	leaders := p.ComparedSets()
	width := map[int]int{}
	for i := range p.Cells {
		if own := p.Width(&p.Cells[i]); width[leaders[i]] == 0 || own < width[leaders[i]] {
			width[leaders[i]] = own
		}
	}
	dealt := map[string]int{} // by measure
	for i, leader := range leaders {
		lanes[i] = lanes[leader]
		if leader == i {
			measure := p.Cells[i].Measure
			lanes[i] = dealt[measure] % width[i]
			dealt[measure]++
		}
	}
	return lanes
}

// ComparedSets gives for each cell the first of those that a ratio or a match joins it to, however indirectly.
// A measure's targets and arms at one sweep point are there to be compared, and count as joined.
func (p *Plan) ComparedSets() []int {
	leaders := make([]int, len(p.Cells))
	for i := range leaders {
		leaders[i] = i
	}
	leader := func(i int) int {
		for leaders[i] != i {
			i = leaders[i]
		}
		return i
	}
	join := func(cell, other *Cell) {
		if other != nil {
			a, b := leader(cell.ID), leader(other.ID)
			leaders[max(a, b)] = min(a, b)
		}
	}
	points := map[string]*Cell{}
	for i := range p.Cells {
		cell := &p.Cells[i]
		point := fmt.Sprint(cell.Measure, " ", FormatValue(p.Point(cell)))
		join(cell, points[point])
		points[point] = cell
		join(cell, p.Reference(cell))
		for _, gate := range p.Gates {
			if gate.Baseline != nil && slices.Contains(gate.Cells, i) {
				join(cell, p.Baseline(cell, gate.Baseline))
			}
		}
		for _, report := range p.Reports {
			for _, table := range report.Tables {
				if table.Baseline != nil && slices.Contains(table.Measures, cell.Measure) {
					join(cell, p.Baseline(cell, table.Baseline))
				}
			}
			for _, plot := range report.Plots {
				if plot.Baseline != nil && slices.Contains(plot.Measures, cell.Measure) && plot.Cells.Picks(cell) {
					join(cell, p.Baseline(cell, plot.Baseline))
				}
			}
		}
	}
	for _, report := range p.Reports {
		for _, quote := range report.Quotes() {
			if cell := p.CellWith(quote.Cell); cell != nil && quote.Baseline != nil {
				join(cell, p.CellWith(quote.Baseline))
			}
		}
	}
	for i := range leaders {
		leaders[i] = leader(i)
	}
	return leaders
}

// Distinct keeps the first of each name, in order.
func Distinct(names []string) []string { return Merge(nil, names...) }

// Merge appends the items that a list lacks.
func Merge[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
