package audit

import (
	"fmt"
	"strings"

	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// Summary counts the Findings in a line, as in "1 error, 2 notes, 1 waived" or "no findings".
func (r Result) Summary() string { return summary(r.Findings) }

func summary(findings []Finding) string {
	var parts []string
	waived := len(findings)
	for _, severity := range severities {
		if n := count(findings, severity); n > 0 {
			parts, waived = append(parts, format.Count(n, string(severity))), waived-n
		}
	}
	if waived > 0 {
		parts = append(parts, fmt.Sprintf("%d waived", waived))
	}
	if len(parts) == 0 {
		return "no findings"
	}
	return strings.Join(parts, ", ")
}

// Style is how the Summary is set: as its gravest finding that is not waived.
func (r Result) Style() doc.Style {
	switch {
	case r.Count(Error) > 0:
		return doc.Bad
	case r.Count(Warning) > 0:
		return doc.Warn
	}
	return doc.Good
}

// Blocks sets out the whole result, to go under a heading of level 2.
func (r Result) Blocks() []doc.Block {
	blocks := []doc.Block{doc.Paragraph{Text: doc.Line(
		fmt.Sprintf("%d rules of method were checked: ", r.edition), doc.Styled(r.Style(), r.Summary()), ". ",
		"They see only what is recorded or stated.",
	)}}
	if r.Unmeasured > 0 {
		blocks = append(blocks, doc.Paragraph{
			Text: doc.Line("The audit says nothing of ", format.Count(r.Unmeasured, "cell"), " with no valid trial."),
		})
	}
	blocks = append(blocks, findingBlocks(r.Findings, 3)...)
	for _, waiver := range r.IdleWaivers {
		scope := ""
		if len(waiver.Subjects) > 0 {
			scope = " for " + format.List("and", waiver.Subjects)
		}
		blocks = append(blocks, doc.Paragraph{
			Text: doc.Line("The waiver of ", doc.Code(waiver.Rule), scope, " matches no finding here. Its reason: ",
				waiver.Reason),
		})
	}
	if len(r.Quoted) > 0 {
		blocks = append(blocks,
			doc.Heading{Level: 3, Text: "The published tables that the pipeline quotes"},
			doc.Paragraph{
				Text: doc.Line("These are about the source, and not about this run: ", summary(r.Quoted), "."),
			})
		blocks = append(blocks, findingBlocks(r.Quoted, 4)...)
	}
	return blocks
}

func findingBlocks(findings []Finding, level int) (blocks []doc.Block) {
	lines := func(texts ...string) []doc.Text {
		return format.Map(texts, func(text string) doc.Text { return doc.Line(text) })
	}
	for _, f := range findings {
		grade, last := string(f.Severity), doc.Fact{Label: "Fix", Lines: lines(f.Fix)}
		if f.Waived != "" {
			grade, last = "waived "+grade, doc.Fact{Label: "Waived", Lines: lines(f.Waived)}
		}
		blocks = append(blocks,
			doc.Heading{Level: level, Text: fmt.Sprintf("%s (%s): %s", f.Rule, grade, f.Summary)},
			doc.Facts{
				{Label: "Evidence", Lines: lines(abridged(f.Evidence)...)}, {Label: "Why", Lines: lines(f.Why)}, last,
			})
	}
	return blocks
}
