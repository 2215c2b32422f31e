package page

import (
	"cmp"
	"slices"

	"assay/internal/metric"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const noValue = "—"

// entry is a table's cell before its footnotes have numbers.
type entry struct {
	main, detail doc.Text
	notes        []string
}

func plain(parts ...any) entry { return entry{main: doc.Line(parts...)} }

func missing(reason string) entry {
	return entry{main: doc.Line(noValue), notes: []string{"No value: " + cmp.Or(reason, "it was not measured")}}
}

// column is a heading with an entry for each row.
type column struct {
	doc.Column
	entries []entry
}

func textColumn[R any](heading string, rows []R, of func(R) entry) column {
	return column{doc.Column{Cell: doc.Cell{Main: doc.Line(heading)}}, format.Map(rows, of)}
}

func numberColumn[R any](heading, detail string, rows []R, of func(R) entry) column {
	c := textColumn(heading, rows, of)
	c.Numeric, c.Detail = true, doc.Line(detail)
	return c
}

// metricColumn also has the metric defined under Methodology.
func metricColumn[R any](w *writer, s shown, detail string, rows []R, of func(R) entry) column {
	w.defined = append(w.defined, s)
	c := numberColumn(s.heading(), detail, rows, of)
	c.Definition = s.Definition
	if !slices.Contains(metric.GPUConditions, s.Name) { // their names would crowd every row
		c.Name = doc.Line(s.withUnit(s.Name))
	}
	return c
}

func pinned(columns ...column) []column {
	for i := range columns {
		columns[i].Pinned = true
	}
	return columns
}

// addTable adds a table and its new footnotes. A note on every row of a column moves up to its heading.
func (w *writer) addTable(columns []column) {
	table := doc.Table{Rows: make([][]doc.Cell, len(columns[0].entries))}
	shared := format.Map(columns, column.sharedNotes)
	for i, c := range columns {
		marks := w.notes.marks(shared[i])
		c.Main = doc.Line(c.Main, marks)
		if len(c.Name) > 0 {
			c.Name = doc.Line(c.Name, marks)
		}
		table.Columns = append(table.Columns, c.Column)
	}
	for row := range table.Rows {
		for i, c := range columns {
			e := c.entries[row]
			own := slices.DeleteFunc(slices.Clone(e.notes), func(note string) bool {
				return slices.Contains(shared[i], note)
			})
			table.Rows[row] = append(table.Rows[row],
				doc.Cell{Main: doc.Line(e.main, w.notes.marks(own)), Detail: e.detail})
		}
	}
	w.Add(table)
	w.listNotes()
}

func (c column) sharedNotes() []string {
	if len(c.entries) < 3 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.entries[0].notes), func(note string) bool {
		return slices.ContainsFunc(c.entries, func(e entry) bool { return !slices.Contains(e.notes, note) })
	})
}

// keyColumns names each row by its cell's keys.
func keyColumns(keys []string, cells []*cell) []column {
	return pinned(format.Map(keys, func(key string) column {
		heading := key
		if builtInKey(key) {
			heading = capital(key)
		}
		return textColumn(heading, cells, func(c *cell) entry { return plain(c.value(key)) })
	})...)
}

func capital(word string) string { return string(word[0]-'a'+'A') + word[1:] }

// condition is a state of the card that stands in every row of a GPU run.
type condition struct {
	metric, over string
	worst        bool // it is the highest of the trials, not their median
}

var conditions = []condition{
	{metric.GPUClock, "median", false},
	{metric.GPUTemp, "worst trial", true},
	{metric.GPUThermalShare, "worst trial", true},
}

// conditionColumns gives the state of the card for each row's cell, but for the metrics that the table shows anyway.
func (w *writer) conditionColumns(cells []*cell, shown ...string) (columns []column) {
	for _, k := range w.conditionsOf(cells) {
		if slices.ContainsFunc(cells, func(c *cell) bool { return !slices.Contains(shown, c.builtin(k.metric)) }) {
			columns = append(columns, metricColumn(w, showBuiltin(cells, k.metric), k.over, cells, k.of))
		}
	}
	return columns
}

func (k condition) of(c *cell) entry {
	figure := c.Result.Builtin(k.metric)
	value := figure.Median
	if k.worst {
		value = figure.Max
	}
	switch {
	case c.onCPU():
		return plain("no GPU")
	case len(c.Trials) == 0:
		return plain(noValue)
	case value == nil:
		return missing(figure.Missing)
	}
	text := doc.Styled(doc.Plain, c.show(c.builtin(k.metric)).spell(*value)[0])
	if k.metric == metric.GPUThermalShare && *value > 0 {
		text.Style = doc.Bad
	}
	return entry{main: doc.Line(text), notes: figure.Caveats}
}
