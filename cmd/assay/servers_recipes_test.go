//go:build servers

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/internal/tokenizer"
)

// The test is the one for Arm, since it alone of those for a CPU starts the server without compiling the model.
func TestServersOneOfVLLMsOwnTestsByBothClients(t *testing.T) {
	const requests, input, output = 4, 128, 128
	b := newBed(t)
	program, err := exec.LookPath("vllm")
	b.check(err)
	tests := filepath.Join(filepath.Dir(program),
		"../source/.buildkite/performance-benchmarks/tests/serving-tests-arm64-cpu.json")
	said := b.start("assay", "adopt", tests, "--select", "serving_llama8B_tp1_random_128_128", "--out", "test").exits(0)
	b.contains(said, "adopted exactly")

	figures := map[string]map[string]float64{}
	for _, client := range []string{"assay", "original"} {
		run := b.run("test", client, "--var", "client="+client, "--var", "model="+smolLM2, "--var", "repeats=1",
			"--var", fmt.Sprint("requests=", requests), "--var", "max_concurrency=[2]")
		b.equal(client+": attempts", len(run.Attempts), 1)
		figures[client] = map[string]float64{}
		for name, want := range map[string]float64{
			"requests_ok": requests, "input_tokens_total": requests * input, "output_tokens_total": requests * output,
		} {
			b.equal(client+": "+name, b.figure(run.Attempts[0], name), want)
		}
		for _, name := range []string{"vllm_output_tokens_per_s", "vllm_ttft_p50_ms", "vllm_tpot_p50_ms"} {
			figures[client][name] = b.figure(run.Attempts[0], name)
		}
	}
	// The server shares a few cores with whatever else runs, so this catches only a wrong unit or a wrong load.
	const factor = 4
	for name, ours := range figures["assay"] {
		theirs := figures["original"][name]
		b.Logf("%s: %.4g by assay, %.4g by vLLM's client", name, ours, theirs)
		if ours > factor*theirs || theirs > factor*ours {
			b.Errorf("%s differs by more than %d times", name, factor)
		}
	}
}

const saBenchRecipe = `
model: {path: "hf:MODEL", container: "org/image:1"}
resources: {gpus_per_node: 1, agg_nodes: 1, agg_workers: 1}
benchmark: {type: sa-bench, isl: 200, osl: 60, concurrencies: [7], num_prompts_mult: 40, use_chat_template: false}
`

func TestServersAdoptedSaBench(t *testing.T) {
	checkout := os.Getenv("SRT_SLURM")
	if checkout == "" {
		t.Skip("SRT_SLURM does not name a checkout of srt-slurm")
	}
	b := newBed(t)
	program, err := exec.LookPath("vllm")
	b.check(err)
	// SGLang's Python has what the client imports.
	b.env = append(b.env, "PATH="+filepath.Join(filepath.Dir(program), "../sglang/bin")+":"+os.Getenv("PATH"))
	tokens, err := tokenizer.Load(filepath.Join(b.model, "tokenizer.json"))
	b.check(err)
	server := &recorder{pause: 100 * time.Millisecond, count: func(text string) int { return len(tokens.Encode(text)) }}
	b.serve(server.ServeHTTP)
	b.write("recipe.yaml", strings.Replace(saBenchRecipe, "MODEL", b.model, 1))
	b.start("assay", "adopt", "recipe.yaml", "--out", "recipe").exits(0)

	script := filepath.Join(checkout, "src/srtctl/benchmarks/scripts/sa-bench/benchmark_serving.py")
	vars := []string{"--var", "repeats=1", "--var", "script=" + script, "--seed", "1"}
	original := b.run("recipe", "original", slices.Concat(vars, []string{"--var", "client=original"})...)
	b.equal("requests of the original", b.figure(original.Attempts[0], "requests_ok"), 280.0)
	theirs := server.take()
	b.run("recipe", "ours", vars...)
	b.cannotTell(adoption{warmups: 16}, theirs, server.take())
}
