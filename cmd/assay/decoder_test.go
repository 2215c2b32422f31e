package main

import "testing"

// Each arm is a fresh process with other settings, and must give the replies of the first.
const decoderPipeline = `
variable "model" { default = "synthetic:tiny" }

provision "decoder" "ours" {
  model         = var.model
  threads       = sweep.threads
  max_batch     = sweep.users
  prefill_chunk = sweep.chunk
  prefix_cache  = sweep.cache
}

measure "chat" {
  targets = [provision.ours]
  repeats = 1
  inputs  = "same"
  match   = { users = 1, chunk = 512, cache = false, threads = 1 }
  sweep = [
    { users = 1, chunk = 512, cache = false, threads = 1 },
    { users = 4, chunk = 23, cache = true, threads = 2 },
  ]
  load "closed" {
    clients  = sweep.users
    requests = 6
  }
  request "openai" {
    api                  = "chat"
    input_tokens         = 96
    shared_prefix_tokens = 48
    output_tokens        = 12
  }
  scrape "prometheus" "engine" { from = provision.ours }
  metric "generated" { value = scrape.engine.delta["decoder_generated_tokens_total"] }
  metric "first_tokens" { value = scrape.engine.delta["decoder_first_token_seconds_count"] }
}
`

func runDecoder(l *lab, args ...string) (report string) {
	l.startRun("run", args...).exits(0)
	run := l.show("run")
	l.equal("validity", run.validity(), "++")
	report = l.read("run/report/report.md")
	if share := run.Attempts[1].Metrics["output_match_share"]; share == nil || *share != 1 {
		l.Errorf("the second arm's replies are not the first's:\n%s", report)
	}
	for _, attempt := range run.Attempts {
		for name, want := range map[string]float64{
			"requests_ok": 6, "input_tokens_total": 6 * 96, "output_tokens_total": 6 * 12, "generated": 6 * 12,
			"first_tokens": 6,
		} {
			if got := attempt.Metrics[name]; got == nil || *got != want {
				l.Errorf("%v: %s is not %v:\n%s", attempt.Params, name, want, report)
			}
		}
		l.equal("tokens came from the cache", *attempt.Metrics["cached_token_share"] > 0.3, attempt.Params["cache"])
	}
	l.contains(report, "graphs and streams settings do nothing on the CPU")
	return report
}

func TestTheDecoderGivesExactLengthsAndTheSameRepliesInAnyProcess(t *testing.T) {
	t.Parallel()
	l := newLab(t, decoderPipeline)
	l.contains(runDecoder(l), "synthetic weights")
}

func TestAnEngineThatIsAlreadyUpIsExportedAsSyntheticUnderPlainHTTP(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "plain" {
  targets = [provision.it]
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "http" {
    method = "POST"
    path   = "/v1/completions"
    body   = jsonencode({ prompt = "a", max_tokens = 2 })
  }
}`)
	url, _ := l.listen("decoder", "--model=synthetic:tiny", "--threads=1")
	for out, address := range map[string]string{"root": url, "versioned": url + "/v1"} {
		l.startRun(out, "--var", "url="+address).exits(0)
		l.contains(l.start("assay", "export", out, "--format", "benchstat").exits(0), "synthetic: true")
		l.contains(l.read(out+"/report/report.md"), "weights are synthetic")
	}
}
