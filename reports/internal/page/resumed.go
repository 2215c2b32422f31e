package page

import (
	"slices"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/doc"
)

// gates lists the plan's gates and, if it judged any cell, the one that only a resumed run has.
func (r *run) gates() []plan.Gate {
	resume := plan.Gate{
		Name: plan.GateResume, Scope: plan.ScopeCell, OnFail: plan.OnFail, OnNoData: plan.OnFail, Implied: true,
		Condition: plan.Expr{Source: "trials that agree before and after resuming"},
		Message:   "Something changed while the run was stopped, so the figures mix unlike trials. Measure it again.",
	}
	for _, result := range r.Results.Gates {
		if result.Name == resume.Name && r.plan.GateOf(result.Cell, resume.Name) == nil {
			resume.Cells = append(resume.Cells, result.Cell)
		}
	}
	if resume.Cells == nil {
		return r.plan.Gates
	}
	return append(slices.Clip(r.plan.Gates), resume)
}

func (w *writer) addResumedNote() {
	if !record.Resumed(w.Lock, w.Results.Attempts) {
		return
	}
	checked := doc.Line("Nothing compared the trials before the break with those after it.")
	if len(w.gates()) > len(w.plan.Gates) {
		checked = doc.Line("The gate ", doc.Code(plan.GateResume),
			" compares the two sides in each cell that has both.")
	}
	opening := doc.Line(doc.Styled(doc.Warn, "Resumed:"), " the run was stopped, and went on later. ")
	w.Add(doc.Caption{Text: doc.Line(opening, checked)})
}
