package page

import (
	"slices"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/format"
)

// reports gives the plan's reports, at least one, with their gaps filled: a report with no table
// gets default ones, and a measure that no report shows goes on the first.
func (r *run) reports() []plan.Report {
	reports := slices.Clone(r.plan.Reports)
	if len(reports) == 0 {
		reports = []plan.Report{{Name: r.plan.Name}}
	}
	all := format.Map(r.plan.Measures, func(m plan.Measure) string { return m.Name })
	for i := range reports {
		report := &reports[i]
		if len(report.Tables) == 0 && len(report.Plots) == 0 {
			r.addDefaults(report, all)
		} else if len(report.Tables) == 0 {
			report.Tables = r.tablesOfPlots(report.Plots)
		}
	}
	for _, name := range all {
		if len(r.byMeasure[name]) > 0 && !shows(tablesOf(reports), name) {
			reports[0].Tables = append(slices.Clip(reports[0].Tables), r.defaultTable(name))
		}
	}
	return reports
}

func (r *run) addDefaults(report *plan.Report, measures []string) {
	for _, name := range measures {
		if len(r.byMeasure[name]) > 0 {
			table := r.defaultTable(name)
			for _, choice := range slices.Backward(report.Choices) {
				if slices.Contains(choice.Measures, name) {
					table.Metrics = format.Distinct(append([]string{choice.Metric}, table.Metrics...))
				}
			}
			report.Tables = append(report.Tables, table)
			report.Plots = append(report.Plots, defaultPlots(r.byMeasure[name])...)
		}
	}
}

func (r *run) tablesOfPlots(plots []plan.Plot) []plan.Table {
	var tables []plan.Table
	for _, plot := range plots {
		for _, name := range plot.Measures {
			if len(r.byMeasure[name]) == 0 {
				continue
			}
			i := slices.IndexFunc(tables, func(table plan.Table) bool { return table.Name == name })
			if i < 0 {
				i, tables = len(tables), append(tables, r.defaultTable(name))
			}
			tables[i].Metrics = append(tables[i].Metrics, plot.Shown()...)
		}
	}
	return tables
}

func (r *run) defaultTable(measure string) plan.Table {
	cells := r.byMeasure[measure]
	table := plan.Table{Name: measure, Measures: []string{measure}, Metrics: defaultMetrics(cells)}
	if r.Unranked {
		table.Metrics = slices.DeleteFunc(table.Metrics, func(name string) bool {
			return name == metric.SLOShare && cells[0].builtin(name) == name
		})
	}
	if varies(cells, plan.KeyTarget) {
		table.Baseline = plan.Selector{plan.KeyTarget: cells[0].Target}
	}
	for _, gate := range slices.Backward(r.plan.Gates) {
		if gate.Scope == plan.ScopeRatio &&
			slices.ContainsFunc(gate.Cells, func(id int) bool { return r.cells[id].Measure == measure }) {
			table.Baseline = gate.Baseline
		}
	}
	return table
}

// defaultPlots draws the headline metrics along the key with most values: as lines if those are numbers.
func defaultPlots(cells []*cell) []plan.Plot {
	if len(cells) < 2 {
		return nil
	}
	kind, x := plan.PlotBar, widestKey(cells, allKeys(cells))
	numeric := slices.DeleteFunc(allKeys(cells), func(key string) bool {
		return !isNumeric(cells, key) || countValues(cells, key) < 3
	})
	if len(numeric) > 0 {
		kind, x = plan.PlotLine, widestKey(cells, numeric)
	}
	return format.Map(plotted(cells), func(y string) plan.Plot {
		return plan.Plot{Kind: kind, Name: cells[0].Measure + "-" + y, Measures: []string{cells[0].Measure}, X: x, Y: y}
	})
}

// widestKey is the key with most values, or the last of several such.
func widestKey(cells []*cell, keys []string) string {
	widest, most := "", 0
	for _, key := range keys {
		if count := countValues(cells, key); count >= most {
			widest, most = key, count
		}
	}
	return widest
}

func countValues(cells []*cell, key string) int {
	return len(format.Distinct(format.Map(cells, func(c *cell) string { return c.value(key) })))
}
