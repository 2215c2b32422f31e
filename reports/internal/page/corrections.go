package page

import (
	"maps"
	"slices"

	"assay/internal/record"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const correctionsHeading = "By today’s definitions"

// markCorrected puts a note on each figure of an older run that today's definitions give otherwise.
func (r *run) markCorrected() {
	const note = "Today’s definitions give another value, which is under “" + correctionsHeading + "”."
	owned := map[*cell]bool{}
	for _, correction := range r.Corrections {
		c := r.cells[correction.Cell]
		if !owned[c] {
			c.figures, owned[c] = maps.Clone(c.figures), true
		}
		figure := c.figures[correction.Metric]
		figure.Caveats = append(slices.Clip(figure.Caveats), note)
		c.figures[correction.Metric] = figure
	}
}

// addCorrectionBanner warns, above the figures, that some are out of date.
func (w *writer) addCorrectionBanner() {
	summary := doc.Line("This page keeps the stored figures, by which the gates were judged. ")
	switch {
	case w.Uncorrected != nil:
		summary = doc.Line(summary, "Today’s cannot be given: ", sentence(w.Uncorrected.Error()))
	case len(w.Corrections) > 0:
		summary = doc.Line(summary, "Those that would now be otherwise are marked, and ", doc.Code("assay verify"),
			" lists them all.")
	default:
		return
	}
	w.Add(doc.Banner{Style: doc.Warn, Verdict: "Definitions have been corrected since this run.", Summary: summary})
}

// addCorrections sets today's values beside the stored ones, for the metrics that the page has shown.
func (w *writer) addCorrections() {
	rows := slices.DeleteFunc(slices.Clone(w.Corrections), func(c record.Correction) bool {
		isDialect := w.dialectsOf == w.cells[c.Cell] && slices.Contains(dialectsShown(), c.Metric)
		return !isDialect && !slices.ContainsFunc(w.defined, func(s shown) bool { return s.Name == c.Metric })
	})
	if len(rows) == 0 {
		return
	}
	median := func(heading string, of func(record.Correction) record.Figure) column {
		return numberColumn(heading, "median", rows, func(c record.Correction) entry {
			f := of(c)
			return valueEntry(w.cells[c.Cell].show(c.Metric),
				record.Value{Number: f.Median, AtLeast: f.AtLeast, Missing: f.Missing})
		})
	}
	cells := format.Map(rows, func(c record.Correction) *cell { return w.cells[c.Cell] })
	w.Add(doc.Heading{Level: 2, Text: correctionsHeading},
		doc.Caption{Text: doc.Line("Both values come from the run’s own rows.")})
	w.addTable(append(keyColumns(w.runKeys(format.Distinct(cells)), cells),
		textColumn("Metric", rows, func(c record.Correction) entry {
			return plain(w.cells[c.Cell].show(c.Metric).withUnit(c.Metric))
		}),
		median("As stored", func(c record.Correction) record.Figure { return c.Stored }),
		median("Today", func(c record.Correction) record.Figure { return c.Today }),
	))
}
