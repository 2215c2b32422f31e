package audit

import (
	"maps"
	"slices"

	"github.com/samber/lo"

	"assay/internal/plan"
)

// mostRivals bounds the arms that one is set beside, so that a long table does not take quadratic time.
const mostRivals = 32

// pairing collects the comparisons that a table's layout invites, beyond its claims.
type pairing struct {
	axis        string
	paired      map[[2]*arm]bool
	compared    map[*arm]bool
	comparisons []*comparison
}

// rowsSideBySide pairs the rows that differ along the table's axis and in no other key.
func rowsSideBySide(table *plan.Published, arms []*arm, claims []*comparison) []*comparison {
	p := &pairing{axis: axisOf(table, arms), paired: map[[2]*arm]bool{}, compared: map[*arm]bool{}}
	for _, c := range claims {
		p.mark(c.of, c.over)
	}
	for _, rows := range lo.PartitionBy(arms, func(a *arm) string {
		rest := maps.Clone(a.keys)
		delete(rest, p.axis)
		return plan.FormatValue(rest)
	}) {
		p.pairAlike(rows)
		if !plan.NamesWork(p.axis) {
			p.pairStrays(rows)
		}
	}
	return p.comparisons
}

// axisOf is the target or, in a table with none, the first key that is a name, and if it can be,
// not that of a workload.
func axisOf(table *plan.Published, arms []*arm) string {
	names := slices.DeleteFunc(slices.Clone(table.Keys), func(key string) bool {
		return !slices.ContainsFunc(arms, func(a *arm) bool { _, isName := a.keys[key].(string); return isName })
	})
	if len(names) == 0 || slices.Contains(table.Keys, plan.KeyTarget) {
		return plan.KeyTarget
	}
	return names[max(0, slices.IndexFunc(names, func(key string) bool { return !plan.NamesWork(key) }))]
}

func (p *pairing) mark(a, b *arm) {
	p.paired[[2]*arm{a, b}], p.paired[[2]*arm{b, a}] = true, true
	if !same(a.keys[p.axis], b.keys[p.axis]) {
		p.compared[a], p.compared[b] = true, true
	}
}

func (p *pairing) add(a, b *arm) {
	if shared := sharedMetrics(a, b); len(shared) > 0 && !p.paired[[2]*arm{a, b}] {
		p.mark(a, b)
		p.comparisons = append(p.comparisons, rowComparison(a, b, shared))
	}
}

// pairAlike sets each row beside the earlier ones that were measured under its conditions.
func (p *pairing) pairAlike(rows []*arm) {
	for _, group := range lo.PartitionBy(rows, func(a *arm) string {
		point := plan.Selector{}
		for _, key := range conditions {
			if !slices.Contains(spelledFreely, key) {
				point[key] = a.facts[key]
			}
		}
		return plan.FormatValue(point)
	}) {
		for i, a := range group {
			for _, earlier := range group[:min(i, mostRivals)] {
				if sameConditions(a, earlier) {
					p.add(a, earlier)
				}
			}
		}
	}
}

// pairStrays finds the targets that meet no other under equal conditions,
// and sets each beside the nearest row of another.
// A sweep that merely goes further for one target than for the rest is fair.
func (p *pairing) pairStrays(rows []*arm) {
	for _, own := range lo.PartitionBy(rows, func(a *arm) string { return plan.FormatValue(a.keys[p.axis]) }) {
		if slices.ContainsFunc(own, func(a *arm) bool { return p.compared[a] }) {
			continue
		}
		var of, over *arm
		least := len(conditions) + 1
		for _, a := range own {
			for _, b := range rows[:min(len(rows), mostRivals)] {
				if same(a.keys[p.axis], b.keys[p.axis]) || len(sharedMetrics(a, b)) == 0 {
					continue
				}
				apart := slices.DeleteFunc(slices.Clone(conditions), func(key string) bool {
					return !statedApart(a, b, key)
				})
				if len(apart) < least {
					of, over, least = a, b, len(apart)
				}
			}
		}
		if of != nil {
			p.add(of, over)
		}
	}
}

func sharedMetrics(a, b *arm) []plan.Column {
	return slices.DeleteFunc(slices.Clone(a.shown), func(c plan.Column) bool { return !slices.Contains(b.shown, c) })
}
