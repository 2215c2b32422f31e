package compile

import (
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var coldStartLoad = loadKind{
	name:    plan.LoadColdStart,
	compile: func(_ settings, load *plan.Load) { load.Requests = 1 },
}

// checkColdStart refuses whatever needs the server before its first request.
func (c *compiler) checkColdStart(m *measure, cl *cell, target *schema.Block) {
	if target != nil && target.Spec != nil && target.Spec.Kind == plan.KindEndpoint {
		c.problems.Add(m.settings.at("targets"), "Invalid value", "A cold start is timed from the server's launch, "+
			"and %q is an endpoint that is already up. Make it a process.", target.Name)
	}
	for _, scrape := range m.settings.block.All("scrape") {
		c.problems.Add(scrape.At, "Not with a cold start",
			"A scrape needs a reading from before the window, when the server is not up yet.")
	}
	switch w := cl.Warmup; {
	case w == nil:
	case w.Duration > 0 || w.Requests > 0 || w.Reset != nil:
		m.settings.fail("warmup", "has traffic or a reset, after which the server would not be cold. "+
			"A cold start's warm-up can only cool the cards and run a command before")
	case w.Before != nil && (w.Before.Command == nil || mentions(w.Before.Command, plan.TargetURL)):
		m.settings.fail("warmup", "calls the target in its before block, when a cold start has not launched it yet")
	}
}

func mentions(texts []plan.Text, placeholder string) bool {
	return slices.ContainsFunc(texts, func(text plan.Text) bool { return strings.Contains(text.Reveal(), placeholder) })
}
