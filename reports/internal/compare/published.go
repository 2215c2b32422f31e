package compare

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/format"
)

// Published judges a run against the published tables of a plan.
func Published(p *plan.Plan, after Run, options Options) *Result {
	cells := after.cells()
	j := &judge{
		Result: Result{
			Options: options, Old: Origin{Kind: "published", Name: p.Name}, New: after.origin(cells),
		}, pinned: p,
	}
	// Where some tables name the measure that reruns them, the others are there only to be audited.
	tied := slices.ContainsFunc(p.Published, func(table plan.Published) bool { return table.Measure != "" })
	var skipped, devices []string
	var judged []plan.Published
	for _, table := range p.Published {
		if tied && table.Measure == "" {
			skipped = append(skipped, table.Name)
			continue
		}
		judged = append(judged, table)
		j.Old.Sources = plan.Merge(j.Old.Sources, table.Source)
		rows := statementsOf(table)
		for i, partner := range j.pairByStatement(rows, candidates(table, cells)) {
			devices = append(devices, rows[i].device.String())
			if partner.cell == nil && rows[i].method["origin"] == "external" {
				j.Notes = plan.Merge(j.Notes, "Rows of "+table.Name+
					" that its source cites from others, and that the run has no cell for, are not judged.")
				continue
			}
			if partner.cell == nil && table.Rows[i].IsTotal() {
				continue
			}
			j.addRow(table, table.Rows[i], partner)
		}
	}
	j.Old.Hardware = strings.Join(format.Distinct(devices), "; ")
	if len(skipped) > 0 {
		j.Notes = append(j.Notes, "Tables that name no measure are not judged: "+format.List("and", skipped)+".")
	}
	j.judgeClaims(judged, cells)
	return j.finish(after)
}

func candidates(table plan.Published, cells []*cell) []*cell {
	name := cmp.Or(table.Measure, table.Name)
	named := slices.DeleteFunc(slices.Clone(cells), func(c *cell) bool { return c.Measure != name })
	if len(named) == 0 && table.Measure == "" {
		return cells
	}
	return named
}

func (j *judge) addRow(table plan.Published, row plan.PublishedRow, p partner) {
	s := subject{label: rowLabel(table, row), measure: table.Measure, params: map[string]any{}}
	maps.Copy(s.params, row.Keys)
	s.target, _ = row.Keys[plan.KeyTarget].(string)
	delete(s.params, plan.KeyTarget)
	if p.cell != nil {
		s.measure, s.target = p.Measure, p.Target
		maps.Copy(s.params, p.Params)
	}
	for _, column := range table.Metrics {
		printed, has := row.Figures[column.Name]
		if !has || column.Better == "" {
			continue
		}
		n, _ := row.Method["n"].(float64) // 0 if unstated
		before := evidence{
			Value: Value{Median: &printed.Value, N: int(min(n, 1e6)), Printed: printed.Text}, printed: &printed,
			stated: row.Method,
		}
		barred := p.barred
		// A metric block may read the server's own times.
		if p.cell != nil &&
			!slices.ContainsFunc(p.MeasureSpec.Metrics,
				func(m plan.UserMetric) bool { return m.Name == column.Name }) && column.Unit == "ms" {
			barred = slices.Clone(barred)
			barred.noteKnown("timed_at", spelled(row.Method["timed_at"]), cmp.Or(p.facts()["timed_at"], "client"))
		}
		j.add(s, metric.Metric{Name: column.Name, Unit: column.Unit, Better: column.Better}, before,
			p.evidence(column.Name), barred)
	}
}

// rowLabel names a row by its keys,
// and by the facts of method in which the table's rows differ if those do not suffice.
func rowLabel(table plan.Published, row plan.PublishedRow) string {
	var parts []string
	for _, key := range table.Keys {
		if value, has := row.Keys[key]; has && key == plan.KeyTarget {
			parts = append(parts, spelled(value))
		} else if has {
			parts = append(parts, key+"="+spelled(value))
		}
	}
	for _, key := range plan.MethodKeys {
		if _, isKey := row.Keys[key.Name]; !isKey && row.Method[key.Name] != nil &&
			slices.ContainsFunc(table.Rows, func(other plan.PublishedRow) bool {
				return spelled(other.Keys) == spelled(row.Keys) &&
					spelled(other.Method[key.Name]) != spelled(row.Method[key.Name])
			}) {
			parts = append(parts, key.Name+"="+spelled(row.Method[key.Name]))
		}
	}
	return strings.TrimSuffix(table.Name+": "+strings.Join(parts, ", "), ": ")
}
