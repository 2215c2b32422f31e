package compile

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

const expectedColumn = "expected"

func compileMatch(s settings) *plan.Match {
	if !s.has("match") {
		return nil
	}
	switch value := get[cty.Value](s, "match"); {
	case value.RawEquals(cty.StringVal(expectedColumn)):
		return &plan.Match{Expected: true}
	case expr.IsMap(value):
		if selector := as[map[string]any](s, "match", selectorType, value); len(selector) > 0 {
			return &plan.Match{Cell: selector}
		}
	default:
		s.fail("match", `must be "expected", the keys of the cell to compare with, such as { users = 1 }, `+
			`or {} for each cell's own first trial, not %s`, schema.Describe(value))
	}
	return &plan.Match{}
}

// shareInputs gives the same inputs to measures whose replies are compared, and has a measure that
// another is compared with keep its replies.
func (c *compiler) shareInputs() {
	share := func(m *measure, with string) {
		if m.Inputs != plan.InputsSame && m.settings.has("inputs") {
			m.settings.fail("inputs", `cannot be "fresh" with %s, which compares replies to the same inputs`, with)
		}
		m.Inputs = plan.InputsSame
	}
	for i, m := range c.measures {
		if m.Match == nil || m.Match.Expected || !m.settings.has("match") {
			continue
		}
		share(m, "match")
		switch j := slices.IndexFunc(c.measures, func(other *measure) bool {
			return m.Match.Cell[plan.KeyMeasure] == other.Name
		}); {
		case j > i:
			m.settings.fail("match", "names the measure %q, which runs later. Move that one above this one",
				c.measures[j].Name)
		case j >= 0 && c.measures[j].requestTraits().RunsTool:
			m.settings.fail("match", "names the measure %q, whose replies go to another tool", c.measures[j].Name)
		case j >= 0:
			share(c.measures[j], "the match of the measure "+m.Name)
			if c.measures[j].Match == nil {
				c.measures[j].Match = &plan.Match{}
			}
		}
	}
}

// checkMatches reports a selector that leaves a cell with nothing to be compared with.
func (c *compiler) checkMatches() {
	if !c.cellsKnown() {
		return
	}
	for _, m := range c.measures {
		if !m.settings.has("match") || m.Match.Cell == nil || !c.checkSelector(m.settings, "match", m.Match.Cell) {
			continue
		}
		for _, cl := range m.cells {
			if c.plan.Baseline(&cl.Cell, m.Match.Cell) == nil {
				m.settings.fail("match", "gives %s no cell to be compared with: "+
					"that must have these values, and be like it in every other key", cl.scope.cell)
				break
			}
		}
	}
}
