package history

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/reports/internal/compare"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// Summary lays the history out for a terminal, where the verdict comes last so that it stays in sight.
func (r *Result) Summary() *doc.Page {
	page := &doc.Page{Title: "History of " + format.Count(len(r.Runs), "run")}
	page.Add(doc.Lead{Text: r.Headline()})
	page.Add(r.Sections()...)
	banner := r.Banner()
	banner.Verdict, banner.Summary = "Verdict: "+r.Verdict+".", nil
	page.Add(banner)
	return page
}

// Banner gives the verdict, with all that limits it.
func (r *Result) Banner() doc.Banner {
	banner := map[string]doc.Banner{
		Worse:        {Style: doc.Bad, Verdict: "Worse than the baseline."},
		Inconclusive: {Style: doc.Warn, Verdict: "Inconclusive."},
		NoWorse:      {Style: doc.Good, Verdict: "No worse than the baseline."},
		NoHistory:    {Style: doc.Warn, Verdict: "No history yet."},
	}[r.Verdict]
	banner.Summary = r.Headline()
	banner.Items = format.Map(slices.Concat(r.Reasons, r.Notes), func(item string) doc.Text { return doc.Line(item) })
	return banner
}

// Headline is one sentence: what stands worse, by how much, since when, and what to do next.
func (r *Result) Headline() doc.Text {
	switch r.Verdict {
	case NoHistory:
		return doc.Line("No earlier run was measured as the latest was, so there is nothing to hold it against yet.")
	case Inconclusive:
		return doc.Line(
			"The latest run cannot be held against its baseline in full: put that right, and measure again.")
	case NoWorse:
		return doc.Line("None of ", format.Count(len(r.Figures), "figure"),
			" stands worse than its baseline, so there is nothing to do.")
	}
	worse := lo.Filter(r.Figures, func(f Figure, _ int) bool { return f.Worse })
	// A tail moves furthest, but a steadier figure tells better when.
	steady := lo.Reject(worse, func(f Figure, _ int) bool {
		_, isTail := metric.TailOf(f.Metric)
		return isTail
	})
	f := slices.MaxFunc(lo.CoalesceSliceOrEmpty(steady, worse),
		func(a, b Figure) int { return cmp.Compare(a.size(), b.size()) })
	text := doc.Line(compare.Subject(f.Metric, f.cell), " got worse, and stands ", f.moved(), " than at ",
		f.Baseline.text())
	if len(worse) > 1 {
		text = doc.Line(text, ", like ", format.Count(len(worse)-1, "other figure"))
	}
	causes := lo.Filter(f.changes, func(c Change, _ int) bool { return c.Worse })
	if len(causes) == 0 {
		return doc.Line(text, ": look at what has changed since.")
	}
	c := slices.MaxFunc(causes, func(a, b Change) int { return cmp.Compare(a.size(), b.size()) })
	if c.Kind == Creep {
		return doc.Line(text, ": it crept there, so look at what added up from ", c.text(), " to ", c.Until.text(), ".")
	}
	return doc.Line(text, ": look at what changed ", lo.Ternary(c.Kind == Step, "with ", "around "), c.text(), ".")
}

func (s Shift) size() float64 { return math.Abs(math.Log(lo.FromPtr(s.Ratio))) }

func (s Shift) moved() string { return format.Moved(s.Ratio, s.After-s.Before, s.Unit) }

func (r RunRef) text() doc.Text {
	if len(r.Labels) == 0 {
		return doc.Line(r.Name)
	}
	return doc.Line(r.Name, " (", format.Labels(r.Labels), ")")
}

func (r RunRef) cell() doc.Cell {
	return doc.Cell{Main: doc.Line(r.Name), Detail: format.Labels(r.Labels)}
}

func plain(parts ...any) doc.Cell { return doc.Cell{Main: doc.Line(parts...)} }

func columns(before, after string, others ...string) []doc.Column {
	return append([]doc.Column{
		{Cell: plain("Figure"), Pinned: true}, {Cell: plain(before), Numeric: true},
		{Cell: plain(after), Numeric: true, Follows: true}, {Cell: plain("Change")},
	}, format.Map(others, func(heading string) doc.Column { return doc.Column{Cell: plain(heading)} })...)
}

// row starts with the figure's name, both levels and the change, which is called worse or better if it is either.
func (r *Result) row(s Shift, worse, better bool, more ...doc.Cell) []doc.Cell {
	name, change := doc.Cell{Main: doc.Line(s.Metric), Detail: doc.Line(s.cell)}, plain(s.moved())
	if s.Unit != "" {
		name.Main = doc.Line(s.Metric, " (", s.Unit, ")")
	}
	if slices.ContainsFunc(r.series,
		func(other *series) bool { return other.last().run.Lock.Plan.Name != s.Pipeline }) {
		name.Detail = doc.Line(s.Pipeline, ", ", s.cell)
	}
	if worse {
		change.Detail = doc.Line(doc.Styled(doc.Bad, "worse"))
	} else if better {
		change.Detail = doc.Line(doc.Styled(doc.Good, "better"))
	}
	levels := format.Together(s.Before, s.After)
	return append([]doc.Cell{name, plain(levels[0]), plain(levels[1]), change}, more...)
}

// Sections lists the changes, and how each figure stands.
func (r *Result) Sections() (blocks []doc.Block) {
	if len(r.Changes) > 0 {
		table := doc.Table{Columns: columns("Before", "After", "Kind", "First run")}
		for _, c := range r.Changes {
			kind := plain(c.Kind)
			if c.Kind == Creep {
				kind.Detail = doc.Line("until ", c.Until.Name)
			}
			table.Rows = append(table.Rows, r.row(c.Shift, c.Worse, !c.Worse, kind, c.RunRef.cell()))
		}
		blocks = append(blocks, doc.Heading{Level: 2, Text: "Changes"}, table)
	}
	if len(r.Figures) > 0 {
		table := doc.Table{Columns: columns("Baseline", "Latest", "Since", "Runs")}
		for _, f := range r.Figures {
			table.Rows = append(table.Rows, r.row(f.Shift, f.Worse, f.Better, f.Baseline.cell(), plain(f.Runs)))
		}
		blocks = append(blocks, doc.Heading{Level: 2, Text: "Against the baseline"}, table,
			doc.Caption{
				Text: doc.Line("These are levels fitted to many runs, so they need not be any one run’s figure."),
			})
	}
	return blocks
}

// Place names one figure of one run.
type Place struct {
	Run, Metric string
	Cell        int
}

// Mark is what a plot shows of the history at a Place.
type Mark struct {
	Level  float64
	Change string // set where one starts
}

// Marks has the points of every series that changed.
func (r *Result) Marks() map[Place]Mark {
	marks := map[Place]Mark{}
	for _, s := range r.series {
		for i, p := range s.points {
			mark := Mark{Level: s.unscale(s.trend.at(i))}
			for _, c := range s.changes {
				if c.Name == p.run.Name && c.Ratio != nil {
					mark.Change = c.Kind + " " + format.Signed(*c.Ratio)
				} else if c.Name == p.run.Name {
					mark.Change = c.Kind
				}
			}
			if len(s.changes) > 0 {
				marks[Place{p.run.Name, p.Metric.Name, p.Cell}] = mark
			}
		}
	}
	return marks
}
