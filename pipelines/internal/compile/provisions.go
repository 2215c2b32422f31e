package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

// provisionKind is one kind of provision block.
type provisionKind struct {
	spec *schema.Spec
	// hasSelf lets its settings read self.port and the like.
	hasSelf bool
	// compile adds what is particular to the kind.
	compile func(settings, *plan.Provision)
}

var provisionKinds = append(engineKinds(), processKind, containerKind, endpointKind, gpuKind)

func provisionSpecs() (specs []*schema.Spec) {
	for _, kind := range provisionKinds {
		specs = append(specs, kind.spec)
	}
	return specs
}

// serverSettings are those that every kind of server has.
var serverSettings = []schema.Setting{
	{
		Name: "gpu", Type: reference("provision"), Unset: "the default card is watched, if the server is local",
		Doc: "the cards that it runs on",
	},
	{
		Name: "host", Type: reference("host"), Unset: "that of its `gpu`, or this machine",
		Doc: "where it runs; replicas spread over a group",
	},
	{Name: "uses", Type: oneOrMore(reference("provision")), Doc: "other provisions to start first and to watch"},
	{
		Name: "vars", Type: mapOf(schema.Type{Form: schema.Data}),
		Doc: "values that a measure reads as `target.vars.NAME`",
	},
	{Name: "facts", Type: mapOf(str), Doc: "what the report should state but cannot observe, such as `precision`"},
}

var replicasSetting = schema.Setting{
	Name: "replicas", Type: whole(1, 256), Default: int64(1), Doc: "copies to start; clients spread evenly over them",
}

func serverSpec(kind string, readyPath any, readySeconds int, own ...schema.Setting) *schema.Spec {
	ready := &schema.Spec{Type: "ready", Single: true, Settings: []schema.Setting{
		{
			Name: "path", Type: str, Default: readyPath, Unset: "the port accepts a connection",
			Doc: "the server is ready once this answers 2xx",
		},
		{
			Name: "completion", Type: boolean, Default: false,
			Doc: "and once it has generated one token through the OpenAI API",
		},
		{Name: "timeout", Type: span, Default: seconds(readySeconds), Doc: "the longest wait for that"},
	}}
	return &schema.Spec{
		Type: "provision", Kind: kind, Name: schema.Named, Settings: slices.Concat(own, serverSettings),
		Blocks: []*schema.Spec{ready},
	}
}

var ownText = text(plan.SelfPort, plan.SelfAddress, plan.SelfDir, schema.AnyProvisionURL)

var selfValue = cty.ObjectVal(map[string]cty.Value{
	"port": cty.StringVal(plan.SelfPort), "address": cty.StringVal(plan.SelfAddress),
	"dir": cty.StringVal(plan.SelfDir),
})

func (f *fleet) compileProvision(block *schema.Block) plan.Provision {
	kind := provisionKinds[slices.IndexFunc(provisionKinds, func(k provisionKind) bool { return k.spec == block.Spec })]
	in := f.scope
	if kind.hasSelf {
		in = in.with("self", selfValue)
	}
	s := f.c.settings(block, in)
	p := plan.Provision{
		Kind: block.Spec.Kind, Name: block.Name, Replicas: int(get[int64](s, "replicas")), Facts: compileFacts(s),
	}
	kind.compile(s, &p)
	if !p.Serves() {
		p.Host = f.c.compileHost(s, nil)
		return p
	}
	ready := block.Find("ready", "")
	if ready == nil {
		ready = schema.NewBlock(block.Spec.Blocks[0], block.At)
	}
	readiness := f.c.settings(ready, in)
	p.Ready = plan.Ready{
		Path: plainPath(readiness), Completion: get[bool](readiness, "completion"),
		Timeout: get[plan.Duration](readiness, "timeout"),
	}
	p.Needs = f.compileNeeds(s, &p)
	p.Host = f.c.compileHost(s, p.Needs)
	if p.FixedPort() != 0 && p.Replicas > len(f.c.plan.MachinesOf(p.Host)) && s.sure("host") {
		s.fail("port", "cannot be shared by %d replicas. Leave it out, and give the program self.port", p.Replicas)
	}
	return p
}

func (f *fleet) compileNeeds(s settings, p *plan.Provision) []int {
	var needs []int
	need := func(setting string, block *schema.Block) {
		if block == nil {
			return
		}
		if index := f.add(block, s.at(setting)); index >= 0 && !slices.Contains(needs, index) {
			needs = append(needs, index)
		}
	}
	if s.has("gpu") {
		card := f.c.find(s, "gpu", "provision", get[string](s, "gpu"))
		if card != nil && card.Spec != nil && card.IsServer() {
			s.fail("gpu", `names %q, which is a server and not a provision "gpu"`, card.Name)
		} else {
			need("gpu", card)
		}
	}
	for _, name := range getList[string](s, "uses") {
		need("uses", f.c.find(s, "uses", "provision", name))
	}
	for i, texts := range textsOf(p) {
		for _, server := range f.c.serversIn(s, textSettings[i], texts) {
			need(textSettings[i], server)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Engine)) {
		for _, server := range f.c.serversIn(s, name, []plan.Text{plan.NewText(p.Engine[name])}) {
			need(name, server)
		}
	}
	return needs
}

// textSettings are the settings whose values textsOf gives.
var textSettings = [...]string{"command", "env", "files", "version_command", "headers"}

func textsOf(p *plan.Provision) [len(textSettings)][]plan.Text {
	byKey := func(m map[string]plan.Text) (sorted []plan.Text) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			sorted = append(sorted, m[key])
		}
		return sorted
	}
	program := p.Program()
	return [...][]plan.Text{
		program.Command, byKey(program.Env), byKey(program.Files), program.VersionCommand, byKey(p.Access().Headers),
	}
}

// serversIn lists the servers whose addresses stand in a setting's texts.
func (c *compiler) serversIn(s settings, setting string, texts []plan.Text) []*schema.Block {
	var servers []*schema.Block
	for _, text := range texts {
		for _, late := range schema.Placeholders(text.Reveal()) {
			if late.Provision == "" {
				continue
			}
			if block := c.root.Find("provision", late.Provision); block != nil && block.IsServer() {
				servers = append(servers, block)
			} else if !c.doubtful("provision") {
				s.fail(setting, "holds %s, but there is no such server", late.Text)
			}
		}
	}
	return servers
}

func compileCommand(s settings, name string) []plan.Text {
	command := getList[plan.Text](s, name)
	if s.has(name) && (len(command) == 0 || command[0].Reveal() == "") {
		s.fail(name, "must start with the program to run")
	}
	if slices.ContainsFunc(command, holdsNUL) {
		s.fail(name, "cannot hold a NUL character")
	}
	return command
}

func compileEnv(s settings) map[string]plan.Text {
	env := getMap[plan.Text](s, "env")
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name == "" || strings.ContainsAny(name, "=\x00") || holdsNUL(env[name]) {
			s.fail("env",
				"has %.70q, but a name cannot be empty or hold an equals sign, and nothing may hold a NUL character",
				name)
		}
	}
	return env
}

func holdsNUL(text plan.Text) bool { return strings.ContainsRune(text.Reveal(), 0) }

// targetVars evaluates a server's vars alone, for the plan and for expressions.
func (c *compiler) targetVars(block *schema.Block, in scope) (map[string]any, cty.Value) {
	if block.Spec == nil {
		return nil, cty.DynamicVal
	}
	s := c.noSettings(block)
	s.evaluate("vars", in)
	if !s.sure("vars") {
		return nil, cty.DynamicVal
	}
	vars := getMap[any](s, "vars")
	return vars, expr.FromJSON(vars)
}

// findTargetShape names all servers' vars, if each block spells its own out. It must come before any is evaluated.
func (c *compiler) findTargetShape() cty.Type {
	var names []string
	spelled := !c.doubtful("provision")
	for _, block := range c.root.All("provision") {
		spelled = spelled && block.Spec != nil && !block.Doubtful["vars"]
		if attribute := block.Attributes["vars"]; attribute != nil {
			object, ok := attribute.Expr.(*hclsyntax.ObjectConsExpr)
			spelled = spelled && ok
			if ok {
				for _, item := range object.Items {
					names = append(names, schema.LiteralKey(item))
				}
			}
		}
	}
	vars := anyShape
	if spelled && !slices.Contains(names, "") {
		vars = shapeOf(names, anyShape)
	}
	return cty.Object(map[string]cty.Type{"name": cty.String, "url": cty.String, "vars": vars})
}
