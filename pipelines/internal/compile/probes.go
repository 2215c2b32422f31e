package compile

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var probeSpec = &schema.Spec{Type: "probe", Name: schema.Named, Blocks: []*schema.Spec{pollSpec(false)},
	Settings: slices.Concat(callSettings(plan.InputID), []schema.Setting{
		{
			Name: "credentials", Type: boolean, Default: true,
			Doc: "send the endpoint's `headers` too; those of the request block are never sent",
		},
		requestTimeout(30),
		okSetting,
	})}

var probeShape = cty.Object(map[string]cty.Type{
	"ok": cty.Bool, "status": cty.Number, "failed": cty.Number, "replicas": cty.Number,
})

func (c *compiler) compileProbes(m *measure, cl *cell) {
	for _, block := range m.settings.block.All("probe") {
		if cl.Load.TimesStartup() {
			c.problems.Add(block.At, "Not with a cold start",
				"A probe is made before the window, when the server is not up yet.")
		}
		s := c.settings(block, cl.scope.with("input", inputValue))
		request := plan.Request{
			Kind: plan.RequestHTTP, HTTPCall: compileCall(s), Timeout: get[plan.Duration](s, "timeout"),
			OK: c.onReply(block, "ok", cl, cty.Bool), Poll: c.compilePoll(block.Find("poll", ""), cl),
		}
		if request.Poll != nil {
			request.Kind = plan.RequestJob
		}
		cl.Probes = append(cl.Probes,
			plan.Probe{Name: block.Name, Request: request, Anonymous: !get[bool](s, "credentials")})
	}
}

// probeGates judges each probe that no written gate reads, which could otherwise fail unseen.
func (c *compiler) probeGates(cl *plan.Cell) (gates []plan.Gate) {
	for _, probe := range cl.Probes {
		if slices.ContainsFunc(c.plan.TrialGates(cl.ID), func(gate *plan.Gate) bool {
			condition, err := expr.Compile(gate.Condition)
			return err == nil && condition.Reads("probe", probe.Name)
		}) {
			continue
		}
		read := "probe." + probe.Name
		if !hclsyntax.ValidIdentifier(probe.Name) {
			read = fmt.Sprintf("probe[%q]", probe.Name)
		}
		gates = append(gates, implied("probe_"+probe.Name, plan.OnFail, plan.OnFail, read+".failed == 0",
			fmt.Sprintf("The probe %q did not get the reply that it expects from every replica.", probe.Name)))
	}
	return gates
}
