package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

// newFleetLab is for the built-in encoder, which counts a request before it replies and so needs no time to settle.
func newFleetLab(t *testing.T, campaign, vars string) *lab {
	l := newSettlingFleetLab(t, campaign, vars)
	scrape := regexp.MustCompile(`(scrape "triton" "batcher" \{)(\}?)`)
	l.write("c/main.hcl", scrape.ReplaceAllString(l.read("c/main.hcl"), "$1\nsettle = \"0s\"\n$2"))
	return l
}

// newSettlingFleetLab holds a fleet campaign in c, with a form yet smaller than its own in tiny.vars.hcl.
func newSettlingFleetLab(t *testing.T, campaign, vars string) *lab {
	if testing.Short() {
		t.Skip("starts many servers")
	}
	l := newLab(t, "")
	l.start("assay", "init", campaign, "c").exits(0)
	l.write("tiny.vars.hcl", `
model = "synthetic:tiny"
chunk_tokens = 16
gateways = 2
texts = 24
tokens = 330
warmup_requests = 4
repeats = 1
`+vars)
	return l
}

func (l *lab) runFleet(code int, args ...string) shown {
	l.Helper()
	l.start("assay",
		append([]string{"run", "c", "--var-file", "c/small.vars.hcl", "--var-file", "tiny.vars.hcl", "--out", "run"},
			args...)...).exits(code)
	return l.show("run")
}

func (a shownAttempt) of(names ...string) (values []any) {
	for _, name := range names {
		if value := a.Metrics[name]; value == nil {
			values = append(values, nil)
		} else {
			values = append(values, *value)
		}
	}
	return values
}

func TestClientsBeyondTheWorkersOnlyWaitForAdmission(t *testing.T) {
	t.Parallel()
	l := newFleetLab(t, "fleet-capacity", "clients = [2, 36]\ndelay_ms = 20\npromote = 0.5")
	run := l.runFleet(0)
	few, many := run.Attempts[0], run.Attempts[1]
	for _, attempt := range run.Attempts {
		l.equal("counts", attempt.of("requests_ok", "input_tokens_total", "triton_foreign_requests",
			"extract.cache_hits.max"), []int{72, 990, 0, 0})
		l.equal("the six workers bound what the encoder holds",
			*attempt.Metrics["triton_concurrency_inferred"] <= 6, true)
	}
	l.equal("chunks", few.of("encoder_chunks"), many.of("encoder_chunks"))
	l.equal("the wait grows", *many.Metrics["admission_wait_mean_ms"] > *few.Metrics["admission_wait_mean_ms"], true)
	for _, gate := range []string{"errors", "inference_failures", "cache_hits", "canary", "credentials", "delay"} {
		l.contains(run.verdict(gate), "pass")
	}
	l.equal("drift from itself",
		strings.Contains(l.start("assay", "compare", "run", "run").exits(1), "encoder.name"), false)
}

func TestBatchesGrowWithTheDelay(t *testing.T) {
	t.Parallel()
	l := newFleetLab(t, "batching-delay", "delays_ms = [50, 0]\nclients = 12\nconfirmation_clients = 12\n"+
		"direct = { clients = 4, warmup = 4, requests = 16 }")
	run := l.runFleet(0)
	slow, eager := run.Attempts[0], run.Attempts[1]
	l.equal("larger batches", *slow.Metrics["batch_mean"] > *eager.Metrics["batch_mean"], true)
	rest := *slow.Metrics["latency_mean_ms"]
	for _, part := range []string{"admission_wait", "first_stage", "encoder_wait", "transit"} {
		l.equal(part+" takes time", *slow.Metrics[part+"_mean_ms"] >= 0, true)
		rest -= *slow.Metrics[part+"_mean_ms"]
	}
	l.equal("the parts add up", rest*rest < 1e-12, true)
	l.equal("the direct test", run.Attempts[len(run.Attempts)-1].of("requests_ok", "triton_inferences"), []int{16, 16})
	l.contains(l.read("run/report/report.md"), "time is spent", "Little's law")
}

// deployment starts an encoder and two gateways, and gives the variables that aim a campaign at them. The second
// gateway calls onJob before its n-th job: the canary, the anonymous probe and two of the warm-up come first.
func (l *lab) deployment(onJob func(n int64, encoder string, killEncoder, killGateway func())) []string {
	encoder, killEncoder := l.listen("encoder", "--backend=cpu", "--max-delay=5ms", "--tokens=16")
	l.env = append(l.env, "ASSAY_SERVE_TOKEN=hush-hush", "ASSAY_VAR_token=hush-hush")
	first, _ := l.listen("gateway", "--encoder", encoder, "--tokens=16", "--promote=1")
	second, killGateway := l.listen("gateway", "--encoder", encoder, "--tokens=16", "--promote=1")
	behind, err := url.Parse(second)
	l.check(err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	var jobs atomic.Int64
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			onJob(jobs.Add(1), encoder, killEncoder, killGateway)
		}
		proxy.ServeHTTP(w, r)
	}))
	l.Cleanup(front.Close)
	return []string{"--var", "triton_url=" + encoder, "--var", fmt.Sprintf("gateway_urls=[%q, %q]", first, front.URL)}
}

// inWindow is a job that the second gateway gets after the probes and the warm-up, and long before the window's end.
const inWindow = 8

func TestAReplicaThatDiesInAWindowFailsItsRequestsAndTheRun(t *testing.T) {
	t.Parallel()
	l := newFleetLab(t, "fleet-capacity", "clients = [4, 6]")
	run := l.runFleet(1, l.deployment(func(n int64, _ string, _, killGateway func()) {
		if n == inWindow {
			killGateway()
		}
	})...)
	ok, failed := *run.Attempts[0].Metrics["requests_ok"], *run.Attempts[0].Metrics["requests_failed"]
	l.equal("every request is a row, and some of each kind", []any{ok + failed, ok > 0, failed > 0},
		[]any{72, true, true})
	l.contains(run.verdict("errors"), "fail")
	l.contains(fmt.Sprint(run.Gates), "canary capacity pass", "canary capacity fail")
}

func TestADeadEncoderDegradesRepliesAndLeavesItsFiguresNull(t *testing.T) {
	t.Parallel()
	l := newFleetLab(t, "fleet-capacity", "clients = [4]")
	run := l.runFleet(1, l.deployment(func(n int64, _ string, killEncoder, _ func()) {
		if n == inWindow {
			killEncoder()
		}
	})...)
	l.contains(run.verdict("errors"), "fail", "degraded")
	l.contains(run.verdict("inference_failures"), "no_data")
	l.equal("figures", run.Attempts[0].of("batch_mean", "encoder_chunks"), []any{nil, nil})
}

func TestForeignTrafficAndWorkersThatWereNotRestartedAreFound(t *testing.T) {
	t.Parallel()
	l := newFleetLab(t, "fleet-capacity", "clients = [4, 6]")
	run := l.runFleet(1, l.deployment(func(n int64, encoder string, _, _ func()) {
		if n == inWindow {
			l.askGateway(http.MethodPost, encoder+"/v2/models/encoder/infer", "",
				`{"inputs": [{"name": "input_ids", "datatype": "INT64", "shape": [1, 2], "data": [1, 2]}]}`)
		}
	})...)
	l.equal("figures", run.Attempts[0].of("requests_failed", "triton_foreign_requests", "batch_mean"), []any{0, 1, nil})
	l.contains(fmt.Sprint(run.Gates), "cache_hits capacity pass", "cache_hits capacity fail")
	l.equal("the token in the lock", strings.Contains(l.read("run/lock.json"), "hush-hush"), false)
}
