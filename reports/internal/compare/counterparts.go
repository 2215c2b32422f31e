package compare

import (
	"maps"
	"slices"

	"assay/internal/plan"
	"assay/reports/internal/format"
)

// Counterpart is the cell that a verdict would hold a published row against.
type Counterpart struct {
	Cell *plan.Cell // nil if there is none
	// Barred lists what makes the two not comparable.
	Barred []Change
}

// Counterparts gives one for each row of a table.
func Counterparts(table plan.Published, run Run) []Counterpart {
	return format.Map(new(judge).pairByStatement(statementsOf(table), candidates(table, run.cells())),
		func(p partner) Counterpart {
			if p.cell == nil {
				return Counterpart{}
			}
			return Counterpart{p.Cell, p.barred}
		})
}

func statementsOf(table plan.Published) []statement {
	return format.Map(table.Rows, func(row plan.PublishedRow) statement {
		return statement{
			keys: row.Keys, method: row.Method, metrics: slices.Collect(maps.Keys(row.Figures)),
			device: deviceIn(row.Method), published: true,
		}
	})
}
