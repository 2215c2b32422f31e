package compile

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/pipelines/internal/schema"
)

// checkUnusedBlocks finds the mistakes in provisions and warm-ups that no cell has, and leaves them out of the plan.
func (c *compiler) checkUnusedBlocks() {
	c.checkingUnused = true
	used := len(c.plan.Provisions)
	var unused []*schema.Block
	for _, block := range c.root.All("provision") {
		if !c.evaluated[block] {
			unused = append(unused, block)
			c.newFleet(unknownPoint, "").add(block, block.At)
		}
	}
	nobody := &measure{sweepShape: c.anySweep, targetShape: c.anyTarget}
	for _, block := range c.root.All("warmup") {
		if !c.evaluated[block] {
			c.compileWarmup(block, nobody.scope(c.global, nil, unknownPoint, cty.DynamicVal),
				c.newFleet(unknownPoint, ""))
		}
	}
	c.plan.Provisions = c.plan.Provisions[:used]
	// Any other mistake may be what hides the reference.
	if c.problems.Reports() == 0 {
		for _, block := range unused {
			c.checkForgottenHold(block)
		}
	}
}

// checkForgottenHold refuses a clock lock or solo that nothing names: its author would trust figures that never had it.
func (c *compiler) checkForgottenHold(block *schema.Block) {
	if block.Attributes["lock_sm_mhz"] == nil && block.Attributes["solo"] == nil {
		return
	}
	for _, e := range c.expressions {
		if slices.ContainsFunc(e.reads, func(read hcl.Traversal) bool {
			return read.RootName() == "provision" && (len(read) == 1 || expr.StepName(read[1]) == block.Name)
		}) || slices.ContainsFunc(e.literals, func(l literal) bool { return l.text == block.Name }) {
			return
		}
	}
	c.problems.Add(block.At, "Unused gpu",
		"No server names it, so the card would be neither locked nor kept solo. Add gpu = provision.%s to the server.",
		block.Name)
}
