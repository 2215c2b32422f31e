//go:build peers

package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestPeerWrkIsTheLoadOnNginx(t *testing.T) {
	l := newExampleLab(t, "wrk.hcl")
	l.startRun("run", "--var", "access_log="+l.path("access.log")).exits(0)
	l.start("assay", "verify", "run").exits(0)

	const connections = 4
	attempts, counted := l.show("run").Attempts, 0
	for _, attempt := range attempts {
		log := strings.Join(strings.Fields(l.read(fmt.Sprintf("run/logs/%06d-request.command.log", attempt.ID))), " ")
		l.contains(log, fmt.Sprintf("Requests/sec: %.2f ", *attempt.Metrics["wrk_requests_per_s"]),
			fmt.Sprintf(" %.0f requests in", *attempt.Metrics["requests_ok"]))
		counted += int(*attempt.Metrics["requests_ok"])
		if p50, p99 := attempt.Metrics["wrk_latency_p50_ms"], attempt.Metrics["wrk_latency_p99_ms"]; p50 == nil ||
			p99 == nil || *p50 > *p99 {
			t.Errorf("attempt %d has no percentiles in order: %s", attempt.ID, log)
		}
		// Both make a few system calls a request. The runner itself, which only waits, uses far less.
		if client, server := *attempt.Metrics["client_cpu_pct"],
			*attempt.Metrics["server_cpu_pct"]; client < server/10 {
			t.Errorf("the client used %v%% of the CPU and nginx %v%%, so wrk was not counted", client, server)
		}
	}
	// wrk does not wait for the requests that are in flight when it stops.
	if served := strings.Count(l.read("access.log"), "\n"); served < counted ||
		served > counted+len(attempts)*(connections+1) {
		t.Errorf("nginx logged %d requests, and wrk counted %d", served, counted)
	}

	l.contains(l.startRun("refused", "--var", "path=/absent").exits(1), "gate errors")
	refused := l.show("refused").Cells[0].Metrics
	l.equal("error rate", *refused["error_rate"].Median, 1)
	l.contains(strings.Join(refused["wrk_requests_per_s"].Caveats, " "), "error replies")
}
