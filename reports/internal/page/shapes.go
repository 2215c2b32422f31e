package page

import (
	"slices"
	"strings"

	"assay/reports/internal/chart"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const mostStacks = 24

// stacked draws a bar for each cell, of its metrics' medians end to end.
func (p *plotter) stacked() doc.Figures {
	names := p.block.Metrics[:min(len(p.block.Metrics), chart.MostSeries)]
	if !slices.ContainsFunc(names, func(name string) bool { return anyValue(p.cells, name) }) {
		return nil
	}
	parts := format.Map(names, func(name string) shown { return showAmong(p.cells, name) })
	labels := format.Map(parts, func(s shown) string { return s.label })
	p.defined = append(p.defined, parts...)
	cells := slices.Clone(p.cells)
	values := format.Distinct(format.Map(cells, func(c *cell) string { return c.value(p.block.X) }))
	slices.SortStableFunc(cells, func(a, b *cell) int {
		return slices.Index(values, a.value(p.block.X)) - slices.Index(values, b.value(p.block.X))
	})
	nameOf, among := namer(cells, format.Distinct(append([]string{p.block.X}, varyingKeys(cells)...))), p.shownSoFar()
	return inParts(p, strings.Join(labels, " + "), slices.Collect(slices.Chunk(cells, mostStacks)),
		func(title string, cells []*cell) (doc.Picture, doc.Text) {
			var notes []string
			stacks := format.Map(cells, func(c *cell) chart.Stack {
				stack := p.stack(c, parts)
				for _, name := range names[:len(stack.Parts)] {
					notes = append(notes, c.doubts(name, among)...)
				}
				stack.Category = nameOf(c)
				return stack
			})
			reading := "Each part is a median"
			if interval := howToRead(cells, names[0]); interval != "" {
				reading = interval + " of each part, about its end"
			}
			return chart.Stacked(p.heading(title, cells, reading), parts[0].withUnit("Sum of the medians"), labels,
				stacks), p.captionOf(nil, notes)
		})
}

// stack has all of its parts or none: without one, the bar would look short.
func (p *plotter) stack(c *cell, parts []shown) (stack chart.Stack) {
	sum := 0.0
	for _, s := range parts {
		one := *p
		one.block.Y, one.y, one.xMetric = s.Name, s, false
		switch point := one.point(c); {
		case c.whyEmpty() != "", c.allFailed():
			return chart.Stack{Label: point.Label}
		case point.Evidence == chart.Absent, point.Evidence == chart.Bounded:
			return chart.Stack{Label: "no value for " + format.Shorten(s.label, 20)}
		case point.Y < 0:
			return chart.Stack{Label: format.Shorten(s.label, 20) + " is negative"}
		default:
			point.Label, point.Trials = s.spell(*c.figures[s.Name].Median)[0], nil
			stack.Parts, sum = append(stack.Parts, point), sum+point.Y
		}
	}
	stack.Label = format.Number(sum)
	if len(c.Trials) == 1 {
		stack.Label += " (n = 1)"
	}
	if c.hasFailures() {
		stack.Label += ", " + format.Percent(c.errorRate()) + " failed"
	}
	return stack
}

// ratios draws each cell's ratios to its baseline.
func (p *plotter) ratios() doc.Figures {
	names, pairs := p.block.Metrics[:min(len(p.block.Metrics), chart.MostSeries)], p.comparisons(p.cells,
		p.block.Baseline)
	if len(names) == 0 || len(pairs) == 0 {
		return nil
	}
	p.hasRatios = true
	baseline, nameOf := describe.Selector(p.block.Baseline), namer(p.cells, namingKeys(p.cells))
	return inParts(p, "Relative to "+baseline, slices.Collect(slices.Chunk(pairs, mostBars/len(names))),
		func(title string, pairs []comparison) (doc.Picture, doc.Text) {
			data := chart.Data{YLabel: "Ratio to " + baseline}
			var notes []string
			var cells []*cell
			for _, name := range names {
				s := showAmong(p.cells, name)
				series := chart.Series{Name: s.label}
				p.defined = append(p.defined, s)
				if s.Better != "" {
					series.Name += ", " + s.Better + " is better"
				}
				for i, k := range pairs {
					point, doubts := p.ratioPoint(k, name, names)
					point.X, point.Category = float64(i), nameOf(k.of)
					series.Points, notes, cells = append(series.Points, point), append(notes, doubts...), append(cells,
						k.of, k.over)
				}
				data.Series = append(data.Series, series)
			}
			data.Heading = p.heading(title, format.Distinct(cells), "Ratio of geometric means, and 95% CI")
			return chart.Ratios(data), p.captionOf(nil, notes)
		})
}

func (p *plotter) ratioPoint(k comparison, name string, among []string) (point chart.Point, notes []string) {
	if k.over == nil {
		return chart.Point{Label: "no baseline"}, nil
	}
	ratio := p.Ratio(k.of.ID, k.over.ID, name)
	if ratio.Value == nil || ratio.Low == nil || ratio.High == nil {
		return chart.Point{Label: "not compared"}, notCompared(ratio.Missing).notes
	}
	value, low, high := format.Ratio(*ratio.Value, *ratio.Low, *ratio.High)
	return chart.Point{
		Evidence: chart.Repeated, Y: *ratio.Value, Low: *ratio.Low, High: *ratio.High,
		Label: value + "× (" + format.Interval(low, high) + ")", Failures: k.of.hasFailures() || k.over.hasFailures(),
	}, slices.Concat(ratio.Caveats, k.of.ratioDoubts(name, among), k.of.doubts(name, among), k.over.doubts(name, among))
}
