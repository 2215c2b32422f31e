package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/expr"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/chart"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

const mostProbeMetrics = 3

// step is all of a cell's probes at one rate or number of clients.
type step struct {
	cell   *cell
	value  float64
	probes []*record.Attempt
}

func held(a *record.Attempt) bool { return a.Probe.Decision.Verdict == record.Pass }

func (c *cell) steps() []step {
	byValue := lo.GroupBy(c.probes, func(probe *record.Attempt) float64 { return probe.Probe.Value })
	return format.Map(slices.Sorted(maps.Keys(byValue)), func(value float64) step {
		return step{c, value, byValue[value]}
	})
}

// searched names what a search varies, and the metric that is its result.
func (c *cell) searched() (heading, result string) {
	if c.Load.Search.Over == plan.OverRate {
		return "Offered rate (req/s)", metric.SearchRate
	}
	return "Clients", metric.SearchClients
}

// probeMetrics are those that the search's condition reads, times first, and then the throughput.
func (c *cell) probeMetrics() []string {
	var read []string
	condition, _ := expr.Compile(c.Load.Search.Condition) // without it, the usual ones are shown
	for _, m := range metric.Of(c.MeasureSpec, c.Cell) {
		if condition != nil && condition.Reads(plan.ScopeTrial, m.Name) && !countsFailures(m.Name) {
			read = append(read, m.Name)
		}
	}
	untimed := func(name string) int {
		return max(cmp.Compare(c.metrics[name].Unit, "ms"), cmp.Compare("ms", c.metrics[name].Unit))
	}
	slices.SortStableFunc(read, func(a, b string) int { return untimed(a) - untimed(b) })
	if len(read) == 0 {
		read = []string{c.builtin(tailLatency)}
	}
	return format.Distinct(append(read[:min(len(read), mostProbeMetrics)], c.builtin(metric.RequestsPerS)))
}

// addProbes shows how each search came to its result.
func (w *writer) addProbes() {
	searches := only(w.cells, func(c *cell) bool { return len(c.probes) > 0 && c.Load.Search != nil })
	if len(searches) == 0 {
		return
	}
	w.Add(doc.Heading{Level: 2, Text: "Search probes"}, doc.Caption{Text: doc.Line(
		"Only the last probe of each trial counts in the figures above. " +
			"The table gives the range over all the probes at each load.")})
	measures := format.Distinct(format.Map(searches, func(c *cell) string { return c.Measure }))
	for _, measure := range measures {
		if len(measures) > 1 {
			w.Add(doc.Heading{Level: 3, Text: measure})
		}
		cells := only(searches, func(c *cell) bool { return c.Measure == measure })
		w.addProbePlots(cells)
		w.addProbeTable(cells)
	}
}

func (w *writer) addProbeTable(cells []*cell) {
	steps := lo.FlatMap(cells, func(c *cell, _ int) []step { return c.steps() })
	rows := format.Map(steps, func(s step) *cell { return s.cell })
	var columns []column
	if len(cells) > 1 {
		columns = keyColumns(w.rowKeys(cells), rows)
	}
	if slices.ContainsFunc(cells, (*cell).hasBackend) {
		columns = append(columns, pinned(textColumn("Back end", rows, backendOf))...)
	}
	heading := format.List("or", format.Map(cells, func(c *cell) string { heading, _ := c.searched(); return heading }))
	columns = append(columns,
		pinned(numberColumn(heading, "", steps, func(s step) entry { return plain(plan.FormatValue(s.value)) }))...)
	columns = append(columns, numberColumn("Condition held", "", steps, step.outcome))
	for _, name := range cells[0].probeMetrics() {
		columns = append(columns, w.probeColumn(steps, showAmong(cells, name), func(a *record.Attempt) record.Value {
			return a.Metrics[name]
		}))
	}
	var builtins []string
	if slices.ContainsFunc(steps, func(s step) bool {
		return slices.ContainsFunc(s.probes, func(a *record.Attempt) bool { return len(a.Failures) > 0 })
	}) {
		builtins = append(builtins, metric.ErrorRate)
	}
	for _, k := range w.conditionsOf(cells) {
		builtins = append(builtins, k.metric)
	}
	for _, name := range builtins {
		columns = append(columns, w.probeColumn(steps, showBuiltin(cells, name), func(a *record.Attempt) record.Value {
			return a.Builtin(name)
		}))
	}
	w.Add(doc.Caption{
		Text: doc.Line("The condition: ", doc.Join("; or ", describe.Each(cells, func(c *cell) doc.Text {
			return describe.Expr(c.Load.Search.Condition)
		})...)),
	})
	w.addTable(columns)
}

func (s step) outcome() entry {
	count := len(slices.DeleteFunc(slices.Clone(s.probes), func(a *record.Attempt) bool { return !held(a) }))
	style := doc.Warn
	if count == len(s.probes) {
		style = doc.Good
	}
	e := plain(doc.Styled(style, format.Whole(count)+" of "+format.Whole(len(s.probes))))
	for _, probe := range s.probes {
		if probe.Probe.Decision.Verdict == record.NoData {
			e.notes = append(e.notes, "The condition had no data in a probe, and so did not hold")
		}
		if probe.Window == nil {
			kind, _, _ := strings.Cut(probe.Probe.Decision.Message, ": ")
			e.notes = append(e.notes, "A probe was stopped, and so did not hold: "+format.Shorten(kind, longestMessage))
		}
		// A probe that fails because the generator fell behind says nothing of the server.
		for _, decision := range probe.Gates {
			if decision.Gate == "client" && decision.Verdict != record.Pass {
				e.notes = append(e.notes,
					"The load generator may have been the limit in a probe: gate “client” did not pass")
			}
		}
	}
	return e
}

func (w *writer) probeColumn(steps []step, s shown, of func(*record.Attempt) record.Value) column {
	return metricColumn(w, s, "", steps, func(at step) entry {
		if at.cell.onCPU() && slices.Contains(metric.GPUConditions, s.Name) {
			return plain("no GPU")
		}
		var e entry
		var numbers, bounds []float64
		for _, value := range format.Map(at.probes, of) {
			e.notes = append(e.notes, value.Caveats...)
			switch {
			case value.AtLeast != nil:
				bounds = append(bounds, *value.AtLeast)
			case value.Number != nil:
				numbers = append(numbers, *value.Number)
			default:
				e.notes = append(e.notes, missing(value.Missing).notes...)
			}
		}
		switch {
		case len(bounds) > 0:
			e.main, e.notes = doc.Line(s.atLeast(slices.Min(append(bounds, numbers...)))), append(e.notes, censoredNote)
		case len(numbers) == 0:
			e.main = doc.Line(noValue)
		default:
			ends := s.spell(slices.Min(numbers), slices.Max(numbers))
			e.main = doc.Line(ends[0])
			if ends[0] != ends[1] {
				e.main = doc.Line(format.Interval(ends[0], ends[1]))
			}
		}
		return e
	})
}

func (w *writer) addProbePlots(cells []*cell) {
	if w.pictures == nil {
		return
	}
	var figures doc.Figures
	for _, c := range cells[:min(len(cells), mostCharts)] {
		if figure, drawn := w.probePlot(c); drawn {
			figures = append(figures, figure)
		}
	}
	if len(figures) > 0 {
		w.Add(figures)
	}
	if len(cells) > mostCharts {
		w.Add(doc.Caption{
			Text: doc.Line("The probes of the other ", format.Count(len(cells)-mostCharts, "cell"), " are not drawn."),
		})
	}
}

func (w *writer) probePlot(c *cell) (figure doc.Figure, drawn bool) {
	y := c.show(c.probeMetrics()[0])
	x, result := c.searched()
	data := chart.Data{XLabel: x, YLabel: y.heading(), Series: []chart.Series{{Name: "held"}, {Name: "did not hold"}}}
	absent := 0
	for _, probe := range c.probes {
		value, series := probe.Metrics[y.Name], &data.Series[1]
		point := chart.Point{
			X: probe.Probe.Value, Evidence: chart.Single, Y: y.scaled(lo.FromPtr(cmp.Or(value.AtLeast, value.Number))),
		}
		if value.AtLeast != nil {
			point.Evidence = chart.Bounded
		}
		if held(probe) {
			series = &data.Series[0]
		}
		if cmp.Or(value.AtLeast, value.Number) == nil || !chart.Drawable(point.X) || !chart.Drawable(point.Y) {
			absent++
		} else {
			series.Points = append(series.Points, point)
		}
	}
	if absent == len(c.probes) {
		return figure, false
	}
	if absent > 0 {
		figure.Caption = doc.Line("Not drawn: ", format.Count(absent, "probe"), " with no value.")
	}
	var mark chart.Level
	if found := c.Result.Builtin(result).Median; found != nil && chart.Drawable(*found) {
		mark = chart.Level{Label: "median result: " + format.Number(*found), Value: *found}
	}
	one := []*cell{c}
	data.Heading = chart.Heading{
		Title: "Probes of " + c.name(w.runKeys(one)), Subtitle: []string{w.hardware(one) + clocks(one)},
	}
	figure.File, figure.Alt, figure.Picture = w.pictures.Claim(c.Measure+"-probes")+
		".svg", data.Title, chart.Dots(data, mark)
	return figure, true
}
