package chart

import (
	"cmp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
)

const (
	barPitch = 22
	groupGap = 0.45 // of a pitch
)

// bar is a point with its place, in pitches from the top.
type bar struct {
	Point
	series int
	y      float64
}

// Bar draws bars from zero, grouped by category. They lie on their side, so that any number of
// them, and labels of any length, stay readable.
func Bar(data Data) doc.Picture {
	bars, categories := data.bars()
	depth := bars[len(bars)-1].y - 0.5 - groupGap
	labelRoom := data.labelRoom()

	p, grid := newPlot(false)
	fromZero(data.extent(), 5).apply(&p.X, data.YLabel, halfWidth-200)
	height := vg.Length(-depth)*barPitch + 42
	scale{low: depth, high: 0, ticks: categories}.nameRows(&p.Y)
	p.Add(grid, layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		for _, b := range bars {
			b.draw(c, at)
		}
	}))
	legend := data.legend(func(i int) func(draw.Canvas, vg.Point) { return patch(faint{palette[i], barOpacity}) })
	return sheet(data.Heading, legend, halfWidth, height, func(c draw.Canvas) {
		p.Draw(draw.Crop(c, 0, -labelRoom, 0, 0))
	})
}

// labelRoom is the width of the longest of the points' labels.
func (d Data) labelRoom() (room vg.Length) {
	for _, point := range d.points() {
		room = max(room, labelStyle.Width(point.Label)+8)
	}
	return room
}

func (d Data) bars() (bars []bar, categories []plot.Tick) {
	for i, series := range d.Series {
		for _, point := range series.Points {
			bars = append(bars, bar{Point: point, series: i})
		}
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(a.X, b.X) })
	y, first := 0.5, 0
	for i := range bars {
		if i == 0 || bars[i].X != bars[i-1].X {
			y, first = y-groupGap, i
			categories = append(categories, plot.Tick{Label: fit(labelStyle, bars[i].Category, 170)})
		}
		y--
		bars[i].y = y
		categories[len(categories)-1].Value = (bars[first].y + y) / 2
	}
	return bars, categories
}

const barOpacity = 0.8

func (b bar) draw(c draw.Canvas, at func(x, y float64) vg.Point) {
	from, to := at(0, b.y-0.42), at(b.Y, b.y+0.42)
	style := labelStyle
	switch b.Evidence {
	case Absent:
		style = quietStyle
	case Single, Bounded:
		box(c, faint{palette[b.series], 0.15}, from, to)
		c.StrokeLines(stroke(palette[b.series], 1), []vg.Point{from, {X: to.X, Y: from.Y}, to, {X: from.X, Y: to.Y}})
	case Repeated:
		box(c, faint{palette[b.series], barOpacity}, from, to)
		for _, trial := range b.Trials {
			dot(c, faint{ink, 0.5}, at(trial, b.y-0.22))
		}
		whisker(c, ink, at(b.Low, b.y+0.12), at(b.High, b.y+0.12), vg.Point{Y: 3})
	}
	tip(c, at(b.Y, b.y), b.Point)
	end := at(slices.Max(append(b.extent(), 0)), b.y)
	c.FillText(aligned(style, text.XLeft), end.Add(vg.Point{X: 7, Y: 1}), b.Label)
}
