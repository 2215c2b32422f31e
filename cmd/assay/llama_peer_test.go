//go:build peers

package main

import (
	"testing"

	"assay/internal/record"
)

func TestPeerLlamaServerCountsTheSameTokens(t *testing.T) {
	l := newExampleLab(t, "llama-server.hcl")
	l.python("tiny_gguf.py", "tiny.gguf")
	l.startRun("run", "--var", "model=tiny.gguf").exits(0)

	run := l.show("run")
	passed := map[string]int{}
	for _, gate := range run.Gates {
		if gate.Verdict == record.Pass {
			passed[gate.Name]++
		}
	}
	l.equal("cells whose counts are the server's", passed["counted"], 3)
	l.equal("deterministic cells", passed["deterministic"], 1)
	for _, attempt := range run.Attempts {
		switch metrics := attempt.Metrics; attempt.Measure {
		case "closed":
			l.equal("tokens", []float64{*metrics["input_tokens_total"], *metrics["output_tokens_total"]},
				[]float64{16 * 120, 16 * 24})
		case "open":
			l.equal("gaps in length", []float64{*metrics["input_length_gap"], *metrics["output_length_gap"]},
				[]float64{0, 0})
		case "cold":
			l.equal("a cold start takes longer than its request",
				*metrics["cold_start_ms"] > *metrics["ttft_max_ms"], true)
		}
	}
	if said := l.open("run").Lock.Servers; len(said) != 1 || said[0].Software != "llama.cpp" || said[0].Version == "" {
		t.Errorf("the lock has %+v", said)
	}
	l.start("assay", "verify", "run").exits(0)
}

func TestPeerLlamaServerTakesTheServingCampaignsFlags(t *testing.T) {
	l := newLab(t, "")
	l.python("tiny_gguf.py", "tiny.gguf")
	l.start("assay", "init", "llm-serving", "serving").exits(0)
	printed := l.start("assay", "run", "serving", "--var-file", "serving/small.vars.hcl", "--out", "run", "--only",
		"prefill,sonnet_single",
		"--var", `arms=["decoder", "llama-server"]`, "--var", "gguf="+l.path("tiny.gguf"), "--var",
		"large_gguf="+l.path("tiny.gguf"),
		"--var", "runs=1", "--var", "repeats=1").exits(0)
	run := l.show("run")
	l.equal("attempts", run.validity(), "++++")
	for _, attempt := range run.Attempts {
		l.equal(attempt.Target+"'s gap in length, and cached share",
			[]float64{*attempt.Metrics["input_length_gap"], *attempt.Metrics["cached_token_share"]}, []float64{0, 0})
	}
	l.contains(printed, "load-mismatch (warning)") // the two arms serve different models
}
