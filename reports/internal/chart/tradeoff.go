package chart

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/format"
)

// Tradeoff is what a line chart of one metric against another shows beside its series.
type Tradeoff struct {
	// Frontiers are the points that no rival betters on both axes, in order.
	Frontiers [][]Point
	// XLimit and YLimit are what the SLO allows, and Missed the points that do not meet it.
	XLimit, YLimit *float64
	Missed         []Point
}

func frontierStroke() draw.LineStyle { return stroke(faint{ink, 0.16}, 9) }

func limitStroke() draw.LineStyle {
	style := stroke(ink, 1.1)
	style.Dashes = []vg.Length{5, 3}
	return style
}

// withLimit makes room on an axis.
func withLimit(values []float64, limit *float64) []float64 {
	if limit == nil {
		return values
	}
	return append(values, *limit)
}

func (t Tradeoff) legend() (legend []key) {
	if len(t.Frontiers) > 0 {
		legend = append(legend, key{"Pareto frontier", dash(frontierStroke())})
	}
	for _, limit := range []*float64{t.XLimit, t.YLimit} {
		if limit != nil {
			legend = append(legend, key{"SLO: " + format.Tick(*limit) + " ms", dash(limitStroke())})
		}
	}
	if len(t.Missed) > 0 {
		legend = append(legend, key{"misses the SLO", cross})
	}
	return legend
}

func (t Tradeoff) drawBehind(c draw.Canvas, at func(x, y float64) vg.Point) {
	for _, frontier := range t.Frontiers {
		line := format.Map(frontier, func(p Point) vg.Point { return at(p.X, p.Y) })
		c.StrokeLines(frontierStroke(), line)
		for _, point := range line {
			c.DrawGlyphNoClip(draw.GlyphStyle{
				Color: frontierStroke().Color, Radius: 8, Shape: draw.CircleGlyph{},
			}, point)
		}
	}
	if t.XLimit != nil {
		x := at(*t.XLimit, 1).X
		c.StrokeLine2(limitStroke(), x, c.Min.Y, x, c.Max.Y)
	}
	if t.YLimit != nil {
		y := at(1, *t.YLimit).Y
		c.StrokeLine2(limitStroke(), c.Min.X, y, c.Max.X, y)
	}
}

func (t Tradeoff) drawOver(c draw.Canvas, at func(x, y float64) vg.Point) {
	for _, point := range t.Missed {
		cross(c, at(point.X, point.Y))
	}
}

func cross(c draw.Canvas, at vg.Point) {
	rising, falling := vg.Point{X: 6, Y: 6}, vg.Point{X: 6, Y: -6}
	c.StrokeLines(stroke(ink, 1.2), []vg.Point{at.Sub(rising), at.Add(rising)},
		[]vg.Point{at.Sub(falling), at.Add(falling)})
}
