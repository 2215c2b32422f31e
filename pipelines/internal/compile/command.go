package compile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

var toolText = text(plan.TargetURL, plan.OutputFile, plan.SelfSeed)

var commandRequest = requestKind{commandSpec, compileTool}

var commandSpec = requestSpec(plan.RequestCommand,
	schema.Setting{
		Name: "command", Type: listOf(toolText), Required: true, Doc: "the tool and its arguments; no shell reads them",
	},
	schema.Setting{Name: "env", Type: mapOf(toolText), Doc: "environment variables to add"},
	schema.Setting{
		Name: "tool", Type: choice(plan.Tools...), Unset: "told from the program's name, or else from its results",
		Doc: "whose results it gives",
	},
	schema.Setting{
		Name: "version_command", Type: listOf(text()),
		Doc: "a command whose output the run records as the tool's version",
	},
	schema.Setting{Name: "timeout", Type: span, Default: seconds(3600), Doc: "the longest that the tool may run"},
)

var toolSelf = cty.ObjectVal(map[string]cty.Value{
	"output": cty.StringVal(plan.OutputFile), "seed": cty.StringVal(plan.SelfSeed),
})

func compileTool(s settings, _ scope, _ *measure, cl *cell) {
	request := &cl.Request
	request.Command = &plan.Command{
		Command: compileCommand(s, "command"), Env: compileEnv(s), VersionCommand: compileCommand(s, "version_command"),
	}
	if s.sure("tool") {
		request.Tool = cmp.Or(get[string](s, "tool"), guessTool(request.Command.Command))
	}
}

// guessTool gives "" unless the command leaves no doubt.
func guessTool(command []plan.Text) string {
	if len(command) == 0 || command[0].Sensitive() != nil {
		return ""
	}
	hasArgument := func(prefixes ...string) bool {
		return slices.ContainsFunc(command[1:], func(argument plan.Text) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool {
				return strings.HasPrefix(argument.Reveal(), prefix)
			})
		})
	}
	switch program := path.Base(command[0].Reveal()); {
	case program == "wrk" && hasArgument("-R", "--rate"): // wrk2 builds a program of that name too
		return "wrk2"
	case slices.Contains(plan.Tools, program):
		return program
	case strings.HasPrefix(program, "python") && hasArgument("sglang.bench_serving"):
		return "sglang"
	}
	return ""
}

// checkExternal refuses what needs assay's own requests.
func checkExternal(m *measure, cl *cell) {
	const reason = "needs assay to send the requests, and with a command request another tool does"
	m.settings.refuse(reason, "match")
	if cl.SLO != nil {
		m.settings.fail("slo", reason)
	}
	if w := cl.Warmup; w != nil && (w.Duration > 0 || w.Requests > 0) {
		m.settings.fail("warmup", "has traffic, which %s. Run the tool in the warm-up's before block instead", reason)
	}
}
