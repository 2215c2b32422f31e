// Package chart draws plain data as SVG and PNG.
package chart

import (
	"html"
	"image/color"
	"regexp"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"assay/reports/internal/doc"
)

// Lengths are CSS pixels at a chart's natural size.
const (
	halfWidth  = 540
	fullWidth  = 1080
	margin     = 6
	lineHeight = 17
)

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

var (
	paper, ink, muted, rule = rgb(doc.Paper), rgb(doc.Ink), rgb(doc.Muted), rgb(doc.Rule)

	// The palette of Okabe and Ito, less its yellow and black, which vanish on a light or a dark page.
	blue, vermilion, green = rgb(doc.Blue), rgb(0xD55E00), rgb(0x009E73)
	purple, orange, sky    = rgb(0xCC79A7), rgb(0xE69F00), rgb(0x56B4E9)
	palette                = [MostSeries]color.NRGBA{blue, vermilion, green, purple, orange, sky}
)

// MostSeries is how many series a chart can tell apart.
const MostSeries = 6

func lettering(size vg.Length, colour color.Color) text.Style {
	return text.Style{
		Color: colour, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		YAlign: text.YCenter, Handler: plot.DefaultTextHandler,
	}
}

var (
	titleStyle = lettering(15, ink)
	labelStyle = lettering(12, ink)
	quietStyle = lettering(11.5, muted)
)

func aligned(style text.Style, x text.XAlignment) text.Style {
	style.XAlign = x
	return style
}

func stroke(colour color.Color, width vg.Length, dashes ...vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: colour, Width: width, Dashes: dashes}
}

// faint is a colour through which others show.
type faint struct {
	color.NRGBA
	opacity float64
}

// RGBA rounds up, because gonum rounds down again, and a page's theme knows a colour by its exact value.
func (f faint) RGBA() (r, g, b, a uint32) {
	a = uint32(f.opacity * 0xffff)
	return uint32(f.R)*a/0xff + 1, uint32(f.G)*a/0xff + 1, uint32(f.B)*a/0xff + 1, a
}

// fit cleans a label, and cuts out its middle if it is too wide: labels tend to differ at their ends.
func fit(style text.Style, label string, room vg.Length) string {
	label = doc.Clean(label)
	runes := []rune(label)
	for keep := min(len(runes)/2, int(room/4)); keep > 0 && style.Width(label) > room; keep-- {
		label = string(runes[:keep]) + "…" + string(runes[len(runes)-keep:])
	}
	return label
}

// Heading is what stands above a chart.
type Heading struct {
	Title string
	// Subtitle has the conditions that must travel with the picture, a line each.
	Subtitle []string
}

// key is one entry of a legend.
type key struct {
	label  string
	swatch func(c draw.Canvas, at vg.Point)
}

const swatchWidth = 22

// sheet draws the heading, the legend and then a body of the given height, one below another so
// that nothing can cover the data.
func sheet(heading Heading, legend []key, width, bodyHeight vg.Length, body func(draw.Canvas)) doc.Picture {
	room := width - 2*margin
	places, rows := flow(legend, room)
	top := margin + 22 + vg.Length(len(heading.Subtitle))*lineHeight
	height := top + vg.Length(rows)*(lineHeight+1) + 14 + bodyHeight + margin

	paint := func(c draw.Canvas) {
		c.FillText(titleStyle, vg.Point{X: margin, Y: height - margin - 9}, fit(titleStyle, heading.Title, room))
		for i, line := range heading.Subtitle {
			c.FillText(quietStyle, vg.Point{X: margin, Y: height - margin - 28 - vg.Length(i)*lineHeight},
				fit(quietStyle, line, room))
		}
		for i, entry := range legend {
			at := vg.Point{X: margin + places[i].X, Y: height - top - 11 - places[i].Y}
			entry.swatch(c, at.Add(vg.Point{X: 8}))
			c.FillText(labelStyle, at.Add(vg.Point{X: swatchWidth, Y: 1}),
				fit(labelStyle, entry.label, room-swatchWidth))
		}
		body(draw.Crop(c, margin, -2*margin, margin, bodyHeight+margin-height))
	}

	canvas := vgsvg.New(width, height)
	tips := &tipped{CanvasSizer: canvas}
	c := draw.New(tips)
	box(c, paper, c.Min, c.Max)
	paint(c)
	var out strings.Builder
	_, _ = canvas.WriteTo(&out) // a Builder never fails
	return doc.Picture{SVG: tips.over(portable(out.String(), heading.Title)), PNG: func() []byte {
		return raster(width, height, paint)
	}}
}

func flow(legend []key, room vg.Length) (places []vg.Point, rows int) {
	x := room
	for _, entry := range legend {
		need := swatchWidth + labelStyle.Width(fit(labelStyle, entry.label, room-swatchWidth))
		if x+need > room {
			x, rows = 0, rows+1
		}
		places = append(places, vg.Point{X: x, Y: vg.Length(rows-1) * (lineHeight + 1)})
		x += need + 16
	}
	return places, rows
}

var (
	svgOpening = regexp.MustCompile(`(?s)^.*?<svg width="([\d.]+)pt" height="([\d.]+)pt" (viewBox="[^"]*").*?>`)
	svgFont    = regexp.MustCompile(`\s*style="font-family:[^"]*?font-style:normal;`)
)

// portable makes gonum's output fit to be put inside a page, and names fonts of the same widths
// for readers who lack Liberation Sans.
func portable(svg, title string) string {
	size := svgOpening.FindStringSubmatch(svg)
	return `<svg xmlns="http://www.w3.org/2000/svg" width="` + size[1] + `" height="` + size[2] + `" ` + size[3] +
		` font-family="Liberation Sans,Arial,Helvetica,sans-serif" stroke-linejoin="round">` +
		"\n<title>" + html.EscapeString(doc.Clean(title)) + "</title>" +
		svgFont.ReplaceAllString(svg[len(size[0]):], ` style="`)
}

func box(c draw.Canvas, colour color.Color, from, to vg.Point) {
	c.SetColor(colour)
	c.Fill(vg.Rectangle{Min: from, Max: to}.Path())
}

func patch(colour color.Color) func(draw.Canvas, vg.Point) {
	return func(c draw.Canvas, at vg.Point) {
		box(c, colour, at.Sub(vg.Point{X: 8, Y: 5}), at.Add(vg.Point{X: 8, Y: 5}))
	}
}

func dash(style draw.LineStyle) func(draw.Canvas, vg.Point) {
	return func(c draw.Canvas, at vg.Point) { c.StrokeLine2(style, at.X-8, at.Y, at.X+8, at.Y) }
}

// layer lets a function draw on a plot's data area.
type layer func(c draw.Canvas, at func(x, y float64) vg.Point)

// Plot implements plot.Plotter.
func (l layer) Plot(c draw.Canvas, p *plot.Plot) {
	toX, toY := p.Transforms(&c)
	l(c, func(x, y float64) vg.Point { return vg.Point{X: toX(x), Y: toY(y)} })
}
