package chart

import (
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
)

// Stack is one bar of several parts, none negative. Without parts, only its label is drawn.
type Stack struct {
	Category, Label string
	Parts           []Point
}

const stackPitch = 32

// Stacked draws each bar's parts end to end.
// A part's interval is drawn about its own end, as if those before it were exact.
func Stacked(heading Heading, label string, parts []string, stacks []Stack) doc.Picture {
	rows, ends := scale{low: -float64(len(stacks))}, make([]float64, len(stacks))
	var labelRoom vg.Length
	for i, stack := range stacks {
		rows.ticks = append(rows.ticks,
			plot.Tick{Value: -float64(i) - 0.5, Label: fit(labelStyle, stack.Category, 170)})
		start := 0.0
		for _, part := range stack.Parts {
			ends[i], start = max(ends[i], start+slices.Max(part.extent())), start+part.Y
		}
		labelRoom = max(labelRoom, labelStyle.Width(stack.Label)+8)
	}
	p, grid := newPlot(false)
	fromZero(ends, 5).apply(&p.X, label, halfWidth-200)
	rows.nameRows(&p.Y)
	p.Add(grid, layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		for i, stack := range stacks {
			y := rows.ticks[i].Value
			stack.draw(c, at, y)
			c.FillText(aligned(labelStyle, text.XLeft), at(ends[i], y).Add(vg.Point{X: 7, Y: 1}), stack.Label)
		}
	}))
	legend := lo.Map(parts, func(name string, i int) key { return key{name, patch(faint{palette[i], stackOpacity})} })
	return sheet(heading, legend, halfWidth, vg.Length(len(stacks))*stackPitch+42, func(c draw.Canvas) {
		p.Draw(draw.Crop(c, 0, -labelRoom, 0, 0))
	})
}

// stackOpacity leaves the page's ink readable on a part, in the light and in the dark.
const stackOpacity = 0.5

func (s Stack) draw(c draw.Canvas, at func(x, y float64) vg.Point, y float64) {
	start, style := 0.0, aligned(lettering(11, ink), text.XCenter)
	for i, part := range s.Parts {
		from, to := at(start, y-0.4), at(start+part.Y, y+0.4)
		box(c, faint{palette[i], stackOpacity}, from, to)
		if style.Width(part.Label)+4 < to.X-from.X {
			c.FillText(style, at(start+part.Y/2, y+0.14), part.Label)
		}
		tip(c, at(start+part.Y/2, y), Point{Category: s.Category, Label: part.Label})
		if lane := y - 0.18 - 0.12*float64(i%2); part.Evidence == Repeated {
			whisker(c, ink, at(start+part.Low, lane), at(start+part.High, lane), vg.Point{Y: 2})
		}
		start += part.Y
	}
}
