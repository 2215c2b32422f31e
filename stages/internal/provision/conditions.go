package provision

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision/process"
)

var (
	// tuning matches the variables that servers, their libraries and their runtimes read.
	tuning = regexp.MustCompile(
		`^(CUDA|CUBLAS|CUDNN|NCCL|NVIDIA_TF32|TRITON|TRTLLM|VLLM|SGLANG|SGL|FLASHINFER|OLLAMA|` +
			`LLAMA|GGML|TORCH\w*|PYTORCH|TF|XLA|JAX|ORT|OMP|GOMP|KMP|MKL|OPENBLAS|ONEDNN|DNNL|RAYON|` +
			`TOKENIZERS|MALLOC)_|` +
			`^(LD_PRELOAD|LD_LIBRARY_PATH|PYTHONPATH|PYTHONOPTIMIZE|GOMAXPROCS|GOGC|GOMEMLIMIT|NODE_OPTIONS|` +
			`JAVA_TOOL_OPTIONS|WEB_CONCURRENCY)$`)
	// incidental matches those that differ between logins and jobs. The cards and the programs are pinned themselves.
	incidental = regexp.MustCompile(`^(ASSAY|SLURM|SSH|XDG|LC|CI|GITHUB|TMUX)(_|$)|` +
		`^(PATH|PWD|OLDPWD|HOME|USER|SHELL|SHLVL|TERM|LANG|DISPLAY|TMPDIR|COLUMNS|LINES)$|` +
		`(^|_)(VISIBLE_DEVICES|HOST|HOSTNAME|HOST_IP|PORT|ID)$`)
	scriptName = regexp.MustCompile(`\.(py|sh|bash|js|mjs|ts|rb|pl|lua|jinja|ya?ml|toml|ini|conf)$`)
	upperWord  = regexp.MustCompile(`\b[A-Z][A-Z0-9_]+\b`)

	// forwarders listen in a server's place, so their command lines say nothing of it.
	forwarders = []string{"ssh", "sshd", "kubectl", "socat", "docker-proxy", "rootlessport", "rootlesskit"}
)

const largestScript = 1 << 20

// Conditions describes what this machine gives a plan's programs, beyond what the plan says. A run is not resumed
// under others.
func (e *Executor) Conditions(part Part) record.Conditions {
	cores := fmt.Sprint(runtime.NumCPU(), runtime.GOMAXPROCS(0))
	v := &survey{
		found:     record.Conditions{"assay": {"the number of usable cores": fingerprint(cores)}},
		inherited: map[string]string{}, ports: map[int]bool{}, plan: e.Plan,
	}
	for _, entry := range Environ() {
		name, value, _ := strings.Cut(entry, "=")
		v.inherited[name] = value
	}
	for i := range e.Plan.Provisions {
		if part.Ever(i) {
			ServerOf(&e.Plan.Provisions[i]).observe(v)
		}
	}
	for _, cell := range e.Plan.Cells {
		if tool := cell.Request.Command; tool != nil && part.Generates(cell.ID) {
			v.addStarted("measure "+cell.Measure, tool.Command, tool.Env)
		}
	}
	return v.found
}

// survey gathers a machine's Conditions.
type survey struct {
	found     record.Conditions
	inherited map[string]string // the environment of what the run starts
	ports     map[int]bool      // those whose servers have been looked for
	plan      *plan.Plan
}

func (v *survey) of(subject string) observed {
	if v.found[subject] == nil {
		v.found[subject] = map[string]string{}
	}
	return v.found[subject]
}

// addStarted adds what can be told of a program that the run starts with its own env.
func (v *survey) addStarted(subject string, command []plan.Text, own map[string]plan.Text) {
	o := v.of(subject)
	text := o.addScripts(RevealAll(command, func(text string) string { return text }), v.plan.Locate)
	o.addVariables(v.inherited, own, text)
}

// observed has the fingerprints of what was seen of one program.
type observed map[string]string

// fingerprint misses one change in 65,536. Countless values share it, so it confirms no guess at a secret.
func fingerprint(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:2])
}

// addScripts adds the scripts and settings files that a command names, and gives their text with the command's own.
func (o observed) addScripts(command []string, locate func(string) string) (text string) {
	text = strings.Join(command, " ")
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n=;'\"", r) })
	for i, word := range slices.Concat(words, command) {
		if i > 0 && i < len(words) && words[i-1] == "-m" { // a Python module
			word = strings.ReplaceAll(word, ".", "/") + ".py"
		}
		info, err := os.Stat(locate(word))
		if err != nil || !info.Mode().IsRegular() || info.Size() > largestScript {
			continue
		}
		content, _ := os.ReadFile(locate(word)) // what cannot be read is not compared
		if scriptName.MatchString(word) || strings.HasPrefix(string(content), "#!") {
			o["the file "+filepath.Base(word)] = fingerprint(string(content))
			text += "\n" + string(content)
		}
	}
	return text
}

// addVariables adds those that are known to bear on speed or that the text names, unless the plan sets them.
func (o observed) addVariables(env map[string]string, own map[string]plan.Text, text string) {
	named := upperWord.FindAllString(text, -1)
	for name, value := range env {
		_, set := own[name]
		if set || incidental.MatchString(name) || len(credential.InEnviron([]string{name + "=" + value})) > 0 {
			continue
		}
		if tuning.MatchString(name) || slices.Contains(named, name) {
			o["the variable "+name] = fingerprint(value)
		}
	}
}

// addProcess adds what can be read of a server that someone else started.
func (o observed) addProcess(pid int) {
	proc := fmt.Sprintf("/proc/%d/", pid)
	line, _ := os.ReadFile(proc + "cmdline")
	command := strings.Split(string(line), "\x00")
	program, err := os.Stat(proc + "exe")
	if err != nil || slices.Contains(forwarders, filepath.Base(command[0])) {
		return
	}
	o["the program"] = fingerprint(fmt.Sprint(program.Size()))
	public := strings.Join(command[1:], " ")
	for _, key := range credential.InText(public) {
		public = strings.ReplaceAll(public, key.Value, "")
	}
	o["the command line"] = fingerprint(public)
	text := o.addScripts(command, func(path string) string {
		if filepath.IsAbs(path) {
			return proc + "root" + path
		}
		return proc + "cwd/" + path
	})
	o.addVariables(process.Environment(pid), nil, text)
}
