package page

import (
	"fmt"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/reports/internal/describe"
	"assay/reports/internal/format"
)

func (c *cell) value(key string) string { return describe.Value(c.Cell, key) }

// allKeys lists the keys of cells: measure, target, and those of their sweeps as written.
func allKeys(cells []*cell) []string {
	keys := []string{plan.KeyMeasure, plan.KeyTarget}
	for _, measure := range format.Distinct(format.Map(cells, func(c *cell) *plan.Measure { return c.MeasureSpec })) {
		keys = append(keys, measure.SweepKeys...)
	}
	return format.Distinct(keys)
}

func varies(cells []*cell, key string) bool {
	return slices.ContainsFunc(cells, func(c *cell) bool { return c.value(key) != cells[0].value(key) })
}

// namingKeys are the keys that tell cells apart, with every sweep key. There is always one.
func namingKeys(cells []*cell) []string {
	keys := slices.DeleteFunc(allKeys(cells), func(key string) bool { return builtInKey(key) && !varies(cells, key) })
	if len(keys) == 0 {
		return []string{plan.KeyTarget}
	}
	return keys
}

// rowKeys are namingKeys, with the target if the run has others.
func (r *run) rowKeys(cells []*cell) []string {
	keys := namingKeys(cells)
	if varies(r.cells, plan.KeyTarget) && !slices.Contains(keys, plan.KeyTarget) {
		return append([]string{plan.KeyTarget}, keys...)
	}
	return keys
}

// runKeys tell some cells from all others of the run.
func (r *run) runKeys(cells []*cell) []string {
	keys := slices.DeleteFunc(namingKeys(r.cells), func(key string) bool { return countValues(cells, key) == 0 })
	if len(keys) == 0 {
		return []string{plan.KeyTarget}
	}
	return keys
}

func builtInKey(key string) bool { return key == plan.KeyMeasure || key == plan.KeyTarget }

// name spells the cell's values of some keys, as in "ours, users=32".
func (c *cell) name(keys []string) string {
	var parts []string
	for _, key := range keys {
		if value := c.value(key); builtInKey(key) {
			parts = append(parts, value)
		} else if value != "" {
			parts = append(parts, fmt.Sprintf("%s=%s", key, value))
		}
	}
	if len(parts) > 1 && keys[0] == plan.KeyMeasure {
		return parts[0] + ": " + strings.Join(parts[1:], ", ")
	}
	return strings.Join(parts, ", ")
}
