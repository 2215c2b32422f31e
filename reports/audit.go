package reports

import (
	"io"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/reports/internal/audit"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
)

// Audit is the review of a method.
type Audit struct {
	name   string
	result audit.Result
}

// AuditPlan reviews what a pipeline will record and control, and its published tables.
func AuditPlan(p *plan.Plan) Audit { return Audit{p.Name, audit.Plan(p)} }

// AuditSource reviews the plans that someone else's source amounts to, and lists what was not read of it.
func AuditSource(name string, plans []*plan.Plan, leftOut []plan.LeftOut) Audit {
	result := audit.Plans(plans)
	result.LeftOut = leftOut
	return Audit{name, result}
}

// AuditRun reviews a run or an import and, apart from that, the published tables that it quotes.
func AuditRun(run *artifacts.Run) Audit { return Audit{run.Lock.Plan.Name, audit.Run(run)} }

// Errors counts the findings that are errors and are not waived.
// Those of the tables that a run quotes are not the run's.
func (a Audit) Errors() int { return a.result.Count(audit.Error) }

// Show sets out every finding with its evidence, why it matters and the fix.
func (a Audit) Show(w io.Writer) error {
	page := &doc.Page{Title: "Audit of " + a.name, Blocks: a.result.Blocks()}
	if len(a.result.LeftOut) > 0 {
		page.Add(doc.Heading{Level: 3, Text: "What was left out of the source, or guessed"},
			describe.LeftOut(a.result.LeftOut))
	}
	return writeText(w, page)
}

// ShowJSON is Show for programs.
func (a Audit) ShowJSON(w io.Writer) error { return writeJSON(w, a.result) }
