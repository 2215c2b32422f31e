package page

import (
	"cmp"
	"fmt"
	"slices"

	"assay/internal/plan"
	"assay/reports/internal/chart"
	"assay/reports/internal/format"
)

// point turns a cell into what a chart draws. A cell with no sound value is absent, never zero.
func (p *plotter) point(c *cell) chart.Point {
	point := chart.Point{Label: p.whyAbsent(c), Failures: c.hasFailures()}
	if !p.xMetric {
		value := c.value(p.block.X)
		point.X, point.Category = p.place[value], cmp.Or(value, noValue)
		// Bars have no axis title to say what a bare 4 or true is.
		if _, named := c.Params[p.block.X].(string); p.block.Kind == plan.PlotBar && !named && value != "" {
			point.Category = c.name([]string{p.block.X})
		}
	}
	if point.Label != "" {
		return point
	}
	if p.xMetric {
		x, f := c.show(p.block.X), c.figures[p.block.X]
		point.X = x.scaled(*f.Median)
		if hasInterval(f) {
			point.XLow, point.XHigh = x.scaled(*f.Low), x.scaled(*f.High)
		}
	}
	switch f := c.figures[p.block.Y]; {
	case f.AtLeast != nil:
		point.Evidence, point.Y, point.Label = chart.Bounded, p.y.scaled(*f.AtLeast), p.y.atLeast(*f.AtLeast)
	case !hasInterval(f):
		point.Evidence, point.Y, point.Label = chart.Single, p.y.scaled(*f.Median), p.y.spell(*f.Median)[0]+" (n = 1)"
	default:
		point.Evidence, point.Label = chart.Repeated, p.y.spell(*f.Median, *f.Low, *f.High)[0]
		point.Y, point.Low, point.High = p.y.scaled(*f.Median), p.y.scaled(*f.Low), p.y.scaled(*f.High)
		for _, trial := range c.Trials {
			if value := trial.Metrics[p.block.Y].Number; value != nil &&
				len(p.cells) <= mostPointsDotted && !p.xMetric {
				point.Trials = append(point.Trials, p.y.scaled(*value))
			}
		}
	}
	if point.Failures {
		point.Label += ", " + format.Percent(c.errorRate()) + " failed"
	}
	if slices.ContainsFunc(append([]float64{point.X, point.Y, point.Low, point.High, point.XLow, point.XHigh},
		point.Trials...), func(v float64) bool { return !chart.Drawable(v) }) {
		point.Evidence, point.Label = chart.Absent, "too large to draw"
	}
	return point
}

// tipped is point, with the words for a reader who points at it. The keys name its cell.
func (p *plotter) tipped(keys []string) func(*cell) chart.Point {
	return func(c *cell) chart.Point {
		point := p.point(c)
		if point.Evidence == chart.Absent {
			return point
		}
		point.Tip = c.name(keys) + ": " + c.inWords(p.block.Y)
		if p.xMetric {
			point.Tip += "; " + c.inWords(p.block.X)
		}
		return point
	}
}

// inWords spells a figure that has a median or a bound, with its label and its evidence.
func (c *cell) inWords(name string) string {
	s, f := c.show(name), c.figures[name]
	switch {
	case f.AtLeast != nil:
		return s.inSentence() + " " + s.amount(s.atLeast(*f.AtLeast))
	case !hasInterval(f):
		return s.inSentence() + " " + s.amount(s.spell(*f.Median)[0]) + " (n = 1)"
	}
	numbers := s.spell(*f.Median, *f.Low, *f.High)
	return fmt.Sprintf("%s %s (%s %s, n = %d)", s.inSentence(), s.amount(numbers[0]), intervalNames[f.Interval],
		format.Interval(numbers[1], numbers[2]), f.N)
}

func (p *plotter) whyAbsent(c *cell) string {
	x, y := c.figures[p.block.X], c.figures[p.block.Y]
	switch {
	case c.whyEmpty() != "":
		return c.whyEmpty()
	case c.allFailed() && !countsFailures(p.block.Y):
		return "all failed"
	case y.Median == nil && y.AtLeast == nil, p.xMetric && x.Median == nil:
		return "no value"
	case p.xMetric && x.AtLeast != nil:
		return "only a lower bound"
	case c.show(p.block.Y).Unit != p.y.Unit:
		return "in another unit"
	}
	return ""
}
