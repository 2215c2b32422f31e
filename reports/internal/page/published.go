package page

import (
	"cmp"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/compare"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// quotation is a row of a table that sets the run beside a source: the source's own or, if cell is set, the run's.
type quotation struct {
	plan.PublishedRow
	cell   *cell
	barred []compare.Change
}

// addPublished quotes each published table that names one of the run's measures.
func (w *writer) addPublished() {
	tables := slices.DeleteFunc(slices.Clone(w.plan.Published), func(table plan.Published) bool {
		return len(w.byMeasure[table.Measure]) == 0
	})
	if len(tables) == 0 {
		return
	}
	w.Add(doc.Heading{Level: 2, Text: "Beside published figures"}, doc.Caption{Text: doc.Line(
		"A source’s rows are quoted as it printed them, and were not measured here. ",
		doc.Code("assay compare RUN/pipeline RUN"), " gives the verdict.")})
	for _, table := range tables {
		w.addQuotations(table)
	}
}

func (w *writer) addQuotations(table plan.Published) {
	var rows []quotation
	for i, other := range compare.Counterparts(table, compare.Run{ID: w.ID, Lock: w.Lock, Results: w.Results}) {
		rows = append(rows, quotation{PublishedRow: table.Rows[i]})
		if other.Cell != nil {
			rows = append(rows, quotation{table.Rows[i], w.cells[other.Cell.ID], other.Barred})
		}
	}
	cells, shared := w.byMeasure[table.Measure], map[string]string{}
	columns := pinned(textColumn("Figures of", rows, func(q quotation) entry { return w.whose(q, table.Keys) }))
	for _, key := range table.Keys {
		columns = append(columns, pinned(textColumn(key, rows, func(q quotation) entry {
			if q.cell != nil {
				return plain(q.cell.value(key))
			}
			return plain(stated(q.Keys[key]))
		}))...)
	}
	for _, key := range plan.MethodKeys {
		values := format.Map(table.Rows, func(row plan.PublishedRow) string { return stated(row.Method[key.Name]) })
		switch {
		case slices.Contains(table.Keys, key.Name):
		case slices.Min(values) != slices.Max(values):
			columns = append(columns, textColumn(key.Name, rows, func(q quotation) entry {
				if q.cell != nil {
					return entry{}
				}
				return plain(stated(q.Method[key.Name]))
			}))
		case values[0] != noValue:
			shared[key.Name] = values[0]
		}
	}
	for _, printed := range table.Metrics {
		columns = append(columns, w.quotedColumn(rows, cells, printed))
	}
	for _, k := range w.conditionsOf(cells) {
		columns = append(columns, metricColumn(w, showBuiltin(cells, k.metric), k.over, rows, func(q quotation) entry {
			if q.cell == nil {
				return entry{}
			}
			return k.of(q.cell)
		}))
	}
	w.Add(doc.Heading{Level: 3, Text: table.Name},
		doc.Caption{
			Text: doc.Join(" Stated method: ", doc.Line(sentence("Source: "+table.Source)),
				doc.Line(describe.Settings(shared))),
		})
	w.addTable(columns)
}

func stated(value any) string {
	if value == nil {
		return noValue
	}
	return plan.FormatValue(value)
}

// whose names a cell by those of its keys that the table has no column for.
func (r *run) whose(q quotation, shown []string) entry {
	if q.cell == nil {
		return plain("the source")
	}
	e := plain(doc.Styled(doc.Strong, "this run"))
	keys := slices.DeleteFunc(r.rowKeys(r.byMeasure[q.cell.Measure]), func(key string) bool {
		return slices.Contains(shown, key)
	})
	e.detail = doc.Line(q.cell.name(keys))
	if q.cell.hasBackend() {
		e.detail = doc.Join(", ", e.detail, doc.Line(q.cell.backend, " back end"))
	}
	if len(q.barred) > 0 {
		e.notes = []string{"Not comparable: " + strings.Join(format.Map(q.barred, func(change compare.Change) string {
			return change.What + " is " + change.Old + " in the source and " + change.New + " here"
		}), "; ")}
	}
	return e
}

// quotedColumn keeps the source's unit, so a share is from 0 to 1 in every row.
func (w *writer) quotedColumn(rows []quotation, cells []*cell, printed plan.Column) column {
	s := showAmong(cells, printed.Name)
	s.percent, s.Unit = false, cmp.Or(printed.Unit, cells[0].metrics[printed.Name].Unit)
	if s.Definition == "" {
		s.Metric = metric.Metric{Name: printed.Name, Unit: printed.Unit}
	}
	return metricColumn(w, s, "", rows, func(q quotation) entry {
		c := q.cell
		if c == nil {
			return plain(cmp.Or(q.Figures[printed.Name].Text, noValue))
		}
		switch f := c.figures[printed.Name]; {
		case len(c.Trials) == 0:
			return missing(c.whyEmpty())
		case !c.has(printed.Name):
			return missing("the cell does not measure " + printed.Name)
		case f.Median == nil && f.AtLeast == nil:
			return missing(f.Missing)
		default:
			e := figureEntry(s, f, "")
			e.detail = doc.Join(" · ", e.detail, doc.Line(reportedBy([]*cell{c}, printed.Name)))
			e.notes = append(e.notes, c.doubts(printed.Name, nil)...)
			if c.hasFailures() {
				e.detail = doc.Join(" · ", e.detail,
					doc.Line(doc.Styled(doc.Bad, format.Percent(c.errorRate())+" failed")))
			}
			return e
		}
	})
}
