package record

import (
	"cmp"
	"slices"

	"assay/internal/plan"
)

// CellRun is a cell of a plan, with what a run did in it.
type CellRun struct {
	*plan.Cell
	MeasureSpec *plan.Measure
	TargetSpec  *plan.Provision

	Attempts []*Attempt // in the order run
	Trials   []*Attempt // the valid attempts, by round
	Tally    plan.Tally
	Result   *CellResult // nil until the run has Results
}

// ByCell arranges attempts, each of which must name one of the plan's cells. The index is the cell's ID.
func ByCell(p *plan.Plan, attempts []Attempt) []*CellRun {
	cells := make([]*CellRun, len(p.Cells))
	for i := range p.Cells {
		cell := &p.Cells[i]
		cells[i] = &CellRun{Cell: cell, MeasureSpec: p.Measure(cell.Measure), TargetSpec: p.Target(cell)}
	}
	for i := range attempts {
		attempt := &attempts[i]
		cell := cells[attempt.Cell]
		cell.Attempts = append(cell.Attempts, attempt)
		attempt.CountIn(&cell.Tally)
		if attempt.Valid {
			cell.Trials = append(cell.Trials, attempt)
		}
	}
	for _, cell := range cells {
		slices.SortStableFunc(cell.Trials, func(a, b *Attempt) int { return cmp.Compare(a.Repeat, b.Repeat) })
	}
	return cells
}

// ByCell arranges the attempts and the figures of a run of the plan.
func (r *Results) ByCell(p *plan.Plan) []*CellRun {
	cells := ByCell(p, r.Attempts)
	for i, cell := range cells {
		cell.Result = &r.Cells[i]
	}
	return cells
}

// CountIn adds the attempt to its cell's tally, for the runner and for every reader of the run alike.
func (a *Attempt) CountIn(tally *plan.Tally) {
	if a.Final {
		tally.Settled++
	}
}

// TrialsDue gives how many trials the cell is to have, by its stopping rule and its attempts so far.
func (c *CellRun) TrialsDue() int { return c.MeasureSpec.TrialsDue(c.Tally) }

// Abandoned says why the cell was given up, if its last attempt ended so.
func (c *CellRun) Abandoned() string {
	if len(c.Attempts) == 0 {
		return ""
	}
	return c.Attempts[len(c.Attempts)-1].Abandoned
}
