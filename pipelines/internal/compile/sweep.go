package compile

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

// The limits on the size of a plan.
const (
	MaxCells       = 2000
	MaxSweepPoints = 20_000 // of one measure, before skip
	MaxTrials      = 20_000 // so that figures.json stays within what readers accept
	maxSweepKeys   = 64
)

// point is one setting of a sweep's keys, for expressions and for the plan.
type point struct {
	value  cty.Value
	params map[string]any
}

// unknownPoint stands in for the points of a sweep that has a mistake, so that the blocks are still checked.
var unknownPoint = point{value: cty.DynamicVal}

// expandSweep gives a sweep's keys in the order written, and its points. With a mistake, it gives no points.
func (c *compiler) expandSweep(s settings) (keys []string, points []point) {
	if !s.sure("sweep") {
		return nil, nil
	}
	if !s.has("sweep") {
		return nil, []point{{cty.EmptyObjectVal, map[string]any{}}}
	}
	sweep := get[cty.Value](s, "sweep")
	if as[any](s, "sweep", schema.Type{Form: schema.Data}, sweep) == nil {
		return nil, nil
	}
	rows := []cty.Value{sweep}
	if expr.IsList(sweep) {
		rows = sweep.AsValueSlice()
	}
	keys = c.sweepKeys(s, rows)
	if !s.sure("sweep") {
		return nil, nil
	}
	if expr.IsMap(sweep) {
		rows = product(s, keys, sweep.AsValueMap())
	}
	seen := map[string]bool{}
	for _, row := range rows {
		p := point{cty.ObjectVal(row.AsValueMap()), as[map[string]any](s, "sweep", schema.Type{Form: schema.Data}, row)}
		identity, _ := json.Marshal(p.params) // plain data
		if seen[string(identity)] {
			s.fail("sweep", "has the point %s twice. To measure it more often, raise repeats", identity)
			return keys, nil
		}
		seen[string(identity)] = true
		points = append(points, p)
	}
	return keys, points
}

func (c *compiler) sweepKeys(s settings, rows []cty.Value) []string {
	if len(rows) == 0 {
		s.fail("sweep", "is an empty list, which leaves nothing to measure")
	}
	found := map[string]bool{}
	for _, row := range rows {
		if row.IsNull() || !expr.IsMap(row) {
			s.fail("sweep", "must be a map of lists, such as { users = [1, 8] }, or a list of maps")
			return nil
		}
		for key := range row.AsValueMap() {
			found[key] = true
		}
	}
	if len(found) > maxSweepKeys {
		s.fail("sweep", "has more than the limit of %d keys", maxSweepKeys)
		return nil
	}
	var keys []string
	for _, key := range append(c.wordsOf(s.block.Attributes["sweep"], map[string]bool{}),
		slices.Sorted(maps.Keys(found))...) {
		if !found[key] {
			continue
		}
		delete(found, key)
		keys = append(keys, key)
		if key == plan.KeyTarget || key == plan.KeyMeasure {
			s.fail("sweep", "cannot have the key %q, which every cell has already", key)
		} else if !schema.ValidName(key) {
			s.fail("sweep", "cannot have the key %.70q. %s", key, schema.NameRule)
		}
	}
	return keys
}

// wordsOf lists the keys and strings written in an attribute and in what it reads, since a map's value has no order.
// A variable's default counts even if another value was given: --var does not keep an order.
func (c *compiler) wordsOf(attribute *hclsyntax.Attribute, visited map[string]bool) []string {
	e := c.expressions[attribute]
	if e == nil {
		return nil
	}
	var words []string
	for _, read := range e.reads {
		if len(read) < 2 || visited[spell(read[:2])] {
			continue
		}
		visited[spell(read[:2])] = true
		name := expr.StepName(read[1])
		if l := c.locals[name]; l != nil && read.RootName() == "local" {
			words = append(words, c.wordsOf(l.attribute, visited)...)
		} else if block := c.root.Find("variable", name); block != nil && read.RootName() == "var" {
			words = append(words, c.wordsOf(block.Attributes["default"], visited)...)
		}
	}
	own := make([]string, len(e.literals))
	for i, l := range e.literals {
		own[i] = l.text
	}
	return append(own, words...)
}

// product combines the lists so that the last key varies fastest. A value that is not a list is a list of one.
func product(s settings, keys []string, lists map[string]cty.Value) []cty.Value {
	choices := make([][]cty.Value, len(keys))
	count := 1
	for i, key := range keys {
		choices[i] = []cty.Value{lists[key]}
		if expr.IsList(lists[key]) && !lists[key].IsNull() {
			choices[i] = lists[key].AsValueSlice()
		}
		count *= len(choices[i])
		if count == 0 {
			s.fail("sweep", "has no values for %q, which leaves nothing to measure", key)
			return nil
		} else if count > MaxSweepPoints {
			s.fail("sweep", "has more than the limit of %d points", MaxSweepPoints)
			return nil
		}
	}
	rows := make([]cty.Value, count)
	for n := range rows {
		row, rest := map[string]cty.Value{}, n
		for i, key := range slices.Backward(keys) {
			row[key], rest = choices[i][rest%len(choices[i])], rest/len(choices[i])
		}
		rows[n] = cty.ObjectVal(row)
		if s.c.budget.Spent() {
			return nil
		}
		if err := s.c.budget.Admit(rows[n]); err != nil {
			s.fail("sweep", "is too large: %v", err)
			return nil
		}
	}
	return rows
}
