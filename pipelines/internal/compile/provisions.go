package compile

import (
	"crypto/x509"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/engine"
	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

func provisionSpecs() []*schema.Spec {
	var specs []*schema.Spec
	for _, kind := range engine.Kinds() {
		specs = append(specs, engineSpec(kind))
	}
	return append(specs, processSpec, endpointSpec, gpuSpec)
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

var processSpec = serverSpec(plan.KindProcess, nil, 60,
	schema.Setting{
		Name: "command", Type: listOf(ownText), Required: true,
		Doc: "the program and its arguments; no shell reads them",
	},
	schema.Setting{Name: "env", Type: mapOf(ownText), Doc: "environment variables to add"},
	schema.Setting{
		Name: "port", Type: whole(1, 65535), Unset: "a free one",
		Doc: "the port that it listens on, read as `self.port`",
	},
	schema.Setting{
		Name: "files", Type: mapOf(ownText),
		Doc: "contents by file name, written to `self.dir` before it starts; never sensitive",
	},
	schema.Setting{
		Name: "version_command", Type: listOf(text()),
		Doc: "a command whose output the run records as the program's version",
	},
	schema.Setting{
		Name: "hash_files", Type: oneOrMore(str), Doc: "files whose SHA-256 the run records, such as a model; " +
			"it keeps a copy of a small one in the pipeline's folder, such as the server's script",
	},
	replicasSetting,
)

var endpointSpec = serverSpec(plan.KindEndpoint, nil, 10,
	schema.Setting{Name: "url", Type: str, Doc: "its http or https address, perhaps with a path prefix"},
	schema.Setting{Name: "urls", Type: oneOrMore(str), Doc: "or several, over which clients spread evenly"},
	schema.Setting{Name: "headers", Type: mapOf(text()), Doc: "headers for every request to it"},
	schema.Setting{Name: "ca_file", Type: str, Doc: "PEM certificates to trust in place of the system's"},
)

var gpuSpec = &schema.Spec{Type: "provision", Kind: plan.KindGPU, Name: schema.Named, Settings: []schema.Setting{
	{
		Name: "devices", Type: oneOrMore(str), Unset: "the first",
		Doc: "indices among the cards that `CUDA_VISIBLE_DEVICES` shows, or UUIDs",
	},
	{Name: "host", Type: reference("host"), Unset: "that of the servers that name it", Doc: "where the cards are"},
	{Name: "lock_sm_mhz", Type: whole(1, 10000), Doc: "hold the SM clock here during the run"},
	{Name: "solo", Type: boolean, Default: false, Doc: "no other process may use the cards in a window"},
}}

var selfValue = cty.ObjectVal(map[string]cty.Value{
	"port": cty.StringVal(plan.SelfPort), "address": cty.StringVal(plan.SelfAddress),
	"dir": cty.StringVal(plan.SelfDir),
})

func (f *fleet) compileProvision(block *schema.Block) plan.Provision {
	in := f.scope
	if block.Spec.Kind == plan.KindProcess {
		in = in.with("self", selfValue)
	}
	s := f.c.settings(block, in)
	p := plan.Provision{
		Kind: block.Spec.Kind, Name: block.Name, Replicas: int(get[int64](s, "replicas")), Facts: compileFacts(s),
	}
	switch p.Kind {
	case plan.KindGPU:
		p.GPU, p.Host = compileGPU(s), f.c.compileHost(s, nil)
		return p
	case plan.KindProcess:
		p.Process = compileProcess(s)
	case plan.KindEndpoint:
		p.Endpoint = compileEndpoint(s)
	default:
		p.Engine, p.Secrets = compileEngine(s)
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
	if p.Process != nil && p.Process.Port != 0 && p.Replicas > len(f.c.plan.MachinesOf(p.Host)) && s.sure("host") {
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

func textsOf(p *plan.Provision) (texts [len(textSettings)][]plan.Text) {
	byKey := func(m map[string]plan.Text) (sorted []plan.Text) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			sorted = append(sorted, m[key])
		}
		return sorted
	}
	if p.Process != nil {
		copy(texts[:],
			[][]plan.Text{p.Process.Command, byKey(p.Process.Env), byKey(p.Process.Files), p.Process.VersionCommand})
	}
	if p.Endpoint != nil {
		texts[len(texts)-1] = byKey(p.Endpoint.Headers)
	}
	return texts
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

func compileProcess(s settings) *plan.Process {
	p := &plan.Process{
		Command: compileCommand(s, "command"), VersionCommand: compileCommand(s, "version_command"),
		Env: compileEnv(s), Files: getMap[plan.Text](s, "files"),
		Port: int(get[int64](s, "port")), HashFiles: getList[string](s, "hash_files"),
	}
	for _, name := range p.HashFiles {
		s.c.carry(name)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		if !filepath.IsLocal(name) || name == "." || strings.ContainsAny(name, "/\x00") {
			s.fail("files", `has %.70q, which is not a plain file name such as "nginx.conf"`, name)
		} else if secrets := p.Files[name].Sensitive(); secrets != nil && s.c.Pinned == nil {
			// A rerun goes on writing a key that an earlier release let through.
			s.fail("files", "would write the sensitive variable %q to a file. Pass it in env", secrets[0])
		}
	}
	texts := textsOf(&plan.Provision{Process: p})
	if p.Port == 0 && !mentions(slices.Concat(texts[:]...), plan.SelfPort) &&
		s.sure("command", "env", "files", "port") {
		s.c.problems.Add(s.block.At, "Unknown port", "Nothing says where this process listens. "+
			"Give it self.port in command, env or files, or set port to the one that it uses.")
	}
	return p
}

func compileEndpoint(s settings) *plan.Endpoint {
	// One that no cell has may wait for a variable,
	// and so needs no placeholder address that a run could reach by mistake.
	waits := s.c.checkingUnused && (s.block.Attributes["url"] != nil || s.block.Attributes["urls"] != nil)
	s.oneOf("url", "urls", !waits)
	e := &plan.Endpoint{Headers: compileHeaders(s)}
	if s.has("url") {
		e.URLs = append(e.URLs, checkURL(s, "url", get[string](s, "url")))
	}
	for _, address := range getList[string](s, "urls") {
		e.URLs = append(e.URLs, checkURL(s, "urls", address))
	}
	if s.has("urls") && len(e.URLs) == 0 {
		s.fail("urls", "is empty")
	}
	if name := get[string](s, "ca_file"); name != "" {
		if in, err := s.c.readInput(name); err != nil {
			s.fail("ca_file", "%v", err)
		} else {
			e.CAFile = in.spelled
			if in.check("ca_file", checkCertificates) != nil {
				s.fail("ca_file", "%q holds no certificate in PEM form", name)
			}
		}
	}
	return e
}

func checkCertificates(content []byte) error {
	if !x509.NewCertPool().AppendCertsFromPEM(content) {
		return errors.New("no certificate")
	}
	return nil
}

var device = regexp.MustCompile(`^(0|[1-9][0-9]{0,3}|(GPU|MIG)-[0-9a-fA-F-]+)$`)

func compileGPU(s settings) *plan.GPU {
	gpu := &plan.GPU{
		Devices: getList[string](s, "devices"), LockSMMHz: int(get[int64](s, "lock_sm_mhz")),
		Solo: get[bool](s, "solo"),
	}
	seen := map[string]bool{}
	for _, name := range gpu.Devices {
		if !device.MatchString(name) {
			s.fail("devices", `has %.70q, which is neither an index such as 0 nor a UUID such as "GPU-8f6c..."`, name)
		} else if seen[name] {
			s.fail("devices", "names %s twice", name)
		}
		seen[name] = true
	}
	return gpu
}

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
