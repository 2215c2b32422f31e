//go:build servers

package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// starter runs a server's starter at its small size, once through.
func (b bed) starter(name string, vars ...string) shown {
	b.Helper()
	b.start("assay", "init", name, "starter").exits(0)
	// The second is longer than the synthetic prompts that the starter would make room for.
	b.write("starter/prompts.jsonl",
		fmt.Sprintf(`{"prompt": "Name a river."}`+"\n"+`{"prompt": %q}`, strings.Repeat("Tell me more. ", 40)))
	args := []string{"--var-file", "starter/small.vars.hcl", "--var", "repeats=1"}
	for _, variable := range vars {
		args = append(args, "--var", variable)
	}
	run := b.run("starter", "run", args...)
	b.equal("attempts", run.validity(), "++")
	b.passes(run, "errors", "lengths", "cache", "same_tokens")
	if said := b.open("run").Lock.Servers; len(said) != 1 || said[0].Software == "" || said[0].Version == "" {
		b.Errorf("the lock has %+v", said)
	}
	if version := b.open("run").Lock.Programs[0].Version; !regexp.MustCompile(`^(version: )?\d`).MatchString(version) {
		b.Errorf("the program's version is %q", version)
	}
	b.equal("processes left", b.processes(), []string{})
	return run
}

// eachWorkload runs a starter with synthetic prompts, and as a chat with a data set.
func eachWorkload(t *testing.T, name string, vars func(bed) []string) {
	t.Run("synthetic", func(t *testing.T) {
		b := newBed(t)
		b.hasLengths(b.starter(name, vars(b)...), 32, 16)
	})
	t.Run("dataset", func(t *testing.T) {
		b := newBed(t)
		run := b.starter(name, append(vars(b), "dataset=prompts.jsonl", "api=chat")...)
		b.hasLengths(run, 0, 16)
		b.equal("the long prompt was sent", b.figure(run.Attempts[1], "input_tokens_total") > 160, true)
	})
}

func TestServersVLLMStarter(t *testing.T) {
	eachWorkload(t, "vllm", func(bed) []string { return []string{"model=" + smolLM2, "flags=" + vllmFlags} })
}

func TestServersSGLangStarter(t *testing.T) {
	eachWorkload(t, "sglang", func(b bed) []string {
		return []string{"model=" + b.model, "program=sglang-python", "flags=" + sglangFlags}
	})
}

func TestServersLlamaServerStarter(t *testing.T) {
	eachWorkload(t, "llama-server", func(b bed) []string {
		return []string{"model=" + b.gguf("Q8_0"), "flags=" + llamaFlags}
	})
}

// The prompts fill one block of vLLM's prefix cache, which holds 128 tokens on a CPU.
const endpointInput, endpointOutput = 144, 12

// endpoint runs the starter of that name, with less load and otherwise as it is.
func (b bed) endpoint(url, out string) shown {
	b.Helper()
	b.start("assay", "init", "endpoint", out+"-starter").exits(0)
	pipeline := b.read(out + "-starter/main.hcl")
	for full, small := range map[string]string{
		`{ duration = "5s" }`: "{ requests = 1 }", `duration = "20s"`: "requests = 4", "clients  = 8": "clients = 2",
		"warmup = warmup.traffic": "warmup = warmup.traffic\nrepeats = 1",
		`request "openai" {}`: fmt.Sprintf("request \"openai\" {\ninput_tokens = %d\noutput_tokens = %d\n}",
			endpointInput, endpointOutput),
	} {
		b.contains(pipeline, full)
		pipeline = strings.Replace(pipeline, full, small, 1)
	}
	b.write("main.hcl", pipeline)
	run := b.run("main.hcl", out, "--var", "url="+url)
	b.passes(run, "errors", "cache")
	b.equal("requests", b.figure(run.Attempts[0], "requests_ok"), 4)
	return run
}

func (b bed) withFlags(flags string, command ...string) []string {
	var list []string
	b.check(json.Unmarshal([]byte(flags), &list))
	return slices.Concat(command, list)
}

const dataSetPipeline = endpoint + `
measure "rows" {
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "openai" {
    dataset       = "prompts.jsonl"
    output_tokens = 2
  }
}
`

// keepsClearOfItsCache runs pipelines twice on a server whose cache is on. The second run may meet only some slack
// more hits than the first, by the server's own counter.
func (b bed) keepsClearOfItsCache(url, counter string, slack float64) {
	b.Helper()
	hitsOf := func(run func()) float64 {
		before := b.counter(url, counter)
		run()
		return b.counter(url, counter) - before
	}
	twice := func(what string, run func(url, out string)) {
		first := hitsOf(func() { run(url, what+"-1") })
		second := hitsOf(func() { run(url+"/v1", what+"-2") })
		b.Logf("%s: %v cached tokens, and then %v", what, first, second)
		b.equal(what+": the second run met the cache", second > first+slack, false)
	}
	twice("synthetic", func(url, out string) {
		run := b.endpoint(url, out)
		b.passes(run, "lengths")
		b.hasLengths(run, endpointInput, endpointOutput)
	})

	// The same text again must be noticed, which also shows that there was a cache to meet.
	seed := fmt.Sprint(b.open("synthetic-1").Lock.TextSeed)
	repeated := hitsOf(func() { b.startRun("again", "--var", "url="+url, "--seed", seed).exits(1) })
	b.equal("the same text met the cache", repeated >= 4*128, true)
	b.contains(b.show("again").verdict("cache"), "fail")

	b.write("main.hcl", dataSetPipeline)
	b.write("prompts.jsonl",
		fmt.Sprintf("%q\n%q\n", strings.Repeat("Name a river. ", 40), strings.Repeat("Tell me more. ", 40)))
	twice("dataset", func(url, out string) { b.passes(b.run("main.hcl", out, "--var", "url="+url), "errors", "cache") })
}

func TestServersVLLMEndpoint(t *testing.T) {
	b := newBed(t)
	port := fmt.Sprint(b.freePort())
	url := b.launch(port, "/health", b.withFlags(vllmFlags,
		"vllm", "serve", smolLM2, "--served-model-name", "smollm2",
		"--host", "127.0.0.1", "--port", port, "--max-model-len", "2048")...)
	b.keepsClearOfItsCache(url, "vllm:prefix_cache_hits_total", 0)
	b.record("vllm", url, "smollm2")
}

func TestServersSGLangEndpoint(t *testing.T) {
	b := newBed(t)
	port := fmt.Sprint(b.freePort())
	url := b.launch(port, "/health", b.withFlags(sglangFlags, "sglang-python", "-m", "sglang.launch_server",
		"--model-path", b.model, "--served-model-name", "smollm2",
		"--host", "127.0.0.1", "--port", port, "--enable-metrics")...)
	// It caches single tokens, so the template that the first run had to compute once is a hit in the second.
	b.keepsClearOfItsCache(url, "sglang:cached_tokens_total", endpointInput/2)
	b.record("sglang", url, "smollm2")
}

func TestServersLlamaServerEndpoint(t *testing.T) {
	b := newBed(t)
	port := fmt.Sprint(b.freePort())
	url := b.launch(port, "/health", b.withFlags(llamaFlags, "llama-server",
		"--model", b.gguf("Q8_0"), "--alias", "smollm2",
		"--host", "127.0.0.1", "--port", port, "--ctx-size", "1024")...)
	run := b.endpoint(url+"/v1/", "run")
	b.passes(run, "lengths")
	b.hasLengths(run, endpointInput, endpointOutput)
	b.record("llama-server", url, "smollm2")
}

// ownsUpToItsLengths is for a server with no tokenizer route and no ignore_eos.
// Its lengths are right, or the gate says that they are not.
func (b bed) ownsUpToItsLengths(run shown) {
	b.Helper()
	b.hasLengths(run, 0, 0)
	attempt := run.Attempts[0]
	input, output := b.figure(attempt, "input_tokens_total")/4, b.figure(attempt, "output_tokens_total")/4
	b.equal("replies keep to their limit", output <= endpointOutput, true)
	near := input >= 0.98*endpointInput && input <= 1.02*endpointInput && output >= 0.98*endpointOutput
	b.equal(fmt.Sprintf("lengths passes at %v in and %v out", input, output),
		strings.HasPrefix(run.verdict("lengths"), "pass"), near)
}

func TestServersOllamaEndpoint(t *testing.T) {
	b := newBed(t)
	port := fmt.Sprint(b.freePort())
	b.write("Modelfile", "FROM "+b.gguf("F16")+`
PARAMETER num_thread 1
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""`)
	b.env = append(b.env, "HOME="+b.dir, "OLLAMA_MODELS="+b.path("models"),
		"OLLAMA_HOST=127.0.0.1:"+port, "OLLAMA_NO_CLOUD=1")
	url := b.launch(port, "/", "ollama", "serve")
	b.start("ollama", "create", "smollm2").exits(0)
	b.ownsUpToItsLengths(b.endpoint(url+"/v1", "run"))
	b.record("ollama", url, "smollm2")
}

func TestServersTransformersEndpoint(t *testing.T) {
	b := newBed(t)
	port := fmt.Sprint(b.freePort())
	url := b.launch(port, "/health",
		"transformers", "serve", smolLM2, "--host", "127.0.0.1", "--port", port, "--device", "cpu")
	b.ownsUpToItsLengths(b.endpoint(url+"/v1", "run"))
	b.record("transformers", url, smolLM2)
}

// Each arm starts anew for each cell, so this takes one measure of the campaign.
func TestServersInTheServingCampaign(t *testing.T) {
	b := newBed(t)
	b.start("assay", "init", "llm-serving", "serving").exits(0)
	b.write("real.vars.hcl", fmt.Sprintf(`
arms     = ["decoder", "llama-server", "vllm", "sglang"]
model    = "hf:%s"
gguf     = %q
programs = { llama-server = "llama-server", vllm = "vllm", sglang = "sglang-python" }
flags    = { llama-server = %s, vllm = %s, sglang = %s }
repeats  = 1
batch    = 2
`, smolLM2, b.gguf("F16"), llamaFlags, vllmFlags, sglangFlags))
	run := b.run("serving", "run",
		"--var-file", "serving/small.vars.hcl", "--var-file", "real.vars.hcl", "--only", "batched")
	b.equal("attempts", run.validity(), "++++")
	b.passes(run, "errors", "lengths", "cache")
	b.hasLengths(run, 16, 32)
}

func TestServersVLLMEmbeddings(t *testing.T) {
	b := bed{lab: newLab(t, embeddingsPipeline("input_tokens = 48"))}
	port := fmt.Sprint(b.freePort())
	url := b.launch(port, "/health", "vllm", "serve", "sentence-transformers/all-MiniLM-L6-v2", "--runner", "pooling",
		"--host", "127.0.0.1", "--port", port, "--enforce-eager", "--dtype", "float32")
	// counted runs the pipeline, and holds its tokens to the server's own counter.
	counted := func(out string) shown {
		before := b.counter(url, "vllm:prompt_tokens_total")
		run := b.run("main.hcl", out, "--var", "url="+url)
		b.passes(run, "errors", "cache", "truncation")
		total := b.figure(run.Attempts[0], "input_tokens_total") + b.figure(run.Attempts[1], "input_tokens_total")
		b.equal(out+": tokens by the server's counter", b.counter(url, "vllm:prompt_tokens_total")-before, total)
		return run
	}
	run := counted("synthetic")
	b.passes(run, "lengths")
	b.equal("an input's tokens", run.values("input_tokens_mean"), "[48 48]")

	b.write("main.hcl", embeddingsPipeline("dataset = \"texts.jsonl\"\nextra_body = { encoding_format = \"base64\" }"))
	b.write("texts.jsonl", `{"text": "Name a river."}`+"\n"+`{"text": "Tell me more."}`)
	b.equal("a row's tokens, with [CLS] and [SEP]", counted("dataset").values("input_tokens_mean"), "[6 6]")
	b.equal("members", b.open("dataset").Results.Attempts[0].Workload.Members, []string{"cache_salt"})

	b.write("main.hcl", embeddingsPipeline("input_tokens = 600"))
	b.contains(b.startRun("long", "--var", "url="+url).exits(1), "maximum context length")
}
