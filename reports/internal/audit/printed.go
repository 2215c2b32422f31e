package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/format"
)

func printedModel(p *plan.Plan, e edition) *model {
	m := &model{adopted: p.AdoptedFrom != ""}
	for i := range p.Published {
		table := &p.Published[i]
		arms := format.Map(table.Rows, func(row plan.PublishedRow) *arm { return printedArm(table, row) })
		labelRows(arms, table.Keys)
		claims := claimsOf(table, arms, e)
		if e > firstEdition {
			arms = withoutTotals(table, arms)
		}
		m.arms = append(m.arms, arms...)
		m.comparisons = slices.Concat(m.comparisons, claims, rowsSideBySide(table, arms, claims))
	}
	return m
}

// withoutTotals leaves out the rows that sum up the others, which are no arms.
func withoutTotals(table *plan.Published, rows []*arm) (arms []*arm) {
	for i, a := range rows {
		if !table.Rows[i].IsTotal() {
			arms = append(arms, a)
		}
	}
	if arms == nil {
		return rows
	}
	timed := len((&model{arms: arms}).timed())
	for _, a := range arms {
		a.siblings = len(arms)
		if len(a.speeds()) > 0 {
			a.siblings = timed
		}
	}
	return arms
}

func printedArm(table *plan.Published, row plan.PublishedRow) *arm {
	a := &arm{
		subject: "published." + table.Name, source: table.Source, basis: printed,
		keys: plan.Selector{}, facts: facts{}, figures: map[string]figure{},
	}
	maps.Copy(a.facts, row.Method)
	for key, value := range row.Keys {
		if _, isFact := plan.MethodKeyNamed(key); !isFact {
			a.keys[key] = value
		} else if !a.facts.has(key) {
			a.facts[key] = value
		}
	}
	for _, column := range table.Metrics {
		number, ok := row.Figures[column.Name]
		if !ok {
			continue
		}
		f := printedFigure(number)
		// A source that gives one spread for a row means its results, not their conditions.
		if isSpeed(column) && a.facts.has("spread") {
			f.spread = new(a.facts.number("spread"))
		}
		if isSpeed(column) && a.facts.has("rel_iqr") {
			f.relIQR = new(a.facts.number("rel_iqr"))
		}
		a.figures[column.Name], a.shown = f, append(a.shown, column)
		a.generates = a.generates || strings.Contains(column.Name, metric.TTFT) ||
			strings.Contains(column.Name, metric.TPOT)
	}
	_, hasClock := a.figures[metric.GPUClock]
	_, hasShare := a.figures[metric.GPUThermalShare]
	a.onGPU = a.facts.namesGPU() || !a.facts.has("device") &&
		(hasClock || hasShare || a.facts.has("thermal_share") || a.facts.has("throttled") || a.facts.has("solo"))
	a.generates = a.generates || a.facts.has("output_tokens")
	if a.facts.text("inputs") == plan.InputsSame {
		a.repeats = "every trial sends the same inputs"
	}
	return a
}

func printedFigure(number plan.Printed) figure {
	f := figure{
		text: number.Text, value: number.Value, low: number.Low, high: number.High, min: number.Value,
		max: number.Value, band: number.Range,
	}
	if number.Range {
		f.text = strings.Replace(number.Text, "..", " to ", 1)
		if _, err := fmt.Sscanf(strings.NewReplacer("~", "", ",", "").Replace(f.text), "%g to %g", &f.min,
			&f.max); err != nil {
			f.min, f.max = number.Low, number.High
		}
	}
	return f
}

// labelRows uses the keys, and then as many facts as it takes to tell the rows apart.
func labelRows(arms []*arm, keys []string) {
	distinct := func(keys []string) int {
		labelArms(arms, keys)
		labels := map[string]bool{}
		for _, a := range arms {
			labels[a.label()] = true
		}
		return len(labels)
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, isFact := plan.MethodKeyNamed(key)
		return isFact
	})
	candidates := slices.Clone(conditions)
	for _, key := range plan.MethodKeys {
		candidates = append(candidates, key.Name)
	}
	told := distinct(keys)
	for _, key := range candidates {
		if told == len(arms) {
			break
		}
		if more := distinct(append(slices.Clip(keys), key)); more > told {
			keys, told = append(keys, key), more
		}
	}
	labelArms(arms, keys)
}

func claimsOf(table *plan.Published, arms []*arm, e edition) (comparisons []*comparison) {
	for _, claim := range table.Claims {
		if !table.Fits(claim) {
			continue
		}
		c := rowComparison(arms[claim.OfRow], arms[claim.OverRow], named(table.Metrics, []string{claim.Metric}))
		c.standing = claimed
		if claim.Ratio != nil && e > firstEdition {
			c.ratio = new(printedFigure(claim.Ratio.AsRatio()))
		} else if claim.Ratio != nil {
			c.ratio = new(printedFigure(*claim.Ratio))
		}
		comparisons = append(comparisons, c)
	}
	return comparisons
}

// rowComparison takes a fact for the point of the comparison if no key tells the rows apart.
// Where it was timed and by whom is never the point of a claim about speed.
func rowComparison(of, over *arm, metrics []plan.Column) *comparison {
	onlyFactsDiffer := len(differingKeys(of, over)) == 0
	return &comparison{subject: of.subject, of: of, over: over, metrics: metrics, studies: func(key string) bool {
		return onlyFactsDiffer && key != "timed_at" && key != "origin"
	}}
}
