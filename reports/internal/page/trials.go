package page

import (
	"fmt"
	"slices"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/internal/record"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const trialsPage = "trials"

func anchorOf(c *cell) string { return fmt.Sprint("cell-", c.ID) }

// cite links a figure to the trials of the first of the cells, and has the metric listed among those of each.
func (r *run) cite(figure doc.Text, name string, cells ...*cell) doc.Text {
	for _, c := range cells {
		if !slices.Contains(r.cited[c], name) {
			r.cited[c] = append(r.cited[c], name)
		}
	}
	return figure.Linked(trialsPage, anchorOf(cells[0]))
}

// trialsBehind makes the page that gives, for every figure on the others, its value in each trial.
func (r *run) trialsBehind(mainPage doc.Span) *doc.Page {
	w := r.newWriter("Trials", nil)
	where := doc.Line(" The rows of attempt 1 are in the run’s ", doc.Code("requests/000001.arrow"), ", and so on.")
	if r.Lock.Imported {
		where = nil
	}
	w.Add(doc.Lead{Text: doc.Line("The trials behind the figures of ", mainPage, ".")}, r.origin(),
		doc.Paragraph{
			Text: doc.Line("A figure is the median of its column, leaving out attempts that were set aside.", where),
		})
	if r.supposes() {
		w.addRevisionBanner()
	}
	keys, overTime := namingKeys(r.cells), lo.Slice(unsteadyFirst(r.cells), 0, mostCellsOverTime)
	for _, c := range r.cells {
		if names := r.cited[c]; len(names) > 0 {
			w.Add(doc.Heading{Level: 3, Text: c.name(keys), Anchor: anchorOf(c)},
				doc.Caption{Text: doc.Line(r.hardware([]*cell{c}))})
			w.addTrials(c, names)
			if method := r.methodOf(c, slices.Contains(overTime, c)); len(method) > 0 {
				w.Add(method)
			}
		}
	}
	return w.Page
}

// methodOf states the settings of one cell, where the methodology has those of all together.
func (r *run) methodOf(c *cell, overTime bool) doc.Facts {
	facts := describe.Cell(r.plan, c.Cell)
	if overTime {
		facts = append(facts, describe.Fact(overTimeTitle,
			doc.Line("Its window and its slowest requests").Linked(r.overTimePage, anchorOf(c)), "."))
	}
	return facts
}

func (w *writer) addTrials(c *cell, names []string) {
	attempts := slices.DeleteFunc(slices.Clone(c.Attempts), func(a *record.Attempt) bool {
		return !a.Valid && !record.IsSetAside(a)
	})
	columns := []column{
		textColumn("Attempt", attempts, func(a *record.Attempt) entry {
			if !a.Valid {
				return entry{
					main: doc.Line(a.ID, " ", doc.Styled(doc.Bad, "set aside")), notes: format.Map(a.Reasons,
						func(reason string) string { return format.Shorten(reason, longestMessage) }),
				}
			}
			return entry{main: doc.Line(a.ID), notes: a.Notes}
		}),
		numberColumn("Round", "", attempts, func(a *record.Attempt) entry { return plain(a.Repeat) }),
	}
	names = slices.Clone(names)
	if c.hasFailures() {
		names = append(names, c.builtin(metric.ErrorRate))
	}
	for _, k := range w.conditionsOf([]*cell{c}) {
		names = append(names, c.builtin(k.metric))
	}
	for _, name := range format.Distinct(names) {
		s := c.show(name)
		columns = append(columns, numberColumn(s.heading(), "", attempts, func(a *record.Attempt) entry {
			return valueEntry(s, a.Metrics[name])
		}))
	}
	w.addTable(columns)
}
