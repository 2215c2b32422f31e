package chart

import (
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// Timeline is a stack of panels over one axis of time, in seconds from zero to Length.
type Timeline struct {
	Heading
	Length float64
	Panels []Panel
	Spans  [len(shades)][]Span // by Shade, each in time order
	Breaks []float64           // where one clock ends and another begins
	// Compact makes it half as wide, with lower panels, so that it fits a phone.
	Compact bool
}

// Panel shows traces that share a unit.
type Panel struct {
	Label    string
	Traces   []*Trace
	Includes []float64 // values that its axis must reach
	Levels   []Level
	Marked   bool // whether the Throttled spans are drawn along its foot
}

// Level is a named horizontal line.
type Level struct {
	Label string
	Value float64
}

// Span is a stretch of time.
type Span struct {
	From, To float64
	Label    string
}

// Shade is a kind of span.
type Shade uint8

// The shades.
const (
	Window Shade = iota
	CoolDown
	SetAside
	Stall
	Throttled
)

var shades = [...]struct {
	label  string
	colour faint
}{
	Window:    {"timed window", faint{rgb(0x8C959F), 0.14}},
	CoolDown:  {"cool-down", faint{sky, 0.16}},
	SetAside:  {"attempt set aside", faint{orange, 0.3}},
	Stall:     {"all requests paused", faint{orange, 0.3}},
	Throttled: {"thermal slowdown", faint{vermilion, 1}},
}

// Shade adds a span, and merges it with the last if the gap between them is too small to see.
func (t *Timeline) Shade(shade Shade, span Span) {
	spans := t.Spans[shade]
	if last := len(spans) - 1; last >= 0 && span.From >= spans[last].From &&
		span.From-spans[last].To < t.Length/(2*Columns) {
		spans[last].To = max(spans[last].To, span.To)
		if span.Label != "" {
			spans[last].Label = format.Shorten(spans[last].Label+", "+span.Label, 200)
		}
		return
	}
	t.Spans[shade] = append(spans, span)
}

const (
	panelHeight   = 136
	compactHeight = 100
	panelTitle    = 30
	timeAxis      = 36
	valueAxis     = 46
)

// Draw draws the timeline.
func (t *Timeline) Draw() doc.Picture {
	var legend []key
	for shade, spans := range t.Spans {
		if len(spans) > 0 {
			legend = append(legend, key{shades[shade].label, patch(shades[shade].colour)})
		}
	}
	if len(t.Breaks) > 0 {
		legend = append(legend, key{"resumed; the pause is not shown", func(c draw.Canvas, at vg.Point) {
			c.StrokeLine2(breakStyle, at.X, at.Y-7, at.X, at.Y+7)
		}})
	}
	width, height := vg.Length(fullWidth), vg.Length(panelHeight)
	if t.Compact {
		width, height = halfWidth, compactHeight
	} else if len(t.Panels) == 1 {
		height *= 1.5
	}
	return sheet(t.Heading, legend, width, vg.Length(len(t.Panels))*height+timeAxis, func(c draw.Canvas) {
		for i, panel := range t.Panels {
			area := c
			area.Max.Y -= vg.Length(i) * height
			if i < len(t.Panels)-1 {
				area.Min.Y = area.Max.Y - height
			}
			t.drawPanel(area, panel, i == len(t.Panels)-1)
		}
	})
}

var breakStyle = stroke(ink, 1, 2, 3)

func (t *Timeline) drawPanel(area draw.Canvas, panel Panel, last bool) {
	p, grid := newPlot(true)
	ticks, label := t.timeTicks()
	if !last {
		ticks, label = nil, ""
	}
	scale{high: t.Length, ticks: ticks}.apply(&p.X, label, fullWidth)
	linear(panel.extent(), lo.Ternary(t.Compact, 4, 3.5)).apply(&p.Y, "", 0)
	p.Add(t.shading(last), grid, layer(func(c draw.Canvas, at func(x, y float64) vg.Point) {
		panel.draw(c, at)
		if panel.Marked {
			for _, span := range t.Spans[Throttled] {
				from, to := at(span.From, 0).X, at(span.To, 0).X
				box(c, shades[Throttled].colour, vg.Point{X: from, Y: c.Min.Y},
					vg.Point{X: max(to, from+1), Y: c.Min.Y + 4})
			}
		}
	}))
	panel.drawTitle(area)
	area.Max.Y -= panelTitle
	// Every panel's data starts at the same place, however wide its tick labels are.
	p.Draw(draw.Crop(area, valueAxis-(p.DataCanvas(area).Min.X-area.Min.X), 0, 0, 0))
}

func (t *Timeline) timeTicks() ([]plot.Tick, string) {
	unit, label := 1.0, "Time (s)"
	if t.Length > 5*3600 {
		unit, label = 3600, "Time (h)"
	} else if t.Length > 600 {
		unit, label = 60, "Time (min)"
	}
	ticks := linear([]float64{0, t.Length / unit}, 14).ticks
	for i := range ticks {
		ticks[i].Value *= unit
	}
	// A label at the very end would make this panel narrower than those above it.
	return slices.DeleteFunc(ticks, func(tick plot.Tick) bool { return tick.Value > 0.985*t.Length }), label
}

func (t *Timeline) shading(labelled bool) layer {
	return func(c draw.Canvas, at func(x, y float64) vg.Point) {
		for shade, spans := range t.Spans[:Throttled] {
			for _, span := range spans {
				from, to := at(span.From, 0).X, at(span.To, 0).X
				box(c, shades[shade].colour, vg.Point{X: from, Y: c.Min.Y}, vg.Point{X: max(to, from+0.6), Y: c.Max.Y})
				if style := aligned(lettering(10, muted), text.XCenter); labelled && span.Label != "" &&
					style.Width(span.Label) < to-from {
					c.FillText(style, vg.Point{X: (from + to) / 2, Y: c.Max.Y - 6}, span.Label)
				}
			}
		}
		for _, time := range t.Breaks {
			c.StrokeLine2(breakStyle, at(time, 0).X, c.Min.Y, at(time, 0).X, c.Max.Y)
		}
	}
}

func (p Panel) extent() []float64 {
	values := slices.Clone(p.Includes)
	for _, level := range p.Levels {
		values = append(values, level.Value)
	}
	for _, trace := range p.Traces {
		for _, reading := range slices.Concat(trace.Runs()...) {
			values = append(values, reading.Value)
		}
	}
	return values
}

var levelStyle = stroke(muted, 1, 5, 3)

func traceStyle(i int) draw.LineStyle {
	style := stroke(palette[i%MostSeries], 1.2)
	if i >= MostSeries {
		style.Dashes = []vg.Length{3, 2}
	}
	return style
}

func (p Panel) drawTitle(c draw.Canvas) {
	at := vg.Point{X: c.Min.X + valueAxis, Y: c.Max.Y - panelTitle + 10}
	c.FillText(labelStyle, at, p.Label)
	at.X += labelStyle.Width(p.Label) + 20
	entry := func(label string, style draw.LineStyle) {
		label = fit(quietStyle, label, 200)
		if end := at.X + swatchWidth + quietStyle.Width(label); label != "" && end < c.Max.X {
			dash(style)(c, at.Add(vg.Point{X: 8, Y: -1}))
			c.FillText(quietStyle, at.Add(vg.Point{X: swatchWidth}), label)
			at.X = end + 14
		}
	}
	for i, trace := range p.Traces {
		entry(trace.Name, traceStyle(i))
	}
	for _, level := range p.Levels {
		entry(level.Label, levelStyle)
	}
}

func (p Panel) draw(c draw.Canvas, at func(x, y float64) vg.Point) {
	for _, level := range p.Levels {
		y := at(0, level.Value).Y
		c.StrokeLine2(levelStyle, c.Min.X, y, c.Max.X, y)
	}
	for i, trace := range p.Traces {
		for _, run := range trace.Runs() {
			line := format.Map(run, func(r Reading) vg.Point { return at(r.Time, r.Value) })
			if len(line) == 1 {
				dot(c, traceStyle(i).Color, line[0])
			} else {
				c.StrokeLines(traceStyle(i), line)
			}
		}
	}
}
