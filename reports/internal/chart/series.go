package chart

import (
	"image/color"
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Evidence is how much stands behind a point.
type Evidence uint8

// The kinds of evidence.
const (
	Absent  Evidence = iota // there is no value, and nothing is drawn
	Single                  // one trial, so no interval
	Bounded                 // the value is only a lower bound
	Repeated
)

// Point is one cell's figure.
type Point struct {
	X        float64
	Category string // names X, unless X was measured
	Evidence Evidence

	Y, Low, High float64
	Trials       []float64
	Label        string // the value as a table spells it, or why there is none
	Tip          string // its value and its cell, if Category and Label do not tell them
	Failures     bool   // some of its requests failed

	// XLow and XHigh are the interval of a measured X, and Tag names the point beside its marker.
	XLow, XHigh float64
	Tag         string

	// Level is that of a trend through the series, if it has one. Change names one that starts at this point.
	Level  *float64
	Change string
}

// Series is a named set of points, in the order in which a line joins them.
type Series struct {
	Name   string
	Points []Point
}

// Data is what a line or bar chart shows. It has from one to MostSeries series, none empty.
type Data struct {
	Heading
	XLabel, YLabel string
	Series         []Series
	Ringed         string // what Failures means, if not that requests failed
	Tradeoff       Tradeoff
}

func (d Data) points() []Point {
	return lo.FlatMap(d.Series, func(series Series, _ int) []Point { return series.Points })
}

// extent lists the values that the point puts on its axis.
func (p Point) extent() []float64 {
	switch p.Evidence {
	case Absent:
		return nil
	case Repeated:
		return append([]float64{p.Y, p.Low, p.High}, p.Trials...)
	}
	return []float64{p.Y}
}

func (d Data) extent() []float64 {
	return lo.FlatMap(d.points(), func(point Point, _ int) []float64 { return point.extent() })
}

func (d Data) legend(swatch func(series int) func(draw.Canvas, vg.Point)) []key {
	var legend []key
	for i, series := range d.Series {
		if series.Name != "" {
			legend = append(legend, key{series.Name, swatch(i)})
		}
	}
	return legend
}

func (d Data) any(test func(Point) bool) bool { return slices.ContainsFunc(d.points(), test) }

// Each series has its own outline as well as its own colour: a circle, then regular polygons.
var outlines = [MostSeries]struct{ corners, turn, size float64 }{
	{16, 0, 3.8}, {4, 0.125, 4.9}, {3, 0.25, 5.2}, {4, 0, 4.9}, {3, 0.75, 5.2}, {5, 0.25, 4.5},
}

// Its line has its own dashes too.
var dashes = [MostSeries][]vg.Length{nil, {7, 3}, {2, 2.5}, {7, 2.5, 2, 2.5}, {12, 3}, {4, 4}}

func seriesStroke(series int) draw.LineStyle { return stroke(palette[series], 1.8, dashes[series]...) }

func marker(c draw.Canvas, series int, at vg.Point, fill color.Color) {
	outline := outlines[series]
	var corners []vg.Point
	for i := 0.0; i < outline.corners; i++ {
		sin, cos := math.Sincos(2 * math.Pi * (outline.turn + i/outline.corners))
		corners = append(corners, at.Add(vg.Point{X: vg.Length(outline.size * cos), Y: vg.Length(outline.size * sin)}))
	}
	c.FillPolygon(fill, corners)
	c.StrokeLines(stroke(palette[series], 1.2), append(corners, corners[0]))
}

func dot(c draw.Canvas, colour color.Color, at vg.Point) {
	c.DrawGlyphNoClip(draw.GlyphStyle{Color: colour, Radius: 1.8, Shape: draw.CircleGlyph{}}, at)
}

// whisker joins the ends of an interval, with caps that reach out to either side by reach.
func whisker(c draw.Canvas, colour color.Color, low, high, reach vg.Point) {
	c.StrokeLines(stroke(colour, 1.1),
		[]vg.Point{low, high}, []vg.Point{low.Sub(reach), low.Add(reach)}, []vg.Point{high.Sub(reach), high.Add(reach)})
}
