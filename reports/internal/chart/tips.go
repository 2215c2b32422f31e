package chart

import (
	"fmt"
	"html"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
)

// tipped is a canvas that also gathers what a reader is told on pointing at a marker, which gonum cannot write.
type tipped struct {
	vg.CanvasSizer
	tips strings.Builder
}

// tip has a browser show a point's value and cell while the pointer is at it. It does nothing to a PNG.
func tip(c draw.Canvas, at vg.Point, point Point) {
	switch below := c.Canvas.(type) {
	case draw.Canvas:
		tip(below, at, point)
	case *tipped:
		text := point.Tip
		if text == "" {
			text = strings.Trim(point.Category+": "+point.Label, ": ")
		}
		_, height := below.Size()
		if text != "" {
			fmt.Fprintf(&below.tips,
				`<circle class="tip" cx="%.1f" cy="%.1f" r="6" fill-opacity="0"><title>%s</title></circle>`+
					"\n", at.X, height-at.Y, html.EscapeString(doc.Clean(text)))
		}
	}
}

// over puts the tips last in a drawing, where nothing covers them.
func (t *tipped) over(svg string) string {
	end := strings.LastIndex(svg, "</svg>")
	return svg[:end] + t.tips.String() + svg[end:]
}
