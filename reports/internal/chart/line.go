package chart

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const (
	lineChartHeight = 260
	mostMarkers     = 40 // in a series; more would run together
)

// Line draws each series as a line through its medians. The line stops at a point that has no interval.
func Line(data Data) doc.Picture {
	p, grid := newPlot(true)
	data.xScale().apply(&p.X, data.XLabel, halfWidth-80)
	values := withLimit(data.extent(), data.Tradeoff.YLimit)
	for _, point := range data.points() {
		if point.Evidence == Bounded {
			values = append(values, point.Y*1.06) // room for its arrow
		}
		if point.Change != "" {
			values = append(values, slices.Max(data.extent())*1.2) // room for its name
		}
	}
	measured(values).apply(&p.Y, data.YLabel, lineChartHeight-30)
	legend, apart := data.lineLegend(), vg.Length(0)
	if data.overlaps(p.Y.Norm) {
		legend, apart = append(legend,
			key{"series are shifted sideways, since they overlap", func(draw.Canvas, vg.Point) {}}), 7
	}
	p.Add(grid, layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		data.Tradeoff.drawBehind(c, at)
		for i, series := range data.Series {
			shift := vg.Point{X: apart * (vg.Length(i) - vg.Length(len(data.Series)-1)/2)}
			drawSeries(c, i, series.Points, func(x, y float64) vg.Point { return at(x, y).Add(shift) })
		}
		data.Tradeoff.drawOver(c, at)
		drawTrends(c, data.Series, at)
		drawTags(c, data.points(), at)
	}))
	return sheet(data.Heading, legend, halfWidth, lineChartHeight, withLabels(p))
}

// overlaps reports whether one series would hide a marker of another, at a value of a sweep.
// share gives a value's place on the y axis, from 0 to 1.
func (d Data) overlaps(share func(float64) float64) bool {
	const markerShare = 5.0 / lineChartHeight
	taken := map[float64][]float64{} // by x
	for _, series := range d.Series {
		for _, point := range series.Points {
			if point.Evidence == Absent || point.Category == "" || point.Level != nil ||
				len(series.Points) > mostMarkers {
				continue
			}
			y := share(point.Y)
			if slices.ContainsFunc(taken[point.X],
				func(other float64) bool { return math.Abs(other-y) < markerShare }) {
				return len(d.Series) > 1
			}
			taken[point.X] = append(taken[point.X], y)
		}
	}
	return false
}

func (d Data) xScale() scale {
	var ticks []plot.Tick
	var values []float64
	for _, point := range d.points() {
		if point.Category != "" {
			ticks = append(ticks, plot.Tick{Value: point.X, Label: fit(quietStyle, point.Category, 110)})
		} else if point.Evidence != Absent {
			values = append(values, point.X, cmp.Or(point.XLow, point.X), cmp.Or(point.XHigh, point.X))
		}
	}
	if len(ticks) == 0 {
		values = withLimit(values, d.Tradeoff.XLimit)
		if slices.ContainsFunc(d.Series, Series.reachesZero) {
			return fromZero(values, 6)
		}
		return measured(values)
	}
	slices.SortStableFunc(ticks, func(a, b plot.Tick) int { return cmp.Compare(a.Value, b.Value) })
	ticks = slices.CompactFunc(ticks, func(a, b plot.Tick) bool { return a.Value == b.Value })
	s := swept(ticks, halfWidth-90)
	named := slices.ContainsFunc(ticks, func(tick plot.Tick) bool {
		return tick.Label != strconv.FormatFloat(tick.Value, 'f', -1, 64)
	})
	if len(s.ticks) < len(ticks) && !s.log && !named { // round numbers read better than those that happen to fit
		return linear([]float64{ticks[0].Value, ticks[len(ticks)-1].Value}, 8)
	}
	return s
}

// reachesZero reports whether an interval of X is drawn from zero, for which a log axis has no place.
func (s Series) reachesZero() bool {
	return len(s.Points) <= mostMarkers && slices.ContainsFunc(s.Points, func(p Point) bool {
		return p.Evidence == Repeated && p.XLow == 0 && p.XHigh > 0
	})
}

func (d Data) lineLegend() []key {
	legend := d.legend(func(i int) func(draw.Canvas, vg.Point) {
		return func(c draw.Canvas, at vg.Point) {
			dash(seriesStroke(i))(c, at)
			marker(c, i, at, palette[i])
		}
	})
	if d.any(func(p Point) bool { return p.Evidence == Single }) {
		legend = append(legend, key{"hollow: n = 1", func(c draw.Canvas, at vg.Point) { marker(c, 0, at, paper) }})
	}
	if d.any(func(p Point) bool { return p.Level != nil }) {
		legend = append(legend, key{"fitted level", dash(levelStroke())})
	}
	if d.any(func(p Point) bool { return p.Evidence == Bounded }) {
		legend = append(legend, boundKey)
	}
	if d.any(func(p Point) bool { return p.Evidence != Absent && p.Failures }) {
		legend = append(legend, key{cmp.Or(d.Ringed, "some requests failed"), ring})
	}
	return append(legend, d.Tradeoff.legend()...)
}

func drawSeries(c draw.Canvas, series int, points []Point, at func(x, y float64) vg.Point) {
	colour := palette[series]
	for i, point := range points[1:] {
		if before := points[i]; before.Evidence == Repeated && point.Evidence == Repeated {
			c.StrokeLines(seriesStroke(series), []vg.Point{at(before.X, before.Y), at(point.X, point.Y)})
		}
	}
	for _, point := range points {
		switch point.Evidence {
		case Absent:
			continue
		case Single:
			marker(c, series, at(point.X, point.Y), paper)
		case Bounded:
			arrow(c, colour, at(point.X, point.Y))
		case Repeated:
			for _, trial := range point.Trials {
				dot(c, faint{colour, 0.45}, at(point.X, trial).Add(vg.Point{X: 8}))
			}
			if low, high := at(point.X, point.Low), at(point.X, point.High); len(points) > mostMarkers {
				whisker(c, faint{colour, 0.45}, low, high, vg.Point{X: 1})
			} else {
				whisker(c, colour, low, high, vg.Point{X: 4})
				if point.XLow < point.XHigh {
					whisker(c, colour, at(point.XLow, point.Y), at(point.XHigh, point.Y), vg.Point{Y: 4})
				}
				marker(c, series, at(point.X, point.Y), colour)
			}
		}
		tip(c, at(point.X, point.Y), point)
		if point.Failures {
			ring(c, at(point.X, point.Y))
		}
	}
}

// drawTags puts each tag at the first corner of its point where it covers no other point or tag, or else leaves it out.
func drawTags(c draw.Canvas, points []Point, at func(x, y float64) vg.Point) {
	points = slices.DeleteFunc(points, func(p Point) bool { return p.Evidence == Absent || p.Tag == "" })
	if len(points) > mostMarkers {
		return
	}
	around := func(centre, reach vg.Point) vg.Rectangle {
		return vg.Rectangle{Min: centre.Sub(reach), Max: centre.Add(reach)}
	}
	taken := format.Map(points, func(point Point) vg.Rectangle {
		return around(at(point.X, point.Y), vg.Point{X: 4, Y: 4})
	})
	style := aligned(labelStyle, text.XCenter)
	for _, point := range points {
		tag := fit(style, point.Tag, 90)
		reach := vg.Point{X: style.Width(tag) / 2, Y: 6}
		for _, side := range []vg.Point{{X: -1, Y: 1}, {X: 1, Y: -1}, {X: 1, Y: 1}, {X: -1, Y: -1}} {
			centre := at(point.X, point.Y).Add(vg.Point{X: side.X * (reach.X + 7), Y: side.Y * (reach.Y + 5)})
			room := around(centre, reach)
			if c.Contains(room.Min) && c.Contains(room.Max) && !slices.ContainsFunc(taken, func(r vg.Rectangle) bool {
				return r.Min.X < room.Max.X && room.Min.X < r.Max.X && r.Min.Y < room.Max.Y && room.Min.Y < r.Max.Y
			}) {
				c.FillText(style, centre, tag)
				taken = append(taken, room)
				break
			}
		}
	}
}

func arrow(c draw.Canvas, colour color.Color, foot vg.Point) {
	from := func(x, y vg.Length) vg.Point { return foot.Add(vg.Point{X: x, Y: y}) }
	c.StrokeLines(stroke(colour, 1.6),
		[]vg.Point{from(-5, 0), from(5, 0)}, []vg.Point{foot, from(0, 12)},
		[]vg.Point{from(-4, 8), from(0, 12), from(4, 8)})
}

func ring(c draw.Canvas, at vg.Point) {
	c.DrawGlyphNoClip(draw.GlyphStyle{Color: ink, Radius: 7.5, Shape: draw.RingGlyph{}}, at)
}
