package main

import (
	"net/http"
	"strings"
	"testing"

	"assay/internal/llmtest"
)

func TestTheDefaultBodyFitsItselfToTheServerOnce(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for name, c := range map[string]struct {
		config  llmtest.Config
		members string
		probes  int
	}{
		"usual": {
			llmtest.Config{StopAfter: 2}, "max_tokens temperature include_usage continuous_usage_stats ignore_eos", 1,
		},
		"deaf": {llmtest.Config{StopAfter: 2, NeedsMinTokens: true},
			"max_tokens temperature include_usage continuous_usage_stats ignore_eos min_tokens", 2},
		"hosted": {llmtest.Config{
			Refuses: []string{"max_tokens", "temperature", "ignore_eos", "stream_options.continuous_usage_stats"},
		},
			"max_completion_tokens include_usage", 7},
	} {
		l, server := newLab(t, scrapedLLM), llmtest.New(c.config)
		l.serve(server.ServeHTTP)
		l.startRun("run").exits(0)
		l.equal(name+": tokens by the server's count", l.show("run").values("generated"), "[60 60]")
		for _, attempt := range l.open("run").Results.Attempts {
			l.equal(name+": members", strings.Join(attempt.Workload.Members, " "), c.members)
		}
		sized := 0
		for _, probe := range server.Probes() {
			if strings.Contains(probe.Prompt, "only the word OK") {
				sized++
			}
		}
		l.equal(name+": probes", sized, c.probes)
	}
}

func TestAnAddressMayEndInV1(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const settings = "{\nurl = \"${var.url}/proxy/v1/\"\nready {\npath = \"/health\"\ncompletion = true\n}\n}"
	for _, dialect := range llmtest.Dialects {
		source := strings.Replace(scrapedLLM, "{ url = var.url }", settings, 1)
		if dialect != llmtest.VLLM {
			source = strings.Replace(source, "vllm:generation_tokens_total", map[llmtest.Dialect]string{
				llmtest.SGLang: "sglang:generation_tokens_total", llmtest.Llama: "llamacpp:tokens_predicted_total",
			}[dialect], 1)
		}
		l := newLab(t, source)
		l.serve(http.StripPrefix("/proxy", llmtest.New(llmtest.Config{Dialect: dialect})).ServeHTTP)
		l.startRun("run").exits(0)
		run := l.open("run")
		l.equal("tokens by the server's count", l.show("run").values("generated"), "[60 60]")
		l.equal("version", run.Lock.Servers[0].Version, llmtest.Version)
		l.equal("lengths are by", run.Results.Attempts[0].Workload.Lengths, "server")
	}
}

func TestAColdStartFallsBackOnAPlainerBody(t *testing.T) {
	t.Parallel()
	l := newLab(t, `
provision "process" "server" { command = ["mock", self.port, "strict"] }
measure "m" {
  repeats = 1
  load "cold_start" {}
  request "openai" { output_tokens = 2 }
}`)
	l.startRun("run").exits(0)
	l.equal("members", l.open("run").Results.Attempts[0].Workload.Members, "[max_tokens temperature include_usage]")
}
