package compile

import (
	"maps"
	"reflect"
	"slices"

	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

// selectorType is the type of a map that picks cells or rows by their keys.
var selectorType = mapOf(schema.Type{Form: schema.Key})

// compileBaseline gives a baseline setting, and those of the measures' cells that have another cell as their baseline.
func (c *compiler) compileBaseline(s settings, measures []*measure) (plan.Selector, []*cell) {
	var all []*cell
	for _, m := range measures {
		all = append(all, m.cells...)
	}
	selector := plan.Selector(getMap[any](s, "baseline"))
	if s.has("baseline") && len(selector) == 0 {
		s.fail("baseline",
			"is empty. It needs a key of the cells, such as { graphs = false } or { target = \"theirs\" }")
	}
	if !s.has("baseline") || len(measures) == 0 || !c.cellsKnown() || !c.checkSelector(s, "baseline", selector) {
		return selector, all
	}
	compared := slices.DeleteFunc(all, func(cl *cell) bool { return !hasBaseline(c.plan, cl.ID, selector) })
	if len(compared) == 0 {
		s.fail("baseline", "gives no cell another to be compared with: "+
			"that must have these values, and be like the cell in every other key")
	}
	return selector, compared
}

func hasBaseline(p *plan.Plan, cell int, selector plan.Selector) bool {
	baseline := p.Baseline(&p.Cells[cell], selector)
	return baseline != nil && baseline.ID != cell
}

// checkSelector reports each key and value that no cell has, and says whether there is none.
func (c *compiler) checkSelector(s settings, setting string, selector plan.Selector) bool {
	before := c.problems.Reports()
	keys := keysOf(c.measures)
	for _, key := range slices.Sorted(maps.Keys(selector)) {
		if !slices.Contains(keys, key) {
			c.problems.Add(s.atPart(setting, key), "Unknown cell key", "No cell has the key %q.%s", key,
				diag.Suggest(key, keys))
			continue
		}
		var spelled []string
		found := false
		for i := range c.plan.Cells {
			if value, has := c.plan.Cells[i].Keys()[key]; has {
				found = found || reflect.DeepEqual(value, selector[key])
				spelled = append(spelled, plan.FormatValue(value))
			}
		}
		wanted := plan.FormatValue(selector[key])
		if !found && slices.Contains(spelled, wanted) {
			c.problems.Add(s.atPart(setting, key), "Unknown value",
				"The cells have %s = %s, but of another type: check the quotes.", key, wanted)
		} else if !found {
			c.problems.Add(s.atPart(setting, key), "Unknown value", "No cell has %s = %s.%s", key, wanted,
				diag.Suggest(wanted, sortedSet(spelled)))
		}
	}
	return c.problems.Reports() == before
}

func keysOf(measures []*measure) []string {
	var keys []string
	for _, m := range measures {
		keys = append(keys, m.keys()...)
	}
	return sortedSet(keys)
}
