package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
	"assay/reports/internal/prose"
)

// applying gives a report without the texts that the figures do not bear out.
func (r *run) applying(report plan.Report) plan.Report {
	report.Texts = slices.DeleteFunc(slices.Clone(report.Texts), func(text plan.Prose) bool { return !r.applies(text) })
	return report
}

// applies reports whether the figures bear a text out. With no cell to ask, or a null figure, they do not.
func (r *run) applies(text plan.Prose) bool {
	if text.Where == nil {
		return true
	}
	where, cells := filterOf(text.Where), r.picked(text.Measures, text.Cells)
	return len(cells) > 0 && !slices.ContainsFunc(cells, func(c *cell) bool { return where.whyNot(c) != "" })
}

// prose sets an author's text, with the run's figures where it quotes them.
func (w *writer) prose(text *plan.Prose) []doc.Block {
	blocks := prose.Blocks(format.Shorten(text.Body, plan.MaxProseBytes), func(mark rune) doc.Text {
		quote := text.Quoted(mark)
		if quote == nil {
			return nil
		}
		if quote.Choice != "" {
			return w.quoteWinner(quote)
		}
		of, over := w.cellWith(quote.Cell), w.cellWith(quote.Baseline)
		switch {
		case quote.Kind == plan.QuoteFigure && of == nil:
			return gap("no value", leftOut)
		case quote.Kind == plan.QuoteFigure:
			return w.quoteFigure(of, quote.Metric, quote.Short)
		case of == nil || over == nil:
			return noRatio(quote.Kind, leftOut)
		}
		return w.quoteRatio(quote.Kind, comparison{of, over}, quote.Metric, quote.Short)
	})
	for i, block := range blocks {
		if paragraph, ok := block.(doc.Paragraph); ok {
			blocks[i] = doc.Paragraph{Text: markedOnce(paragraph.Text)}
		}
	}
	return blocks
}

// markedOnce moves the footnotes that several figures of a paragraph share to its end.
// The others stay beside their figures.
func markedOnce(text doc.Text) doc.Text {
	uses := map[int]int{}
	for _, span := range text {
		uses[span.Note]++
	}
	maps.DeleteFunc(uses, func(note, count int) bool { return note == 0 || count < 2 })
	text = slices.DeleteFunc(text, func(span doc.Span) bool { return uses[span.Note] > 0 })
	return append(text, format.Map(slices.Sorted(maps.Keys(uses)), func(note int) doc.Span {
		return doc.Span{Note: note}
	})...)
}

const leftOut = "the run left that measure out"

func (r *run) cellWith(keys plan.Selector) *cell {
	if found := r.plan.CellWith(keys); found != nil {
		return r.cells[found.ID]
	}
	return nil
}

// gap stands where a sentence wanted a number.
func gap(what, why string) doc.Text {
	return doc.Line(doc.Styled(doc.Bad, "["+what+": "+because(why)+"]"))
}

func because(why string) string { return strings.TrimSuffix(cmp.Or(why, "it was not measured"), ".") }

func noRatio(kind, why string) doc.Text {
	if kind == plan.QuoteCompared {
		return doc.Line(doc.Styled(doc.Warn, "not shown to be higher or lower"), " (", because(why), ") than")
	}
	return gap("no ratio", why)
}

// quoteFigure spells a figure for a sentence, as in "489 req/s (95% CI 479–502)".
// Even a short one says if it has n = 1.
func (w *writer) quoteFigure(c *cell, name string, short bool) doc.Text {
	f, s := c.figures[name], c.show(name)
	notes := w.conditionsOfQuote(name, c)
	var value, aside string
	switch {
	case c.whyEmpty() != "":
		return gap("no value", c.whyEmpty())
	case c.allFailed() && !countsFailures(name):
		return gap("no value", "every request failed")
	case f.AtLeast != nil:
		value, notes = s.atLeast(*f.AtLeast), append(notes, censoredNote)
	case f.Median == nil:
		return gap("no value", f.Missing)
	case !hasInterval(f):
		value, aside = s.spell(*f.Median)[0], " (n = 1)"
	default:
		numbers := s.spell(*f.Median, *f.Low, *f.High)
		value, aside = numbers[0], " ("+intervalNames[f.Interval]+" "+format.Interval(numbers[1], numbers[2])+")"
		if short {
			aside = ""
		} else if allEqual(f) {
			aside = " (in all " + format.Count(f.N, "trial") + ")"
		}
	}
	w.defined = append(w.defined, s)
	return doc.Line(w.cite(doc.Line(doc.Styled(doc.Strong, s.amount(value))), name, c), aside, w.notes.marks(notes))
}

// quoteRatio spells a ratio or, for plan.QuoteCompared, the words that it bears out.
func (w *writer) quoteRatio(kind string, k comparison, name string, short bool) doc.Text {
	ratio := w.Ratio(k.of.ID, k.over.ID, name)
	if ratio.Value == nil || ratio.Low == nil || ratio.High == nil {
		return noRatio(kind, ratio.Missing)
	}
	w.hasRatios = true
	value, low, high := format.Ratio(*ratio.Value, *ratio.Low, *ratio.High)
	said, aside, link := value+"×", "95% CI "+format.Interval(low, high), ""
	idle := w.idleDifference(k.of, k.over)
	switch undecided := format.Undecided(*ratio.Low, *ratio.High); {
	case idle != nil && kind == plan.QuoteCompared:
		said, aside, link, short = "not really different", said+", "+aside+": "+doesNothing(idle), " than", false
	case kind == plan.QuoteRatio && undecided != "" && short:
		aside, short = undecided, false
	case kind == plan.QuoteRatio && undecided != "":
		aside += ": " + undecided
	case kind == plan.QuoteRatio:
	case undecided == format.TooFewTrials && short:
		said, aside, link, short = "possibly different", undecided, " than", false
	case undecided == format.TooFewTrials:
		said, aside, link = "possibly different", said+", "+aside+": "+undecided, " than"
	case undecided != "":
		said, aside, link = "not measurably different", said+", "+aside, " than"
	case *ratio.Value >= 2:
		said, link = said+" as high", " as"
	case *ratio.Value > 1:
		said, link = format.Percent(*ratio.Value-1)+" higher", " than"
		aside = "95% CI " + format.Interval(format.Percent(*ratio.Low-1), format.Percent(*ratio.High-1))
	default:
		said, link = format.Percent(1-*ratio.Value)+" lower", " than"
		aside = "95% CI " + format.Interval(format.Percent(1-*ratio.High), format.Percent(1-*ratio.Low))
	}
	aside = " (" + aside + ")"
	if short {
		aside = ""
	}
	notes := slices.Concat(ratio.Caveats, k.of.ratioDoubts(name, []string{name}),
		w.conditionsOfQuote(name, k.of, k.over))
	return doc.Line(w.cite(doc.Line(doc.Styled(doc.Strong, said)), name, k.of, k.over), aside,
		w.notes.marks(notes), link)
}

// conditionsOfQuote says in notes what a table's row would show beside the figure.
func (r *run) conditionsOfQuote(name string, cells ...*cell) (notes []string) {
	// What all cells share, the top of the page has said.
	if slices.ContainsFunc(r.cells,
		func(c *cell) bool { return c.backend != r.cells[0].backend || c.synthetic != r.cells[0].synthetic }) {
		notes = append(notes, "Measured with: "+r.hardware(cells))
	}
	for _, c := range cells {
		notes = append(notes, c.doubts(name, []string{name})...)
		if c.hasFailures() && !countsFailures(name) {
			notes = append(notes, format.Percent(c.errorRate())+" of the requests of "+c.name(r.runKeys([]*cell{c}))+
				" failed, and a server that refuses work can look faster")
		}
		if reported := reportedBy([]*cell{c}, name); reported != "" {
			notes = append(notes, "Only "+reported)
		}
	}
	return notes
}
