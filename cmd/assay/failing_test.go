package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAnOpenLoadRunsUnderTheUsualFileLimit(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 1
  load "open" {
    rate     = 100000
    requests = 1000
  }
  request "http" {}
}`)
	// No request is answered until all the connections that the limit leaves are in use.
	var arrived atomic.Int64
	full := make(chan struct{})
	l.serve(func(_ http.ResponseWriter, r *http.Request) {
		if arrived.Add(1) == 960 {
			close(full)
		}
		select {
		case <-full:
		case <-r.Context().Done():
		}
	})
	l.start("sh", "-c", "ulimit -n 1024; exec assay run main.hcl --out run").exits(0)
	l.equal("most in flight", l.show("run").values("concurrency_max"), "[960]")
}

func TestCellsAreAbandonedOnOtherHostsToo(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	l := newLab(t, endpoint+`
host "here" {}
host "there" { ssh = "127.0.0.1" }
provision "process" "broken" {
  host    = host.there
  command = ["sh", "-c", "echo out of memory; exit 9", self.port]
}
measure "shared" {
  targets = [provision.it, provision.broken]
  load "closed" {
    host     = [host.here, host.there]
    clients  = 2
    duration = "10m"
  }
  request "http" {}
}`).withStandInSSH()
	l.serve(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no such page", http.StatusNotFound) })
	l.startRun("run").exits(1)
	l.equal("attempts", l.show("run").validity(), "--")
	l.contains(l.read("run/report/report.md"), "status 404", "no such page", "out of memory")
	l.agentsLeftNothing()
}

func TestAnAbandonedCellDoesNotBlameGatesThatHadNothingToJudge(t *testing.T) {
	t.Parallel()
	l := newLab(t, cachedLLM(sixRequests+`request "openai" { model = "m" }`))
	l.serve(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "no key", http.StatusUnauthorized) })
	printed := l.startRun("run").exits(1)
	l.contains(printed, "status 401")
	for _, text := range []string{printed, l.read("run/report/report.md")} {
		for _, noise := range []string{"had no data", "gate cache"} {
			l.equal(noise+" in "+text, strings.Contains(text, noise), false)
		}
	}
}
