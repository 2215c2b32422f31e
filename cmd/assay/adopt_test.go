package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// adopt has a recorder, which counts a start token and a token a word, get the load of a script's pipeline.
func adopt(t *testing.T, script string) (*lab, *recorder) {
	l, server := newLab(t, ""), &recorder{count: func(text string) int { return 1 + len(strings.Fields(text)) }}
	l.serve(server.ServeHTTP)
	l.check(os.Remove(l.path("main.hcl")))
	l.write("bench.sh", script)
	l.start("assay", "adopt", "bench.sh", "--out", ".").exits(0)
	return l, server
}

func (l *lab) runAndVerify(out string, args ...string) string {
	l.Helper()
	page := l.startRun(out, args...).exits(0)
	l.start("assay", "verify", out).exits(0)
	return page
}

func TestAnAdoptedLoadIsSentVerbatim(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const lengths = " --model m --num-prompts 6 --random-input-len 40 --random-output-len 50 "
	for _, c := range []struct {
		name, script, form string
		inputs             float64
		outputs            []float64
	}{
		{
			"vllm", "vllm bench serve" + lengths + "--backend openai-chat --request-rate 100 --num-warmups 1",
			`/v1/chat/completions {ignore_eos:true max_completion_tokens:Number messages:[{content:[{text:String ` +
				`type:"text"}] role:"user"}] model:"m" stream:true stream_options:{include_usage:true}}`,
			40 + recorderTemplate, slices.Repeat([]float64{50}, 7),
		},
		{
			"inferencex", "python bench_serving/benchmark_serving.py" + lengths + "--dataset-name random",
			`/v1/completions {best_of:1 logprobs:null max_tokens:Number model:"m" prompt:String stream:true ` +
				`stream_options:{include_usage:true} temperature:0}`,
			41, slices.Repeat([]float64{50}, 6),
		},
		{
			"sglang", "python -m sglang.bench_serving" + lengths + "--dataset-name random-ids --random-range-ratio 1",
			`/generate {logprob_start_len:-1 lora_path:null return_logprob:false return_routed_experts:false ` +
				`sampling_params:{ignore_eos:true max_new_tokens:Number temperature:0} stream:true text:String}`,
			40, []float64{32, 50, 50, 50, 50, 50, 50},
		},
		{
			"no usage", "python -m sglang.bench_serving --backend vllm --warmup-requests 0" + lengths +
				"--dataset-name random-ids --random-range-ratio 1",
			`/v1/completions {best_of:1 ignore_eos:true max_tokens:Number model:"m" prompt:String stream:true ` +
				`temperature:0}`,
			40, slices.Repeat([]float64{50}, 6),
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			l, server := adopt(t, c.script)
			l.contains(l.runAndVerify("run", "--var", "repeats=1"), "Adopted from bench.sh, SHA-256")
			seen := server.take()
			l.equal("requests", tally(seen), map[string]int{c.form: len(c.outputs)})
			l.equal("prompts", slices.Compact(column(seen, inputOf)), []float64{c.inputs})
			l.equal("replies", column(seen, outputOf), c.outputs)
			run := l.show("run")
			l.equal("prompts counted", *run.Attempts[0].Metrics["input_tokens_total"], 6*c.inputs)
			l.equal("tokens", *run.Attempts[0].Metrics["output_tokens_total"], 300.0)
		})
	}
}

func TestAdoptedShareGPTHasFirstTurnsWithinTheLimits(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l, server := adopt(t, "vllm bench serve --dataset-name sharegpt --dataset-path s.json --num-prompts 5")
	l.contains(l.startRun("absent").exits(2), "there is no file s.json")

	var rows []any
	for i := range 60 {
		// Every third prompt is too long, and each reply has two words more than its prompt.
		words := []int{5 + i, 5 + i, 1024}[i%3]
		say := func(n int) any { return map[string]string{"value": fmt.Sprint(i, strings.Repeat(" a", n-1))} }
		rows = append(rows, map[string]any{"conversations": []any{say(words), say(words + 2), say(9), say(9)}})
	}
	file, _ := json.Marshal(rows)
	l.write("s.json", string(file))
	l.runAndVerify("run", "--var", "repeats=3", "--seed", "1")
	prompts := map[string]bool{}
	for _, one := range server.take() {
		prompts[one.prompt] = true
		if one.input > 1024 || one.output != one.input+2 || strings.Contains(one.form, "cache_salt") {
			t.Errorf("%d tokens in and %d out, as %s", one.input, one.output, one.form)
		}
	}
	l.equal("prompts", len(prompts), 15)

	l.runAndVerify("again", "--var", "repeats=1", "--var", "requests=50")
	l.contains(server.take()[0].form, "cache_salt")
}

func TestTheOriginalClientGetsANewSeedForEachTrial(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l, _ := adopt(t, "nvidia-smi -lgc '<b>900'\n./vllm bench serve --seed 0 --max-concurrency 2")
	l.check(os.WriteFile(l.path("vllm"), []byte(`#!/bin/sh
while [ $# -gt 0 ]; do
  case $1 in --seed) echo "$2" >>seeds;; --result-filename) out=$2;; esac
  shift
done
echo '{"backend": "openai", "model_id": "m", "duration": 1, "completed": 7, "num_prompts": 7, "total_input_tokens": 7,
  "total_output_tokens": 7, "request_throughput": 7, "output_throughput": 7, "mean_ttft_ms": 1}' >"$out"
`), 0o777))
	page := l.runAndVerify("run", "--var", "client=original", "--var", "repeats=2")
	l.contains(page, "Left out of it", "nvidia-smi -lgc '<b>900'")
	l.equal("the server was asked what it is", l.open("run").Lock.Servers[0].Software, "vllm")
	l.equal("throughput", *l.show("run").Attempts[1].Metrics["vllm_requests_per_s"], 7.0)
	seeds := strings.Fields(l.read("seeds"))
	l.equal("different seeds", len(slices.Compact(seeds)), 2)
}

func TestAdoptSaysWhatBecameOfEachCampaign(t *testing.T) {
	t.Parallel()
	l := newLab(t, "")
	l.write("two.sh", "for m in a b; do vllm bench serve --model $m; done\ntouch ran; $(touch ran)")
	l.write("nodes.sh", "vllm serve m --nnodes 2")
	l.write("none.sh", "ls")
	adopting := l.start("assay", "adopt", "two.sh", "--out", "all", "--json")
	adopting.exits(0)
	l.equal("campaigns", gjson.Get(adopting.stdout.String(), "campaigns.#.[name,dir,exact,left_out.0.where]|@ugly").Raw,
		`[["a","all/a",false,"line 2"],["b","all/b",false,"line 2"]]`)
	l.lacksFile("ran")
	l.start("assay", "adopt", "two.sh", "--out", "one", "--select", "b").exits(0)
	l.contains(l.read("one/main.hcl"), `default = "b"`)

	for wanted, args := range map[string][]string{
		`no campaign "c"`:     {"two.sh", "--out", "not", "--select", "c"},
		"is there already":    {"two.sh", "--out", "all"},
		"spans several nodes": {"nodes.sh", "--out", "not"},
		"runs no benchmark":   {"none.sh", "--out", "not"},
		"--out DIR":           {"two.sh"},
	} {
		l.contains(l.start("assay", append([]string{"adopt"}, args...)...).exits(2), wanted)
	}
	l.lacksFile("not")
}
