package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
)

// nines gives each tenfold step into the tail the same room.
func nines(quantile float64) float64 { return -math.Log10(1 - quantile) }

var percentileTicks = []plot.Tick{
	{Value: 0, Label: "min"}, {Value: 0.5, Label: "p50"}, {Value: 0.9, Label: "p90"}, {Value: 0.95, Label: "p95"},
	{Value: 0.99, Label: "p99"},
	{Value: 0.999, Label: "p99.9"}, {Value: 0.9999, Label: "p99.99"}, {Value: 0.99999, Label: "p99.999"},
}

// Tails draws each series as a curve in a band from Low to High. A point's X is a quantile below 1.
func Tails(data Data) doc.Picture {
	reach := 0.9
	for _, point := range data.points() {
		reach = max(reach, point.X)
	}
	x := scale{high: nines(reach) * 1.04}
	for _, tick := range percentileTicks {
		if tick.Value <= reach {
			x.ticks = append(x.ticks, plot.Tick{Value: nines(tick.Value), Label: tick.Label})
		}
	}
	p, grid := newPlot(true)
	grid.Vertical = grid.Horizontal
	x.apply(&p.X, data.XLabel, halfWidth-80)
	measured(data.extent()).apply(&p.Y, data.YLabel, lineChartHeight-30)
	p.Add(grid, layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		for i, series := range data.Series {
			var curve, band []vg.Point
			for _, point := range series.Points {
				curve = append(curve, at(nines(point.X), point.Y))
				if point.Evidence == Repeated {
					band = append(slices.Insert(band, 0, at(nines(point.X), point.Low)), at(nines(point.X), point.High))
				}
			}
			c.FillPolygon(faint{palette[i], bandOpacity}, band)
			c.StrokeLines(seriesStroke(i), curve)
			for j, point := range series.Points {
				tip(c, curve[j], point)
			}
			end, fill := series.Points[len(curve)-1], palette[i]
			if end.Evidence == Single {
				fill = paper
			}
			marker(c, i, curve[len(curve)-1], fill)
			if end.Failures {
				ring(c, curve[len(curve)-1])
			}
		}
	}))
	return sheet(data.Heading, data.lineLegend(), halfWidth, lineChartHeight, withLabels(p))
}
