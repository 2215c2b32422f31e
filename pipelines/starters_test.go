package pipelines_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

// started writes a starter, which must be tidy and must ask for exactly one variable.
func started(t *testing.T, name, variable string) string {
	t.Helper()
	dir := t.TempDir()
	if _, err := pipelines.Init(name, dir); err != nil {
		t.Fatal(err)
	}
	if changed, err := pipelines.Format(dir, false); changed != nil || err != nil {
		t.Errorf("%s is not formatted: %v, %v", name, changed, err)
	}
	if text := refusal(t, dir, pipelines.Options{}, "--var "+variable+"=VALUE"); strings.Contains(text, "mistakes") {
		t.Errorf("%s asks for more:\n%s", name, text)
	}
	return dir
}

func TestAServersStarterStatesTheCacheThatItsFlagsSet(t *testing.T) {
	for name, off := range map[string]string{
		"llama-server": "--no-cache-prompt", "vllm": "--no-enable-prefix-caching", "sglang": "--disable-radix-cache",
	} {
		dir := started(t, name, "model")
		for cache, options := range map[string]pipelines.Options{
			"off": {Vars: []string{"model=m"}},
			"on": {
				Vars:     []string{"model=m", "prefix_cache=true"},
				VarFiles: []string{filepath.Join(dir, "small.vars.hcl")},
			},
		} {
			p := load(t, dir, options)
			assertSound(t, p)
			server := p.Target(&p.Cells[0])
			equal(t, name+" with its cache "+cache,
				[]any{
					server.Facts["cache"], slices.Contains(each(server.Process.Command, plan.Text.Reveal), off),
					server.Ready.Completion, p.ServerStarts(), p.Gates[0].Name,
				},
				[]any{cache, cache == "off", true, 1, "same_tokens"})
		}
	}
}

func TestTheEndpointStarterIsShortAndSendsAKeyOnlyIfGivenOne(t *testing.T) {
	dir := started(t, "endpoint", "url")
	if lines := strings.Count(read(filepath.Join(dir, "main.hcl")), "\n"); lines >= 20 {
		t.Errorf("it has %d lines", lines)
	}
	options := pipelines.Options{Vars: []string{"url=http://127.0.0.1:8000"}}
	equal(t, "headers", len(load(t, dir, options).Provisions[0].Endpoint.Headers), 0)
	options.Environ = []string{"ASSAY_VAR_key=sk-planted"}
	equal(t, "headers", load(t, dir, options).Provisions[0].Endpoint.Headers,
		map[string]plan.Text{"Authorization": plan.NewText("Bearer sk-planted", "key")})
}

func startersCommand(t *testing.T, dir string, vars ...string) (*plan.Plan, string) {
	t.Helper()
	p := load(t, dir, pipelines.Options{Vars: append(vars, "model=m")})
	assertSound(t, p)
	return p, strings.Join(each(p.Target(&p.Cells[0]).Process.Command, plan.Text.Reveal), " ") + " "
}

func TestAServersStarterWatchesTheCardsThatShareTheModel(t *testing.T) {
	// llama-server takes every card that it is shown.
	for name, flag := range map[string]string{
		"llama-server": "", "vllm": " --tensor-parallel-size 4 ", "sglang": " --tp-size 4 ",
	} {
		p, command := startersCommand(t, started(t, name, "model"), "cards=4")
		cards := p.Provisions[p.Target(&p.Cells[0]).Needs[0]].GPU
		equal(t, name, []any{cards.Devices, strings.Contains(command, flag)}, []any{[]string{"0", "1", "2", "3"}, true})
	}
}

func TestAServersStarterMakesRoomForADataSet(t *testing.T) {
	for _, c := range []struct {
		starter, flag string
		vars          []string
		want          string // the flag's value
	}{
		{"vllm", "--max-model-len", nil, "704"},
		{"vllm", "--max-model-len", []string{"dataset=prompts.jsonl"}, ""},
		{"vllm", "--max-model-len", []string{"dataset=prompts.jsonl", "context=9000"}, "9000"},
		{"sglang", "--context-length", []string{"dataset=prompts.jsonl"}, ""},
		{"llama-server", "--ctx-size", nil, "3584"},
		{"llama-server", "--ctx-size", []string{"dataset=prompts.jsonl"}, "32768"},
		{"llama-server", "--ctx-size", []string{"dataset=prompts.jsonl", "context=9000"}, "72000"},
	} {
		dir := started(t, c.starter, "model")
		if err := os.WriteFile(filepath.Join(dir, "prompts.jsonl"), []byte(`{"prompt": "Name a river."}`),
			0o666); err != nil {
			t.Fatal(err)
		}
		p, command := startersCommand(t, dir, c.vars...)
		_, rest, _ := strings.Cut(command, c.flag+" ")
		value, _, _ := strings.Cut(rest, " ")
		equal(t, command, []any{value, p.Cells[0].Request.OpenAI.InputTokens.Max == 0}, []any{c.want, c.vars != nil})
	}
}
