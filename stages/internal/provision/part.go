package provision

import (
	"slices"

	"assay/internal/plan"
)

// Part is what a plan has one machine do.
type Part struct {
	Machine    string
	Placements []plan.Placement // by cell
}

// Has reports whether a cell places a provision on the machine.
func (p Part) Has(cell, provision int) bool {
	return slices.Contains(p.Placements[cell].Machines[provision], p.Machine)
}

// Ever reports whether any cell does.
func (p Part) Ever(provision int) bool {
	return slices.ContainsFunc(p.Placements, func(pl plan.Placement) bool {
		return slices.Contains(pl.Machines[provision], p.Machine)
	})
}

// Generates reports whether the machine sends some of a cell's load.
func (p Part) Generates(cell int) bool {
	return slices.Contains(p.Placements[cell].Generators, p.Machine)
}
