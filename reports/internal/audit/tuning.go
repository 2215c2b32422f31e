package audit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"assay/reports/internal/format"
)

// lever is a setting that moves a server's speed, with the flags that set it in vLLM, SGLang, llama-server and
// TensorRT-LLM. Each flag has the state that it brings about, or itsValue.
type lever struct {
	name  string
	flags map[string]string
	unset string
}

const itsValue = ""

func byValue(flags ...string) map[string]string {
	states := map[string]string{}
	for _, flag := range flags {
		states[flag] = itsValue
	}
	return states
}

var (
	prefixCache = lever{"the prefix cache", map[string]string{
		"--enable-prefix-caching": "on", "--no-enable-prefix-caching": "off", "--disable-radix-cache": "off",
		"--no-cache-prompt": "off",
	}, "on"}
	contextLimit = lever{"the context", byValue("--max-model-len", "--context-length", "--max-seq-len"), ""}

	levers = []lever{
		{"CUDA graphs", map[string]string{"--enforce-eager": "off", "--disable-cuda-graph": "off"}, ""},
		{"compilation", map[string]string{"--enable-torch-compile": "set", "--compilation-config": "set"}, ""},
		prefixCache,
		{"speculative decoding", map[string]string{
			"--speculative-config": "on", "--speculative-model": "on", "--speculative-algorithm": "on",
			"--model-draft": "on", "-md": "on",
		}, ""},
		{"steps between schedulings", byValue("--num-scheduler-steps", "--num-continuous-decode-steps"), "1"},
		// The servers take their fractions of different wholes.
		{"the share of memory", map[string]string{
			"--gpu-memory-utilization": "set", "--mem-fraction-static": "set",
			"--kv-cache-free-gpu-memory-fraction": "set",
		}, ""},
		{"the largest batch", byValue("--max-num-seqs", "--max-running-requests", "--max-batch-size"), ""},
		{"the tokens in a step", byValue("--max-num-batched-tokens", "--chunked-prefill-size", "--max-num-tokens"), ""},
		{"the KV cache's format", byValue("--kv-cache-dtype", "--cache-type-k", "-ctk"), "auto"},
		{"quantization", byValue("--quantization", "-q"), ""},
		{"tensor parallelism", byValue("--tensor-parallel-size", "--tp-size", "--tp", "-tp"), "1"},
		{"the attention back end", map[string]string{"--attention-backend": "set"}, ""},
	}
)

// shortestAbbreviation is that of --tensor. Python's servers take any beginning of a flag.
const shortestAbbreviation = 8

// setting gives the lever's state in an arm's command, and the words that set it, if any do.
func (l lever) setting(a *arm) (state, words string) {
	state = l.unset
	if l.name == prefixCache.name && a.cachesOnlyIfAsked() {
		state = "off"
	}
	command := strings.Fields(a.facts.text("server_command"))
	for i, word := range command {
		given, value, joined := strings.Cut(word, "=")
		given = strings.ReplaceAll(given, "_", "-")
		for flag, brings := range l.flags {
			if given != flag && (len(given) < shortestAbbreviation || !strings.HasPrefix(flag, given)) {
				continue
			}
			if !joined && brings != "on" && brings != "off" && i+1 < len(command) && command[i+1][0] != '-' {
				value = command[i+1]
				word += " " + value
			}
			state, words = cmp.Or(brings, strings.ToLower(value)), format.Shorten(word, 60)
			break
		}
	}
	return state, words
}

var serverProgram = regexp.MustCompile(`(?:^|[\s/])(vllm|sglang|llama-server|trtllm-serve)(?:$|[\s.:/-])`)

// program is the server whose flags the levers know, or "" for any other.
func (a *arm) program() string {
	before, _, _ := strings.Cut(a.facts.text("server_command"), " --")
	found := serverProgram.FindAllStringSubmatch(before+" ", -1)
	if found == nil {
		return ""
	}
	return found[len(found)-1][1]
}

var cachesByDefaultFrom = version.Must(version.NewVersion("0.8"))

func (a *arm) cachesOnlyIfAsked() bool {
	stated, err := version.NewVersion(a.facts.text("version"))
	return a.program() == "vllm" && err == nil && stated.LessThan(cachesByDefaultFrom)
}

// apart spells how two arms set a lever, or gives "" if they set it alike.
func (l lever) apart(c *comparison) string {
	ofState, of := l.setting(c.of)
	overState, over := l.setting(c.over)
	if ofState == overState || of+over == "" {
		return ""
	}
	return l.name + " (" + cmp.Or(of, "the default") + " against " + cmp.Or(over, "the default") + ")"
}

// ofServers lists the comparisons of speed between two known servers, each pair of programs in one order.
func (m *model) ofServers() (comparisons []*comparison) {
	for _, c := range m.ofSpeed() {
		if c.of.program() > c.over.program() {
			c = c.reversed()
		}
		if c.of.program() != "" && !c.studies("server_command") {
			comparisons = append(comparisons, c)
		}
	}
	return comparisons
}

var (
	tunedApart = concern{
		"Compared servers are tuned differently.",
		"Each of these settings can move the figures, so the ratio is that of two configurations. " +
			"It does not establish which server is the faster when both are tuned, or neither is.",
		"Give every arm its defaults, or tune each as well as it can be and say how.",
	}
	severalChanges = concern{
		"Two arms of one server differ in several settings.",
		"The figures do not establish which of them made the difference.", "Change one setting at a time.",
	}
)

func unequalTuning(m *model, h *hits) {
	for _, c := range m.ofServers() {
		apart := slices.DeleteFunc(format.Map(levers, func(l lever) string { return l.apart(c) }),
			func(difference string) bool { return difference == "" })
		switch {
		case len(apart) > 0 && c.of.program() != c.over.program():
			h.onComparison(c, Warning, tunedApart, "%s", format.List("and", apart))
		case len(apart) > 1: // one is the point of the comparison
			h.onComparison(c, Note, severalChanges, "%s", format.List("and", apart))
		}
	}
}
