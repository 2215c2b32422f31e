package chart

import (
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
)

// Hop is a box on the way of a request.
type Hop struct {
	Name  string
	Lines []string
	// Over and Under label the arrow that leads to it.
	Over, Under string
}

const (
	// MostHops fit side by side.
	MostHops = 4

	hopHeight, hopGap = 24 + 2*lineHeight + 8, 14
	widestHop         = 220
	arrowLength       = 140
)

// Paths draws each path as a row of boxes, of at most two lines below their names.
func Paths(heading Heading, paths [][]Hop) doc.Picture {
	longest := 1
	for _, path := range paths {
		longest = max(longest, len(path))
	}
	width := min(widestHop, (fullWidth-3*margin-vg.Length(longest-1)*arrowLength)/vg.Length(longest))
	return sheet(heading, nil, fullWidth, vg.Length(len(paths))*(hopHeight+hopGap)-hopGap, func(c draw.Canvas) {
		for row, path := range paths {
			for i, hop := range path {
				corner := vg.Point{
					X: c.Min.X + vg.Length(i)*(width+arrowLength), Y: c.Max.Y - vg.Length(row)*(hopHeight+hopGap),
				}
				hop.drawBox(c, corner, width)
				if i > 0 {
					hop.drawArrow(c, corner.Sub(vg.Point{Y: hopHeight / 2}))
				}
			}
		}
	})
}

func (h Hop) drawBox(c draw.Canvas, topLeft vg.Point, width vg.Length) {
	outline := vg.Rectangle{Min: topLeft.Sub(vg.Point{Y: hopHeight}), Max: topLeft.Add(vg.Point{X: width})}
	box(c, faint{blue, 0.08}, outline.Min, outline.Max)
	c.SetLineStyle(stroke(blue, 1))
	c.Stroke(outline.Path())
	at, name := topLeft.Add(vg.Point{X: width / 2, Y: -16}), aligned(lettering(13.5, ink), text.XCenter)
	c.FillText(name, at, fit(name, h.Name, width-2*margin))
	for _, line := range h.Lines {
		at.Y -= lineHeight
		c.FillText(aligned(quietStyle, text.XCenter), at, fit(quietStyle, line, width-2*margin))
	}
}

func (h Hop) drawArrow(c draw.Canvas, tip vg.Point) {
	c.StrokeLine2(stroke(muted, 1.2), tip.X-arrowLength, tip.Y, tip.X-4, tip.Y)
	c.FillPolygon(muted, []vg.Point{tip, tip.Add(vg.Point{X: -9, Y: 4}), tip.Add(vg.Point{X: -9, Y: -4})})
	for i, label := range []string{h.Over, h.Under} {
		if label != "" {
			c.FillText(aligned(quietStyle, text.XCenter), tip.Add(vg.Point{
				X: -arrowLength / 2, Y: vg.Length(12 - 22*i),
			}), fit(quietStyle, label, arrowLength-2*margin))
		}
	}
}
