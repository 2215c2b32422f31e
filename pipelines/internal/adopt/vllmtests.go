package adopt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/document"
	"assay/pipelines/internal/adopt/shell"
	"assay/pipelines/internal/adopt/value"
)

// vLLM's serving tests are run by its run-performance-benchmarks.sh, which pastes each test's parameters into two
// command lines and hands them to bash. So does this file.

func vllmTestList(root *document.Node) []*document.Node {
	return cmp.Or(root.Get("tests"), root).OneOrMore()
}

func isVLLMTests(root *document.Node) bool {
	tests := vllmTestList(root)
	return len(tests) > 0 && tests[0].Get("test_name").IsSet()
}

// maxPasted bounds the command lines of all the tests of a file.
const maxPasted = 4 << 20

func vllmTests(s Source, root *document.Node) (all []*campaign.Campaign, err error) {
	pasted, steps := 0, 0
	for _, node := range vllmTestList(root) {
		test := newVLLMTest(root.Get("defaults"), node)
		pasted += (1 + len(test.rates)*len(test.clients)) * (node.Size() + test.defaults.Size())
		if pasted > maxPasted || steps > maxRecipeSteps {
			return nil, fault.BadInputf("its tests are past the limit of %d MiB of commands, or of %d steps",
				maxPasted>>20, maxRecipeSteps)
		}
		script := shell.New()
		all = append(all, test.campaign(s, script))
		steps += script.Steps()
	}
	return all, nil
}

// vllmTest is a test with its file's defaults filled in.
type vllmTest struct {
	*document.Node
	defaults            *document.Node
	env, server, client *document.Node
	rates, clients      []*document.Node
}

func newVLLMTest(defaults, node *document.Node) vllmTest {
	merged := func(key string) *document.Node {
		defaults.Ignore(key)
		node.Ignore(key)
		return defaults.Get(key).Overlaid(node.Get(key))
	}
	list := func(key string) []*document.Node {
		inherited := defaults.Get(key)
		if own := node.Get(key); own.IsSet() {
			return own.OneOrMore()
		}
		return inherited.OneOrMore()
	}
	t := vllmTest{
		Node: node, defaults: defaults, env: merged("server_environment_variables"),
		server: merged("server_parameters"), client: merged("client_parameters"),
		rates: list("qps_list"), clients: list("max_concurrency_list"),
	}
	if len(t.clients) == 0 {
		t.clients = t.client.Get("num_prompts").OneOrMore()
	}
	return t
}

func (t vllmTest) refusal() string {
	switch model := t.server.Get("model").Text(); {
	case t.Get("parameters").IsSet():
		return "it times the engine inside one program, and starts no server"
	case model == "":
		return "it is no serving test with a model in server_parameters"
	case model != t.client.Get("model").Text():
		return "its server and its client name different models, so vLLM's script skips it"
	case !allMatch(t.rates, rate):
		return `it needs a qps_list of numbers or "inf"`
	case !allMatch(t.clients, positive):
		return "it needs a max_concurrency_list of whole numbers above 0, or the num_prompts that stands in for one"
	}
	return ""
}

var rate = regexp.MustCompile(`^(inf|\d*\.?\d+)$`)

// allMatch reports whether there are some, and each has a form.
func allMatch(nodes []*document.Node, form *regexp.Regexp) bool {
	return len(nodes) > 0 &&
		!slices.ContainsFunc(nodes, func(n *document.Node) bool { return !form.MatchString(n.Text()) })
}

func pastedFlags(parameters *document.Node, except string) (line string) {
	for _, parameter := range parameters.Members() {
		if parameter.Key != except {
			line += " --" + strings.ReplaceAll(parameter.Key, "_", "-") + " " + parameter.Or("null")
		}
	}
	return line
}

func (t vllmTest) script() string {
	const quiet = "VLLM_LOGGING_LEVEL=WARNING"
	lines := []string{quiet}
	for _, variable := range t.env.Members() {
		lines[0] += " " + variable.Key + "=" + variable.Or("null")
	}
	lines[0] += " vllm serve " + t.server.Get("model").Text() + pastedFlags(t.server, "model") + " &"
	for _, qps := range t.rates {
		for _, count := range t.clients {
			lines = append(lines, fmt.Sprintf("%s vllm bench serve --request-rate %s --max-concurrency %s%s",
				quiet, qps.Text(), count.Text(), pastedFlags(t.client, "")))
		}
	}
	return strings.Join(lines, "\n")
}

// offCards matches the name of a file, or a server's environment, whose tensor parallelism is not over GPUs.
var offCards = regexp.MustCompile(`-(cpu|hpu)\b|"(VLLM_CPU|PT_HPU)_`)

func (t vllmTest) campaign(s Source, script *shell.Shell) *campaign.Campaign {
	named := cmp.Or(t.Get("test_name"), t.Node)
	name := t.Get("test_name").Or("unnamed")
	if why := t.refusal(); why != "" {
		return campaign.Refuse(name, named.Omit(why))
	}
	script.Place = func(int) string { return named.Where() }
	if err := script.Follow(t.script(), 1); err != nil {
		return campaign.Refuse(name, named.Omit("vLLM's script gives its parameters to bash, and "+err.Error()))
	}
	found := Campaigns(name, script.Script())
	if len(found) != 1 {
		return campaign.Refuse(name, named.Omit("its parameters do not make one server and its client"))
	}
	c := found[0]
	for _, run := range c.Runs {
		if run.Server != nil && offCards.MatchString(s.Name()+t.env.Text()) {
			run.Server.Cards = value.Value{}
		}
	}
	if template := t.server.Get("chat_template"); strings.HasSuffix(template.Text(), ".jinja") {
		c.Omit(template.Omit("the file is in vLLM's source, and is not copied. Put it at that path in this folder"))
	}
	const why = "vLLM's script does not read it"
	c.Omit(t.Unread(why)...)
	c.Omit(t.defaults.Unread(why)...)
	return c
}
