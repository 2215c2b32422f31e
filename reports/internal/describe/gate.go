package describe

import (
	"maps"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// Expr gives an expression on one line, with the values of the variables that it reads.
func Expr(e plan.Expr) doc.Text {
	var bound []string
	for _, root := range slices.Sorted(maps.Keys(e.Bindings)) {
		values, _ := e.Bindings[root].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(values)) {
			bound = append(bound, root+"."+name+" = "+format.Shorten(plan.FormatValue(values[name]), longestBody))
		}
	}
	lines := format.Map(strings.Split(strings.TrimSpace(e.Source), "\n"), strings.TrimSpace)
	return doc.Join(" where ", doc.Line(doc.Code(strings.Join(lines, " "))), doc.Line(strings.Join(bound, ", ")))
}

// Condition says what a gate requires.
func Condition(gate *plan.Gate) doc.Text {
	return doc.Join(", against ", Expr(gate.Condition), doc.Line(Selector(gate.Baseline)))
}

// Consequence says what follows when a gate's condition does not hold.
func Consequence(gate *plan.Gate) string {
	text := "fails the run"
	switch gate.OnFail {
	case plan.OnWarn:
		text = "warns"
	case plan.OnRetry:
		text = "sets the attempt aside and tries up to " + format.Count(gate.Retries, "more time")
	}
	switch {
	case gate.OnNoData == plan.OnWarn && gate.OnFail != plan.OnWarn:
		text += "; no data only warns"
	case gate.OnNoData != plan.OnWarn && gate.OnFail == plan.OnWarn:
		text += "; no data fails the run"
	}
	return text
}
