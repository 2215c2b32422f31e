package page

import (
	"slices"

	"assay/reports/internal/audit"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const auditAnchor = "audit"

func (r *run) auditSummary() doc.Text {
	summary := doc.Line(doc.Styled(r.Audit.Style(), r.Audit.Summary()))
	if len(r.Audit.Findings) > 0 {
		summary = summary.Linked(doc.MainPage, auditAnchor)
	}
	return doc.Line("Audit: ", summary, ".")
}

// addAudit sets out the findings about the run.
// Of those about the tables that it quotes, it prints only the waived ones.
func (w *writer) addAudit() {
	result := w.Audit
	result.Quoted = nil
	w.Add(doc.Heading{Level: 2, Text: "Audit", Anchor: auditAnchor})
	w.Add(result.Blocks()...)
	if len(w.Audit.Quoted) == 0 {
		return
	}
	rules := format.Distinct(format.Map(w.Audit.Quoted, func(f audit.Finding) string { return f.Rule }))
	w.Add(doc.Heading{Level: 3, Text: "The published tables that the pipeline quotes"}, doc.Paragraph{Text: doc.Line(
		"These are about the source, and not about this run: ",
		audit.Result{Findings: w.Audit.Quoted}.Summary(), ", under ",
		doc.Join(", ", format.Map(rules, func(rule string) doc.Text { return doc.Line(doc.Code(rule)) })...), ". ",
		doc.Code("assay audit RUN"), " sets them out.")})
	w.addFindingLines(slices.DeleteFunc(slices.Clone(w.Audit.Quoted), func(f audit.Finding) bool {
		return f.Waived == ""
	}))
}

// addBriefAudit gives a line to each finding.
func (w *writer) addBriefAudit() {
	if len(w.Audit.Findings) > 0 {
		w.Add(doc.Heading{Level: 2, Text: "Audit"})
		w.addFindingLines(w.Audit.Findings)
		w.Add(doc.Caption{Text: doc.Line(doc.Code("assay audit RUN"), " gives the evidence and the fixes.")})
	}
}

func (w *writer) addFindingLines(findings []audit.Finding) {
	if len(findings) == 0 {
		return
	}
	w.Add(doc.Facts(format.Map(findings, func(f audit.Finding) doc.Fact {
		if f.Waived != "" {
			return doc.Fact{
				Label: f.Rule + " (waived)",
				Lines: []doc.Text{doc.Line(sentence(f.Summary)), doc.Line("Waived: ", f.Waived)},
			}
		}
		return doc.Fact{
			Label: f.Rule + " (" + string(f.Severity) + ")", Lines: []doc.Text{doc.Line(sentence(f.Summary))},
		}
	})))
}
