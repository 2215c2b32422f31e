package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const mostSetAsideMetrics = 2

// addSetAside lists every attempt that counts in no figure, with what it measured.
func (w *writer) addSetAside(tables []plan.Table) {
	attempts := slices.DeleteFunc(slices.Clone(w.Results.Attempts), func(a record.Attempt) bool {
		return !record.IsSetAside(&a)
	})
	if len(attempts) == 0 {
		return
	}
	cells := format.Map(attempts, func(a record.Attempt) *cell { return w.cells[a.Cell] })
	columns := pinned(textColumn("Attempt", attempts, func(a record.Attempt) entry {
		return entry{main: doc.Line(a.ID), detail: doc.Line("round ", a.Repeat)}
	}))
	columns = append(columns, keyColumns(w.runKeys(cells), cells)...)
	if slices.ContainsFunc(cells, (*cell).hasBackend) {
		columns = append(columns, textColumn("Back end", cells, backendOf))
	}
	names := lo.FlatMap(tables, func(table plan.Table, _ int) []string { return table.Metrics })
	names = slices.DeleteFunc(compared(names), func(name string) bool {
		return !slices.ContainsFunc(cells, func(c *cell) bool { return c.has(name) })
	})
	names = names[:min(len(names), mostSetAsideMetrics)]
	var builtins []string
	if slices.ContainsFunc(attempts, func(a record.Attempt) bool { return len(failuresIn(&a)) > 0 }) {
		builtins = append(builtins, metric.ErrorRate)
	}
	if slices.ContainsFunc(attempts, func(a record.Attempt) bool {
		return w.onGPU(w.cells[a.Cell]) || !w.cells[a.Cell].onCPU() && a.Builtin(metric.GPUClock).Number != nil
	}) {
		builtins = append(builtins, metric.GPUConditions...)
	}
	if slices.ContainsFunc(attempts, func(a record.Attempt) bool { return a.Window != nil }) {
		for _, name := range names {
			s := showAmong(cells, name)
			columns = append(columns, metricColumn(w, s, "", attempts, func(a record.Attempt) entry {
				return valueEntry(s, a.Metrics[name])
			}))
		}
		for _, name := range builtins {
			s := showBuiltin(cells, name)
			columns = append(columns, metricColumn(w, s, "", attempts, func(a record.Attempt) entry {
				return valueEntry(s, a.Builtin(name))
			}))
		}
	}
	columns = append(columns, textColumn("Reason", attempts, func(a record.Attempt) entry {
		kind, particulars, _ := strings.Cut(format.Shorten(cmp.Or(strings.Join(a.Reasons, "; "), "none was recorded"),
			longestMessage), ": ")
		return entry{
			main: doc.Line(kind), detail: doc.Join("; ", doc.Line(particulars), doc.Line(byCause(failuresIn(&a)))),
		}
	}))
	w.Add(doc.Heading{Level: 2, Text: "Attempts set aside"},
		doc.Caption{Text: doc.Line("These stay in the run, and count in none of the figures above.")})
	w.addTable(columns)
}

func valueEntry(s shown, value record.Value) entry {
	switch {
	case value.AtLeast != nil:
		return entry{main: doc.Line(s.atLeast(*value.AtLeast)), notes: []string{censoredNote}}
	case value.Number == nil:
		return missing(value.Missing)
	}
	e := entry{main: doc.Line(s.spell(*value.Number)[0]), notes: value.Caveats}
	if value.ReportedBy != "" {
		e.detail = doc.Line("reported by ", toolName(value.ReportedBy))
	}
	return e
}
