package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"assay/reports/internal/format"
)

// scale is an axis's range and ticks.
type scale struct {
	low, high float64
	log       bool
	ticks     []plot.Tick
}

func (s scale) apply(axis *plot.Axis, label string, room vg.Length) {
	axis.Min, axis.Max, axis.Padding = s.low, s.high, 0
	axis.Tick.Marker = plot.ConstantTicks(s.ticks)
	if s.log {
		axis.Scale = plot.LogScale{}
		label += ", log scale"
	}
	axis.Label.Text, axis.Label.Padding = fit(quietStyle, label, room), 6
	axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = quietStyle.Font, muted
	axis.Tick.Label.Font, axis.Tick.Label.Color = quietStyle.Font, muted
	axis.LineStyle, axis.Tick.LineStyle, axis.Tick.Length = stroke(rule, 1), stroke(rule, 1), 4
}

// nameRows makes an axis whose ticks are the names of rows.
func (s scale) nameRows(axis *plot.Axis) {
	s.apply(axis, "", 0)
	axis.Tick.Label.Font, axis.Tick.Label.Color, axis.Tick.Color = labelStyle.Font, ink, paper
}

// newPlot makes a plot with grid lines that run across it, or else up it.
func newPlot(across bool) (*plot.Plot, *plotter.Grid) {
	p := plot.New()
	p.BackgroundColor = nil
	if across {
		return p, &plotter.Grid{Horizontal: stroke(rule, 0.6)}
	}
	return p, &plotter.Grid{Vertical: stroke(rule, 0.6)}
}

// withLabels draws the axes' labels itself: gonum misplaces the room for them on a log scale, and squeezes the data.
func withLabels(p *plot.Plot) func(draw.Canvas) {
	x, y := p.X.Label.Text, p.Y.Label.Text
	p.X.Label.Text, p.Y.Label.Text = "", ""
	return func(c draw.Canvas) {
		area := draw.Crop(c, lineHeight+2, 0, lineHeight+2, 0)
		centre, style := p.DataCanvas(area), aligned(quietStyle, text.XCenter)
		p.Draw(area)
		c.FillText(style, vg.Point{X: centre.Center().X, Y: c.Min.Y + 8}, x)
		style.Rotation = math.Pi / 2
		c.FillText(style, vg.Point{X: c.Min.X + 5, Y: centre.Center().Y}, y)
	}
}

// Drawable reports whether the arithmetic of an axis can take a value.
func Drawable(value float64) bool { return math.Abs(value) < 1e100 }

// linear covers the values with about so many round steps.
func linear(values []float64, steps float64) scale {
	low, high := slices.Min(values), slices.Max(values)
	if high-low <= 1e-9*max(math.Abs(high), 1e-100) {
		high = low + max(math.Abs(low)/10, 1)
	}
	step := roundUp((high - low) / steps)
	first, last := math.Floor(low/step), math.Ceil(high/step)
	s := scale{low: first * step, high: last * step}
	for i := first; i <= last; i++ {
		s.ticks = append(s.ticks, plot.Tick{Value: i * step, Label: format.Tick(i * step)})
	}
	return s
}

func fromZero(values []float64, steps float64) scale {
	return linear(append(slices.Clip(values), 0), steps)
}

// roundUp gives the least of 1, 2 and 5 times a power of ten that is no smaller than value.
func roundUp(value float64) float64 {
	power := math.Pow10(int(math.Floor(math.Log10(value))))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= value {
			return factor * power
		}
	}
	return 10 * power
}

// measured is the scale of measured values: from zero, unless that would flatten the small ones.
func measured(values []float64) scale {
	if len(values) == 0 || slices.Min(values) < 1e-100 || slices.Max(values) < 50*slices.Min(values) {
		return fromZero(values, 6)
	}
	s := scale{low: 1 / roundUp(1/slices.Min(values)), high: roundUp(slices.Max(values)), log: true}
	first, last := int(math.Ceil(math.Log10(s.low)-1e-9)), int(math.Floor(math.Log10(s.high)+1e-9))
	factors := []float64{1}
	if last-first <= 2 {
		first, factors = first-1, []float64{1, 2, 5}
	}
	for power := first; power <= last; power += 1 + (last-first)/8 {
		for _, factor := range factors {
			if value := factor * math.Pow10(power); value >= s.low*(1-1e-9) && value <= s.high*(1+1e-9) {
				s.ticks = append(s.ticks, plot.Tick{Value: min(max(value, s.low), s.high), Label: format.Tick(value)})
			}
		}
	}
	return s
}

// swept is the scale of chosen values, with a tick at each that has room for its label.
func swept(ticks []plot.Tick, room vg.Length) scale {
	values := format.Map(ticks, func(tick plot.Tick) float64 { return tick.Value })
	s := scale{log: geometric(values)}
	to, from := func(x float64) float64 { return x }, func(x float64) float64 { return x }
	if s.log {
		to, from = math.Log, math.Exp
	}
	low, high := to(values[0]), to(values[len(values)-1])
	pad := (high - low) * max(0.05, 0.25/float64(len(values)))
	if pad <= 1e-9*math.Abs(high) {
		pad = max(math.Abs(high)/10, 1)
	}
	s.low, s.high = from(low-pad), from(high+pad)
	taken := vg.Length(math.Inf(-1))
	for _, tick := range ticks {
		at, half := room*
			vg.Length((to(tick.Value)-low+pad)/(high-low+2*pad)), aligned(quietStyle, text.XCenter).Width(tick.Label)/2
		if at-half >= taken+6 {
			s.ticks, taken = append(s.ticks, tick), at+half
		}
	}
	return s
}

// geometric reports whether ascending values are spaced more evenly by their logarithms.
func geometric(values []float64) bool {
	if len(values) < 3 || values[0] < 1e-100 {
		return false
	}
	unevenness := func(points []float64) float64 {
		var gaps []float64
		for i := range points[1:] {
			gaps = append(gaps, points[i+1]-points[i])
		}
		return slices.Max(gaps) / slices.Min(gaps)
	}
	return unevenness(format.Map(values, math.Log)) < unevenness(values)
}
