package chart

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// Interval is a ratio with a narrow and a wide interval, and the band that it is held against.
type Interval struct {
	Label, Verdict string
	Tone           doc.Style // Good, Warn or Bad

	Value, Low, High, WideLow, WideHigh float64
	Floor, Roof                         float64
	OpenBelow, OpenAbove                bool // the band has no end on that side
}

const (
	verdictRoom = 90
	bandOpacity = 0.16
	// farthest is the factor beyond which the ends of an interval are cut off, so that the bands stay visible.
	farthest = 4
)

var tones = map[doc.Style]color.NRGBA{doc.Good: green, doc.Warn: orange, doc.Bad: vermilion}

// Intervals draws ratios, a row each, on a log scale. wide names the confidence of the wide intervals.
func Intervals(heading Heading, wide string, rows []Interval) doc.Picture {
	x, y := ratioScale(rows), scale{low: -float64(len(rows))}
	for i, row := range rows {
		y.ticks = append(y.ticks, plot.Tick{Value: -float64(i) - 0.5, Label: fit(labelStyle, row.Label, 400)})
	}
	p, grid := newPlot(false)
	height := vg.Length(len(rows))*barPitch + 42
	x.apply(&p.X, "new over old", fullWidth/2)
	y.nameRows(&p.Y)
	p.Add(grid, layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		within := func(ratio, y float64) vg.Point { return at(min(max(ratio, x.low), x.high), y) }
		c.StrokeLines(stroke(muted, 0.8), []vg.Point{at(1, y.low), at(1, 0)})
		for i, row := range rows {
			row.draw(c, within, y.ticks[i].Value)
		}
	}))
	legend := []key{
		{"tolerance band", patch(faint{blue, bandOpacity})},
		{"90% interval: reproduced if inside the band", dash(stroke(muted, 4))},
		{wide + " interval: differs if outside it", dash(stroke(muted, 1.2))},
	}
	if !slices.ContainsFunc(rows, func(row Interval) bool { return row.Floor < row.Roof }) {
		legend = []key{{"90% interval", dash(stroke(muted, 4))}, {wide + " interval", dash(stroke(muted, 1.2))}}
	}
	return sheet(heading, legend, fullWidth, height, func(c draw.Canvas) {
		p.Draw(draw.Crop(c, 0, -verdictRoom, 0, 0))
	})
}

func (row Interval) draw(c draw.Canvas, at func(x, y float64) vg.Point, y float64) {
	floor, roof := row.Floor, row.Roof
	if row.OpenBelow {
		floor = 0
	}
	if row.OpenAbove {
		roof = math.Inf(1)
	}
	box(c, faint{blue, bandOpacity}, at(floor, y-0.5), at(roof, y+0.5))
	tone := tones[row.Tone]
	c.StrokeLines(stroke(tone, 1.2), []vg.Point{at(row.WideLow, y), at(row.WideHigh, y)})
	c.StrokeLines(stroke(tone, 4), []vg.Point{at(row.Low, y), at(row.High, y)})
	c.DrawGlyphNoClip(draw.GlyphStyle{Color: ink, Radius: 3.2, Shape: draw.CircleGlyph{}}, at(row.Value, y))
	value, low, high := format.Ratio(row.Value, row.Low, row.High)
	tip(c, at(row.Value, y),
		Point{Category: row.Label, Label: value + "× (90% interval " + format.Interval(low, high) + ")"})
	c.FillText(aligned(labelStyle, text.XLeft), at(math.Inf(1), y).Add(vg.Point{X: 12, Y: 1}), row.Verdict)
}

func ratioScale(rows []Interval) scale {
	low, high := 1.0, 1.0
	for _, row := range rows {
		low = min(low, row.Floor, row.Value, max(row.WideLow, min(row.Value, 1)/farthest))
		high = max(high, row.Roof, row.Value, min(row.WideHigh, max(row.Value, 1)*farthest))
	}
	return ratiosBetween(low, high, 10)
}

// ratiosBetween is a log scale with about so many ticks.
func ratiosBetween(low, high, steps float64) scale {
	low, high = max(low, 1e-9), min(high, 1e9)
	pad := max(math.Pow(high/low, 0.06), 1.0001)
	s := scale{low: low / pad, high: high * pad, log: true}
	ticks := linear([]float64{s.low, s.high}, steps).ticks
	if span := math.Log2(high / low); span > 2 {
		ticks = nil
		step := math.Ceil(span / steps)
		for power := step * math.Floor(math.Log2(s.low)/step); power <= math.Log2(s.high); power += step {
			ticks = append(ticks, plot.Tick{Value: math.Exp2(power), Label: format.Tick(math.Exp2(power))})
		}
	}
	for _, tick := range ticks {
		if tick.Value >= s.low && tick.Value <= s.high {
			s.ticks = append(s.ticks, plot.Tick{Value: tick.Value, Label: tick.Label + "×"})
		}
	}
	return s
}
