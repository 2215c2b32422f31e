package compare

import (
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/format"
)

// failure is a gate that a cell failed or, with no gate, its loss of trials.
type failure struct {
	gate string
	cell int
}

func (r Run) failures() (all []failure) {
	for _, gate := range r.Results.Gates {
		if gate.Fails && r.covers(gate.Cell) {
			all = append(all, failure{gate.Name, gate.Cell})
		}
	}
	if r.Results.Status == record.StatusFailed {
		for _, c := range r.cells() {
			if c.Result.Trials < c.TrialsDue() {
				all = append(all, failure{cell: c.ID})
			}
		}
	}
	return all
}

// excuse lets each partner fail as its old cell did.
func (j *judge) excuse(before Run, partners []partner) {
	j.excused = map[failure]bool{}
	partnerOf := map[int]*cell{}
	for i, old := range before.cells() {
		partnerOf[old.ID] = partners[i].cell
	}
	for _, f := range before.failures() {
		if match := partnerOf[f.cell]; match != nil {
			j.excused[failure{f.gate, match.ID}] = true
		}
	}
}

// holdToGates keeps a run that went wrong in a new way from reproducing: its figures cover only what succeeded.
func (j *judge) holdToGates(after Run) {
	if after.Results.Status == record.StatusIncomplete {
		j.Reasons = append(j.Reasons,
			"The new run is incomplete, so it cannot reproduce anything. Finish it with assay run --resume.")
		return
	}
	var gates []string
	labels := map[string][]string{}
	for _, f := range after.failures() {
		if j.excused[f] {
			j.Notes = plan.Merge(j.Notes,
				"The new run failed gates or lost trials where the old one did; their reports say which.")
			continue
		}
		gates, labels[f.gate] = plan.Merge(gates, f.gate), append(labels[f.gate], after.Lock.Plan.Cells[f.cell].Label())
	}
	for _, gate := range gates {
		what, where := "failed the gate "+gate, labels[gate][0]
		if gate == "" {
			what = "lost trials"
		}
		if others := len(labels[gate]) - 1; others > 0 {
			where += " and " + format.Count(others, "other cell")
		}
		j.Reasons = append(j.Reasons,
			"The new run "+what+" ("+where+") and the old side did not, so it cannot reproduce it.")
	}
}
