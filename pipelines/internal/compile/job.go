package compile

import (
	"time"

	"github.com/zclconf/go-cty/cty"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var jobRequest = requestKind{
	judgedSpec(plan.RequestJob, callSettings(plan.InputID, schema.AnyRowColumn), pollSpec(true)),
	func(s settings, in scope, m *measure, cl *cell) {
		compileHTTP(s, in, m, cl)
		cl.Request.Poll = s.c.compilePoll(s.block.Find("poll", ""), cl)
	},
}

func pollSpec(required bool) *schema.Spec {
	return &schema.Spec{Type: "poll", Single: true, Required: required, Settings: []schema.Setting{
		{Name: "path", Type: syntax("string"), Required: true, Doc: "what to GET; here `reply` is the submission's"},
		{
			Name: "until", Type: syntax("condition"), Required: true,
			Doc: "holds for the `reply` of a job that has ended, well or not",
		},
		{
			Name: "interval", Type: duration(0), Default: plan.Duration(5 * time.Millisecond),
			Doc: "the pause after a poll that finds the job unfinished",
		},
	}}
}

func (c *compiler) compilePoll(block *schema.Block, cl *cell) *plan.Poll {
	if block == nil {
		return nil
	}
	s := c.settings(block, cl.scope)
	required := func(name string, want cty.Type) plan.Expr {
		if e := c.onReply(block, name, cl, want); e != nil {
			return *e
		}
		if block.Attributes[name] != nil {
			s.fail(name, "is null, but must have a value")
		}
		return plan.Expr{}
	}
	return &plan.Poll{
		Path: required("path", cty.String), Until: required("until", cty.Bool),
		Interval: get[plan.Duration](s, "interval"),
	}
}
