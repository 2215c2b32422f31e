package compile

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var gateSpec = &schema.Spec{Type: "gate", Name: schema.Named, Settings: []schema.Setting{
	{Name: "condition", Type: syntax("condition"), Required: true, Doc: "what must hold"},
	measuresSetting,
	{
		Name: "baseline", Type: selectorType,
		Doc: "the keys in which a cell's baseline differs from it; for a condition that reads `ratio`",
	},
	{Name: "message", Type: str, Doc: "shown when it does not hold"},
	{
		Name: "on_fail", Type: choice(plan.OnFail, plan.OnWarn, plan.OnRetry), Default: plan.OnFail,
		Doc: "fail the run and keep the trial, add a footnote, or set the attempt aside and try again",
	},
	{
		Name: "on_no_data", Type: choice(plan.OnFail, plan.OnWarn), Default: plan.OnFail,
		Doc: "what follows when the condition is null",
	},
	{
		Name: "retries", Type: whole(0, 100), Default: int64(3),
		Doc: "further attempts after the first, with `on_fail = \"retry\"`",
	},
}}

func (c *compiler) compileGates() {
	for _, block := range c.root.All("gate") {
		c.plan.Gates = append(c.plan.Gates, c.compileGate(block))
	}
	if c.problems.Reports() == 0 {
		c.implyGates()
	}
}

func (c *compiler) compileGate(block *schema.Block) plan.Gate {
	s := c.settings(block, c.global)
	gate := plan.Gate{
		Name: block.Name, Message: get[string](s, "message"), OnFail: get[string](s, "on_fail"),
		OnNoData: get[string](s, "on_no_data"),
	}
	if gate.OnFail == plan.OnRetry {
		gate.Retries = int(get[int64](s, "retries"))
	} else if s.has("retries") && s.sure("on_fail") && !c.varies(s, "on_fail") {
		s.fail("retries", `has an effect only with on_fail = "retry"`)
	}
	measures := c.findMeasures(s)
	attribute := block.Attributes["condition"]
	if attribute == nil {
		return gate
	}
	// The names are checked against all measures, so that a slip is told from a measure that lacks the name.
	doubtful := c.doubtful("measure")
	condition := c.deferred(attribute, observedBy(c.measures, doubtful).gateRoots()(deferredScope(c.anyCell())))
	gate.Condition = condition.stored
	gate.Scope = c.gateScope(s, condition)
	if condition.broken {
		return gate
	}
	measures = c.coverage(s, "condition", condition, measures)
	var cells []*cell
	for _, m := range measures {
		cells = append(cells, m.cells...)
	}
	if gate.Scope == plan.ScopeRatio {
		gate.Baseline, cells = c.compileBaseline(s, measures)
	}
	for _, m := range measures {
		covered := slices.DeleteFunc(slices.Clone(cells), func(cl *cell) bool { return cl.Measure != m.Name })
		c.checkCells(condition, covered, m.gateRoots, cty.Bool)
	}
	for _, cl := range cells {
		gate.Cells = append(gate.Cells, cl.ID)
	}
	slices.Sort(gate.Cells)
	return gate
}

// anyCell is the scope of a cell of any measure.
func (c *compiler) anyCell() scope {
	nobody := &measure{sweepShape: c.anySweep, targetShape: c.anyTarget}
	return nobody.scope(c.global, nil, unknownPoint, cty.DynamicVal)
}

func (c *compiler) gateScope(s settings, condition *expression) string {
	scope := plan.ScopeTrial
	if condition.readsAny("ratio") {
		scope = plan.ScopeRatio
	} else if condition.readsAny("cell") {
		scope = plan.ScopeCell
	}
	if scope != plan.ScopeTrial && condition.readsAny("trial", "extract", "scrape", "probe") {
		s.fail("condition", "reads both one attempt (trial, extract, scrape, "+
			"probe) and a cell's trials together (cell, ratio). Make it two gates")
		condition.broken = true
		return scope
	}
	if scope != plan.ScopeTrial && get[string](s, "on_fail") == plan.OnRetry {
		s.fail("on_fail", `cannot be "retry" for a gate that reads %s: `+
			`only a single attempt can be set aside, and measuring until a result passes would bias it`, scope)
	}
	if scope == plan.ScopeRatio && !s.has("baseline") && s.sure("baseline") {
		c.problems.Add(s.block.At, "Missing setting",
			"A condition that reads ratio needs a baseline, as in baseline = { graphs = false }.")
	} else if scope != plan.ScopeRatio && s.has("baseline") && !condition.broken {
		s.fail("baseline", "has an effect only on a condition that reads ratio")
	}
	return scope
}

// coverage gives the measures that have all that a condition reads. One that the block names must have it.
func (c *compiler) coverage(s settings, setting string, condition *expression, measures []*measure) []*measure {
	var covered []*measure
	for _, m := range measures {
		shapes := m.gateRoots(deferredScope(m.cells[0].scope)).shapes
		lacking := slices.IndexFunc(condition.reads, func(read hcl.Traversal) bool {
			step, _ := missingStep(read, shapes[read.RootName()])
			return step > 0 && (read.RootName() != "sweep" || !condition.tolerates(read))
		})
		if lacking < 0 {
			covered = append(covered, m)
		} else if read := condition.reads[lacking]; s.has("measures") && s.sure("measures") {
			c.problems.Add(read.SourceRange(), "Not in every measure",
				"The %s covers the measure %q, which has no %s.", s.block.Type, m.Name, spell(read))
		}
	}
	if len(covered) == 0 && len(measures) > 0 && !s.has("measures") && s.sure("measures") && !c.doubtful("measure") {
		s.fail(setting, "reads names that no one measure has together")
	}
	return covered
}

// tolerates reports whether a reference stands inside try or can.
func (e *expression) tolerates(read hcl.Traversal) bool {
	for _, call := range e.calls {
		if (call.Name == "try" || call.Name == "can") && call.Range().ContainsOffset(read.SourceRange().Start.Byte) {
			return true
		}
	}
	return false
}
