package chart

import (
	"slices"

	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func levelStroke() draw.LineStyle { return stroke(ink, 1.1) }

// drawTrends draws each series' fitted level, and a rule where a change starts. A change's name goes at the top of its
// rule, on the first of a few lines where it covers no other.
func drawTrends(c draw.Canvas, all []Series, at func(x, y float64) vg.Point) {
	const lines, lineHeight = 3, 13
	var taken [lines][][2]vg.Length
	for series, s := range all {
		points := slices.DeleteFunc(slices.Clone(s.Points), func(p Point) bool { return p.Level == nil })
		for i := 1; i < len(points); i++ {
			from, to := at(points[i-1].X, *points[i-1].Level), at(points[i].X, *points[i].Level)
			c.StrokeLines(levelStroke(), []vg.Point{from, to})
			if points[i].Change == "" {
				continue
			}
			x, rule := (from.X+to.X)/2, stroke(palette[series], 1)
			rule.Dashes = []vg.Length{3, 3}
			c.StrokeLine2(rule, x, c.Min.Y, x, c.Max.Y)
			width := labelStyle.Width(points[i].Change) + 8
			if x+width > c.Max.X {
				x -= width
			}
			for line := range lines {
				y := c.Max.Y - lineHeight*(vg.Length(line)+0.5)
				if !slices.ContainsFunc(taken[line], func(r [2]vg.Length) bool { return r[0] < x+width && x < r[1] }) {
					c.FillText(aligned(labelStyle, text.XCenter), vg.Point{X: x + width/2, Y: y}, points[i].Change)
					taken[line] = append(taken[line], [2]vg.Length{x, x + width})
					break
				}
			}
		}
	}
}
