package compile

import (
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

var waiveSpec = &schema.Spec{Type: "waive", Name: schema.Named, Repeats: true, Settings: []schema.Setting{
	{Name: "reason", Type: str, Required: true, Doc: "why the finding is accepted; the page prints it"},
	{Name: "measures", Type: oneOrMore(reference("measure")), Doc: "limits it to findings about these measures"},
	{Name: "published", Type: oneOrMore(reference("published")), Doc: "and about these tables"},
}}

func (c *compiler) compileWaivers() {
	for _, block := range c.root.All("waive") {
		s := c.settings(block, c.global)
		waiver := plan.Waiver{Rule: block.Name, Reason: strings.TrimSpace(get[string](s, "reason"))}
		if !slices.Contains(plan.AuditRules, waiver.Rule) {
			c.problems.Add(block.At, "Unknown rule", "The audit has no rule %q.%s", waiver.Rule,
				diag.Suggest(waiver.Rule, plan.AuditRules))
		}
		if s.has("reason") && waiver.Reason == "" {
			s.fail("reason", "is empty. The page prints it beside the finding")
		}
		for _, subject := range []struct{ setting, blockType string }{
			{"measures", "measure"}, {"published", "published"},
		} {
			for _, name := range getList[string](s, subject.setting) {
				c.find(s, subject.setting, subject.blockType, name)
				waiver.Subjects = append(waiver.Subjects, subject.blockType+"."+name)
			}
		}
		if waiver.Subjects == nil {
			s.refuse("is empty. Leave it out to waive the rule everywhere", "measures", "published")
		}
		c.plan.Waivers = append(c.plan.Waivers, waiver)
	}
}
