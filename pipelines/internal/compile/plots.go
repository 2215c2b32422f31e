package compile

import (
	"cmp"
	"maps"
	"slices"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

var (
	oneMetric = schema.Setting{Name: "y", Type: str, Required: true, Doc: "a metric"}
	seriesKey = schema.Setting{
		Name: "series", Type: str, Doc: "a cell key; cells that differ in any other key form series of their own too",
	}
)

func alongKey(doc string) schema.Setting {
	return schema.Setting{Name: "x", Type: str, Unset: "the first sweep key, or `\"target\"`", Doc: doc}
}

func plotSpec(kind string, own ...schema.Setting) *schema.Spec {
	cells := schema.Setting{
		Name: "cells", Type: selectorType, Unset: "all", Doc: "draws only the cells with these keys",
	}
	return &schema.Spec{
		Type: plan.BlockPlot, Kind: kind, Name: schema.Named,
		Settings: append([]schema.Setting{titleSetting, measuresSetting, cells}, own...),
	}
}

// mostPlotMetrics is how many colours a reader can tell apart.
const mostPlotMetrics = 6

func (c *compiler) compilePlot(s settings) plan.Plot {
	plot := plan.Plot{
		Kind: s.block.Spec.Kind, Name: s.block.Name, Title: get[string](s, "title"),
		X: get[string](s, "x"), Series: get[string](s, "series"), Of: get[string](s, "of"),
		Cells: getMap[any](s, "cells"),
	}
	if slices.ContainsFunc(s.declared("y"), holds[string]) {
		plot.Y = get[string](s, "y")
	} else {
		plot.Metrics = getList[string](s, "y")
	}
	measures := c.findMeasures(s)
	known := observedBy(measures, c.doubtful("measure"))
	if plot.Kind == plan.PlotTradeoff {
		plot.X, plot.Y = cmp.Or(plot.X, usualThroughput(measures)), cmp.Or(plot.Y, "latency_p99_ms")
		c.checkMetric(s, "x", plot.X, known, nil)
	}
	needed := plot.Shown()
	if plot.Of != "" {
		needed = []string{plot.Of + "_p50_ms"}
		if !known.hasMetric(needed[0]) {
			s.fail("of", "is %q, which the requests of this plot's measures do not record", plot.Of)
		}
	} else if s.sure("y") {
		c.checkMetrics(s, "y", needed, known)
	}
	if sweepShape(measures, c.doubtful("measure")) != anyShape {
		c.checkKeys(s, plot, keysOf(measures), known)
	}
	measures = narrow(s, measures, func(m *measure) bool {
		return !slices.ContainsFunc(needed, func(name string) bool { return !m.observed.hasMetric(name) }) &&
			(plot.X == "" || slices.Contains(m.keys(), plot.X) || m.observed.hasMetric(plot.X)) &&
			slices.ContainsFunc(m.cells, func(cl *cell) bool { return plot.Cells.Picks(&cl.Cell) })
	})
	plot.Measures = measureNames(measures)
	if plot.X == "" && s.block.Spec.Setting("x") != nil && len(measures) > 0 {
		others := slices.DeleteFunc(measures[0].keys(), func(key string) bool {
			return key == plot.Series || plot.Cells[key] != nil
		})
		plot.X = cmp.Or(append(others, plan.KeyTarget)...)
	}
	c.checkPicked(s, plot.Cells, measures)
	switch plot.Kind {
	case plan.PlotStacked:
		checkCount(s, plot.Metrics, 2)
		checkOneUnit(s, plot.Metrics, measures)
	case plan.PlotRatio:
		checkCount(s, plot.Metrics, 1)
		plot.Baseline, _ = c.compileBaseline(s, measures)
	}
	return plot
}

// usualThroughput is the one that all the measures lead with, or else their requests a second.
func usualThroughput(measures []*measure) string {
	throughputs := map[string]bool{}
	for _, m := range measures {
		throughputs[metric.Headline(m.requestTraits())[0]] = true
	}
	if names := slices.Collect(maps.Keys(throughputs)); len(names) == 1 {
		return names[0]
	}
	return metric.RequestsPerS
}

func (c *compiler) checkKeys(s settings, plot plan.Plot, keys []string, known observations) {
	for _, setting := range []string{"x", "series"} {
		name := get[string](s, setting)
		switch {
		case !s.has(setting) || slices.Contains(keys, name), setting == "x" && plot.Kind == plan.PlotTradeoff:
		case setting == "x" && plot.Kind == plan.PlotLine:
			c.checkMetric(s, setting, name, known, keys)
		default:
			c.problems.Add(s.at(setting), "Unknown cell key", "The plot's cells have no key %q.%s", name,
				diag.Suggest(name, keys))
		}
	}
	if s.has("series") && plot.Series == plot.X {
		s.fail("series", "is the same key as x, which would leave one point in each series")
	}
}

func (c *compiler) checkPicked(s settings, cells plan.Selector, measures []*measure) {
	if !s.has("cells") || !c.cellsKnown() || !c.checkSelector(s, "cells", cells) {
		return
	}
	for _, m := range measures {
		if slices.ContainsFunc(m.cells, func(cl *cell) bool { return cells.Picks(&cl.Cell) }) {
			return
		}
	}
	s.fail("cells", "picks no cell of this %s's measures", s.block.Type)
}

func checkCount(s settings, metrics []string, least int) {
	if s.has("y") && (len(metrics) < least || len(metrics) > mostPlotMetrics) {
		s.fail("y", "must name from %d to %d metrics, not %d", least, mostPlotMetrics, len(metrics))
	}
}

// checkOneUnit refuses a stack whose length would mean nothing.
func checkOneUnit(s settings, names []string, measures []*measure) {
	var first metric.Metric
	for _, m := range measures {
		if len(m.cells) == 0 || !s.has("y") {
			continue
		}
		for _, part := range metric.Of(&m.Measure, &m.cells[0].Cell) {
			if !slices.Contains(names, part.Name) {
				continue
			}
			if first.Name == "" {
				first = part
			}
			if part.Unit != first.Unit {
				s.fail("y", "stacks %s, in %q, on %s, in %q. The parts of a bar need one unit", part.Name, part.Unit,
					first.Name, first.Unit)
				return
			}
		}
	}
}
