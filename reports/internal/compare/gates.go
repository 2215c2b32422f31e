package compare

import (
	"slices"
	"strings"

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
	if j.Paired {
		return
	}
	failures := slices.DeleteFunc(after.failures(), func(f failure) bool { return j.excused[f] })
	if len(failures) < len(after.failures()) {
		j.Notes = append(j.Notes,
			"The new run failed gates or lost trials where the old one did; their reports say which.")
	}
	for _, what := range after.tell(failures) {
		j.Reasons = append(j.Reasons, "The new run "+what+" and the old side did not, so it cannot reproduce it.")
	}
}

// holdArm bars a pass if an arm went wrong, whatever the other did: a baseline that loses requests is easy to beat.
// Only a gate of the pipeline's own may fail in the baseline, since the candidate may be what mends it.
func (j *judge) holdArm(name string, arm Run) {
	if arm.Results.Status == record.StatusIncomplete {
		return
	}
	abandoned := map[int]bool{}
	for _, c := range arm.cells() {
		if why := c.Abandoned(); why != "" {
			if len(abandoned) == 0 {
				j.Reasons = append(j.Reasons, "The "+name+" was abandoned ("+c.Label()+"): "+
					strings.TrimSuffix(format.Shorten(why, longestCause), ".")+".")
			}
			abandoned[c.ID] = true
		}
	}
	failures := slices.DeleteFunc(arm.failures(), func(f failure) bool {
		isOwnGate := func(gate plan.Gate) bool { return gate.Name == f.gate && !gate.Implied }
		return abandoned[f.cell] || arm.asBaseline && slices.ContainsFunc(arm.Lock.Plan.Gates, isOwnGate)
	})
	for _, what := range arm.tell(failures) {
		j.Reasons = append(j.Reasons, "The "+name+" "+what+".")
	}
}

const longestCause = 200

// tell says what went wrong and where, gate by gate.
func (r Run) tell(failures []failure) (told []string) {
	var gates []string
	labels := map[string][]string{}
	for _, f := range failures {
		gates, labels[f.gate] = plan.Merge(gates, f.gate), append(labels[f.gate], r.Lock.Plan.Cells[f.cell].Label())
	}
	for _, gate := range gates {
		what, where := "failed the gate "+gate, labels[gate][0]
		if gate == "" {
			what = "lost trials"
		}
		if others := len(labels[gate]) - 1; others > 0 {
			where += " and " + format.Count(others, "other cell")
		}
		told = append(told, what+" ("+where+")")
	}
	return told
}
