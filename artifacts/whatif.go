package artifacts

import (
	"fmt"
	"slices"

	"assay/artifacts/internal/judge"
	"assay/internal/expr"
	"assay/internal/plan"
	"assay/internal/record"
)

// Supposing gives the run with the figures that its rows give under another SLO, price or metric block.
// Which attempts count, the gates' verdicts and the status are history, and stay.
func (r *Run) Supposing(changes plan.WhatIf) (*Run, error) {
	if changes.IsZero() {
		return r, nil
	}
	lock := *r.Lock
	lock.Plan = lock.Plan.With(changes)
	if err := checkPlan(lock.Plan); err != nil {
		return nil, err
	}
	return r.recount(&lock, func(cell int) bool { return changes.Changes(&lock.Plan.Cells[cell]) })
}

// recount gives the run under another lock, with the attempts of some cells computed again from their rows.
func (r *Run) recount(lock *record.Lock, changed func(cell int) bool) (*Run, error) {
	results := *r.Results
	results.Attempts = slices.Clone(results.Attempts)
	for i := range results.Attempts {
		attempt := &results.Attempts[i]
		if !wasMeasured(attempt) || !changed(attempt.Cell) {
			continue
		}
		trial, err := r.folder.checkAndCompute(lock, attempt, r.files)
		if err != nil {
			return nil, fmt.Errorf("attempt %d cannot be computed again: %w", attempt.ID, err)
		}
		attempt.Metrics = trial.Metrics
	}
	recounted := *r
	recounted.Lock, recounted.Results, recounted.current = lock, &results, nil
	recounted.evidence = judge.Gather(lock, results.Attempts)
	results.Cells = recounted.evidence.Results("").Cells
	for i := range results.Cells {
		results.Cells[i].Stop = r.Results.Cells[i].Stop
	}
	return &recounted, nil
}

// CellScope gives what a condition on a cell's figures reads.
func CellScope(cell *plan.Cell, result *record.CellResult) expr.Scope {
	return judge.CellScope(cell, result)
}
