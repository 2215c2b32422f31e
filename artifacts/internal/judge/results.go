package judge

import (
	"fmt"
	"slices"

	"assay/internal/record"
)

// Results draws all conclusions. If something stopped the run, stoppedBy says what.
func (e *Evidence) Results(stoppedBy string) *record.Results {
	results := &record.Results{
		Status:   record.StatusPassed,
		Attempts: append([]record.Attempt{}, e.attempts...),
		Cells:    []record.CellResult{},
		Gates:    []record.GateResult{},
	}
	planned, unsettled := 0, 0
	for i, cell := range e.cells {
		result := e.cellResult(cell)
		results.Cells = append(results.Cells, result)

		repeats, left := cell.TrialsDue(), e.unsettled(i)
		planned, unsettled = planned+repeats, unsettled+left
		if lost := repeats - left - result.Trials; lost > 0 {
			results.Status = record.StatusFailed
			problem := fmt.Sprintf("%s has no valid attempt for %d of %s", cell.Label(), lost, count(repeats, "trial"))
			if why := cell.Abandoned(); why != "" {
				problem += ": " + why
			}
			results.Problems = append(results.Problems, problem)
		}
	}
	for i := range e.plan.Gates {
		gate := &e.plan.Gates[i]
		for _, cell := range gate.Cells {
			results.Gates = append(results.Gates, e.gateResult(gate, &results.Cells[cell]))
		}
	}
	results.Gates = append(results.Gates, e.resumeResults()...)
	if slices.ContainsFunc(results.Gates, func(result record.GateResult) bool { return result.Fails }) {
		results.Status = record.StatusFailed
	}
	if stoppedBy != "" {
		results.Status = record.StatusIncomplete
		results.Problems = append(results.Problems, stoppedBy)
	}
	if unsettled > 0 {
		results.Status = record.StatusIncomplete
		results.Problems = append(results.Problems,
			fmt.Sprintf("%d of %s measured", planned-unsettled, count(planned, "trial")))
	}
	return results
}
