package chart

import (
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
)

// Ratios draws each point's Y and interval on a log scale, in rows grouped as Bar groups them.
// A marker is hollow if its interval includes 1.
func Ratios(data Data) doc.Picture {
	rows, categories := data.bars()
	low, high := 1.0, 1.0
	for _, row := range rows {
		if row.Evidence != Absent {
			low, high = min(low, row.Y, max(row.Low, min(row.Y, 1)/farthest)), max(high, row.Y,
				min(row.High, max(row.Y, 1)*farthest))
		}
	}
	x, depth := ratiosBetween(low, high, 4), rows[len(rows)-1].y-0.5-groupGap
	p, grid := newPlot(false)
	x.apply(&p.X, data.YLabel, halfWidth-220)
	scale{low: depth, ticks: categories}.nameRows(&p.Y)
	p.Add(grid, layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		within := func(ratio, y float64) vg.Point { return at(min(max(ratio, x.low), x.high), y) }
		c.StrokeLines(stroke(ink, 1), []vg.Point{at(1, depth), at(1, 0)})
		for _, row := range rows {
			style := quietStyle
			if row.Evidence != Absent {
				fill := palette[row.series]
				style = labelStyle
				if row.holdsOne() {
					fill = paper
				}
				c.StrokeLines(stroke(palette[row.series], 2),
					[]vg.Point{within(row.Low, row.y), within(row.High, row.y)})
				marker(c, row.series, within(row.Y, row.y), fill)
				tip(c, within(row.Y, row.y), row.Point)
				if row.Failures {
					ring(c, within(row.Y, row.y))
				}
			}
			c.FillText(aligned(style, text.XLeft), at(x.high, row.y).Add(vg.Point{X: 10, Y: 1}), row.Label)
		}
	}))
	legend := data.lineLegend()
	if data.any(Point.holdsOne) {
		legend = append(legend, key{"hollow: undecided", func(c draw.Canvas, at vg.Point) { marker(c, 0, at, paper) }})
	}
	room := data.labelRoom()
	return sheet(data.Heading, legend, halfWidth, vg.Length(-depth)*barPitch+42, func(c draw.Canvas) {
		p.Draw(draw.Crop(c, 0, -room, 0, 0))
	})
}

func (p Point) holdsOne() bool { return p.Evidence != Absent && p.Low <= 1 && 1 <= p.High }
