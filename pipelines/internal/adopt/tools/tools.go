// Package tools knows the command lines of LLM servers and of benchmark clients. Each client has a file, which says
// what that client sends, by its own source code.
package tools

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/value"
)

// client is a benchmark tool.
type client struct {
	name string // in messages
	tool string // one of plan.Tools
	// match gives the words that name the program and the arguments after them, or nil if it is another program.
	match func(args []value.Value) (program, rest []value.Value)
	flags flags
	lists []string // the flags that take several values, parted by commas, and then measure each
	// keyFromEnv is set if it sends the key in OPENAI_API_KEY.
	keyFromEnv bool
	// load reads the options, and adds those by which the original is aimed and leaves its results.
	load func(o *Options, load *campaign.Load)
}

var clients = []*client{inferenceX, vllmClient, sglangClient, aiperf, guidellm, wrk}

// Invocation is what a command turns out to be. At most one of Server, Client and Elsewhere is set.
type Invocation struct {
	Server *campaign.Server
	Client *Options
	// Elsewhere says why a campaign with this command cannot run on one machine.
	Elsewhere string
	// Version is the release of a Package, such as vllm, that a container's image names.
	Package, Version string
	LeftOut          []campaign.LeftOut
}

// Read says what a command is. The pipeline can have no use for one of which nothing is said.
func Read(command campaign.Command) Invocation {
	r := reading{command: command, env: value.Object().Merge(command.Env), args: command.Args}
	r.unwrap()
	r.Elsewhere = elsewhere(value.Texts(slices.Concat(r.prefix, r.args)))
	if r.Elsewhere != "" || len(r.args) == 0 {
		return r.Invocation
	}
	for _, c := range clients {
		if program, rest := c.match(r.args); program != nil {
			r.readClient(c, program, rest)
			return r.Invocation
		}
	}
	for _, s := range servers {
		if program, rest := s.match(r.args); program != nil {
			r.readServer(s, program, rest)
			return r.Invocation
		}
	}
	return Invocation{}
}

// reading is a command on its way to being an Invocation.
type reading struct {
	Invocation
	command campaign.Command

	args      []value.Value
	env       value.Value
	prefix    []value.Value // a launcher that bears on speed, such as taskset
	container *container
	timed     bool // it runs under timeout, which may cut a load short
}

func (r *reading) omit(text, why string) {
	r.LeftOut = append(r.LeftOut, campaign.LeftOut{Where: r.command.Where, Text: text, Why: why})
}

func (r *reading) readClient(c *client, program, rest []value.Value) {
	if r.prefix != nil {
		r.omit(strings.Join(value.Texts(r.prefix), " "), "the client is not run under it")
	}
	if r.timed {
		r.omit("timeout", "the load runs to its end, however long that takes")
	}
	if r.container != nil {
		r.omit(r.container.Image.Text, "the client is run on this machine, and not in a container")
	}
	r.Client = parseOptions(c, r.command, program, rest)
	r.Client.env = r.portableEnv()
	r.Client.keyed = c.keyFromEnv && r.env.Member("OPENAI_API_KEY").IsSet()
}

var (
	// plainWrappers start a program and change nothing that is measured. Each has the options that take a value.
	plainWrappers = map[string]string{
		"nohup": "", "exec": "", "time": "", "setsid": "", "stdbuf": "", "sudo": "-u", "env": "-u", "timeout": "-s -k",
		"uv": "--with --python", "uvx": "--from --with",
	}
	launchers  = []string{"numactl", "taskset", "mpirun", "srun", "nice", "trtllm-llmapi-launch"}
	assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	span       = regexp.MustCompile(`^[\d.]+[smhd]?$`)
)

// unwrap takes off what stands before the program itself.
func (r *reading) unwrap() {
	for len(r.args) > 0 {
		name := path.Base(r.args[0].Text)
		valued, plain := plainWrappers[name]
		switch {
		case plain:
			r.timed = r.timed || name == "timeout"
			r.skipWrapper(strings.Fields(valued))
		case name == "docker" || name == "podman":
			if !r.enterContainer() {
				return
			}
		case slices.Contains(launchers, name):
			i := 1
			for i < len(r.args) && !isKnown(r.args[i:]) {
				i++
			}
			r.prefix, r.args = slices.Concat(r.prefix, r.args[:i]), r.args[i:]
		default:
			return
		}
	}
}

func (r *reading) skipWrapper(valued []string) {
	for r.args = r.args[1:]; len(r.args) > 0; r.args = r.args[1:] {
		switch word := r.args[0].Text; {
		case slices.Contains(valued, word) && len(r.args) > 1:
			r.args = r.args[1:]
		case assignment.MatchString(word):
			name, setting, _ := r.args[0].Cut("=")
			r.env = r.env.With(name.Text, setting)
		case !strings.HasPrefix(word, "-") && !span.MatchString(word) && word != "run":
			return
		}
	}
}

func isKnown(args []value.Value) bool {
	args = args[:min(len(args), 8)]
	matches := func(match func([]value.Value) (_, _ []value.Value)) bool {
		program, _ := match(args)
		return program != nil
	}
	return slices.ContainsFunc(clients, func(c *client) bool { return matches(c.match) }) ||
		slices.ContainsFunc(servers, func(s *server) bool { return matches(s.match) })
}

var (
	onKubernetes = regexp.MustCompile(`^(kubectl (apply|create|run)|helm (install|upgrade)|helmfile )`)
	onNodes      = regexp.MustCompile(`(^| )(--nnodes|--num-nodes|--nodes)[ =]([2-9]|\d\d)|^ray start .*--address|` +
		`^(srun|sbatch|salloc) (.* )?-N ?([2-9]|\d\d)`)
)

func elsewhere(words []string) string {
	switch line := strings.Join(words, " "); {
	case onKubernetes.MatchString(line):
		return "its servers run on Kubernetes"
	case onNodes.MatchString(line):
		return "its server spans several nodes"
	}
	return ""
}

var python = regexp.MustCompile(`(^|-)python[\d.]*$`)

// programs matches a command that starts in one of some ways. In those, "python" stands for any Python with its plain
// flags, and the folder of a program or a script does not count.
func programs(spellings ...string) func([]value.Value) (program, rest []value.Value) {
	return func(args []value.Value) (program, rest []value.Value) {
		for _, spelling := range spellings {
			if n := starts(args, strings.Fields(spelling)); n > 0 {
				return args[:n:n], args[n:]
			}
		}
		return nil, nil
	}
}

// starts gives how many words of a command match, or 0.
func starts(args []value.Value, words []string) int {
	n := 0
	for _, word := range words {
		if n == len(args) {
			return 0
		}
		name := path.Base(args[n].Text)
		n++
		switch {
		case word == "python" && python.MatchString(name):
			if n < len(args) && args[n].Text == "-u" {
				n++
			}
		case name != word:
			return 0
		}
	}
	return n
}
