package page

import (
	"slices"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// comparison is a cell with its baseline, which is nil if it has none.
type comparison struct{ of, over *cell }

func (r *run) comparisons(cells []*cell, baseline plan.Selector) []comparison {
	if len(baseline) == 0 {
		return nil
	}
	var comparisons []comparison
	for _, c := range cells {
		if over := r.plan.Baseline(c.Cell, baseline); over == nil {
			comparisons = append(comparisons, comparison{of: c})
		} else if over.ID != c.ID {
			comparisons = append(comparisons, comparison{c, r.cells[over.ID]})
		}
	}
	return comparisons
}

// compared leaves out the conditions, and the counts that are zero in a healthy run.
func compared(metrics []string) []string {
	return slices.DeleteFunc(format.Distinct(metrics), func(name string) bool {
		return slices.Contains(metric.GPUConditions, name) || countsFailures(name)
	})
}

func countsFailures(name string) bool {
	return name == metric.ErrorRate || name == metric.RequestsFailed || name == metric.RequestsTimedOut
}

// ratioBeside is the column that follows a metric's figures.
func (w *writer) ratioBeside(cells []*cell, comparisons []comparison, name string, among []string) column {
	entries := map[*cell]entry{}
	for _, k := range comparisons {
		entries[k.of] = w.ratioEntry(k, name, among)
	}
	c := numberColumn("Ratio", "95% CI", cells, func(c *cell) entry {
		if e, ok := entries[c]; ok {
			return e
		}
		return plain("baseline")
	})
	c.Follows = true
	return c
}

func (w *writer) addRatios(comparisons []comparison, names []string, baseline plan.Selector) {
	cells := format.Map(comparisons, func(k comparison) *cell { return k.of })
	both := format.Distinct(append(format.Map(comparisons, func(k comparison) *cell { return k.over }), cells...))

	columns := keyColumns(w.rowKeys(both), cells)
	if slices.ContainsFunc(both, (*cell).hasBackend) {
		columns = append(columns, pinned(textColumn("Back end", comparisons, sideBySide(backendInLine)))...)
	}
	columns = append(columns, pinned(numberColumn("n", "", comparisons, sideBySide(trialsOf)))...)
	if slices.ContainsFunc(both, (*cell).hasFailures) {
		columns = append(columns,
			pinned(numberColumn(failedHeading, "all trials", comparisons, sideBySide(failuresOf)))...)
	}
	for _, name := range names {
		s := showAmong(both, name)
		c := numberColumn(s.label, "ratio, 95% CI", comparisons, func(k comparison) entry {
			e := w.ratioEntry(k, name, names)
			if len(e.detail) > 0 { // the figures, and so their notes, are in another table
				e.notes = slices.Concat(e.notes, k.of.doubts(name, names), k.over.doubts(name, names))
			}
			return e
		})
		c.Name = doc.Line(name)
		columns = append(columns, c)
	}
	for _, k := range w.conditionsOf(both) {
		columns = append(columns, metricColumn(w, showBuiltin(both, k.metric), k.over, comparisons, sideBySide(k.of)))
	}
	w.Add(doc.Heading{Level: 4, Text: "Relative to " + describe.Selector(baseline)})
	w.addTable(columns)
}

func backendInLine(c *cell) entry {
	e := backendOf(c)
	return plain(doc.Join(", ", e.main, e.detail))
}

// sideBySide gives the cell's entry, with the baseline's below it if that differs.
func sideBySide(of func(*cell) entry) func(comparison) entry {
	return func(k comparison) entry {
		e := of(k.of)
		e.detail = nil
		if k.over != nil {
			if over := of(k.over); over.main.String() != e.main.String() {
				e.detail, e.notes = doc.Line("vs ", over.main), slices.Concat(e.notes, over.notes)
			}
		}
		return e
	}
}

func notCompared(why string) entry {
	return entry{main: doc.Line(noValue), notes: []string{"Not compared: " + why}}
}

func (w *writer) ratioEntry(k comparison, name string, among []string) entry {
	w.hasRatios = true
	if k.over == nil {
		return notCompared("the cell has no baseline")
	}
	ratio := w.Ratio(k.of.ID, k.over.ID, name)
	if ratio.Value == nil || ratio.Low == nil || ratio.High == nil {
		return notCompared(ratio.Missing)
	}
	value, low, high := format.Ratio(*ratio.Value, *ratio.Low, *ratio.High)
	e := entry{notes: slices.Concat(ratio.Caveats, k.of.ratioDoubts(name, among))}
	if words := format.Undecided(*ratio.Low, *ratio.High); words != "" {
		e.main = w.cite(doc.Line(words), name, k.of, k.over)
		e.detail = doc.Line(value, "× (", format.Interval(low, high), ")")
		return e
	}
	e.main = w.cite(doc.Line(doc.Styled(doc.Strong, value+"×")), name, k.of, k.over)
	e.detail = doc.Line(format.Interval(low, high))
	// A server that refuses work can look faster, so failures leave a difference unjudged.
	if better := k.of.metrics[name].Better; better != "" && !k.of.hasFailures() && !k.over.hasFailures() &&
		!k.of.uncounted && !k.over.uncounted && w.idleDifference(k.of, k.over) == nil {
		verdict := doc.Styled(doc.Warn, "worse")
		if (*ratio.Value > 1) == (better == metric.Higher) {
			verdict = doc.Styled(doc.Good, "better")
		}
		e.detail = doc.Line(e.detail, " · ", verdict)
	}
	return e
}
