package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"assay/internal/record"
)

func TestARefusedCellStopsAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
variable "key" { sensitive = true }
warmup "w" { requests = 3 }
measure "window" {
  repeats = 2
  sweep   = { path = ["/refused", "/"] }
  load "closed" {
    clients  = 2
    requests = sweep.path == "/" ? 4 : 100000
  }
  request "http" {
    path    = sweep.path
    headers = { Key = var.key }
  }
}
measure "short" {
  repeats = 2
  load "batch" {
    clients  = 1
    requests = 2
  }
  request "http" { path = "/refused" }
}
measure "warm" {
  warmup = warmup.w
  load "open" {
    rate     = 1000
    requests = 2
  }
  request "http" { path = "/refused" }
}`, "ASSAY_VAR_key=hunter2")
	var refused atomic.Int64
	l.serve(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/refused" {
			refused.Add(1)
			http.Error(w, fmt.Sprintf(`{"error": {"message": "Wrong key: %s."}}`, r.Header.Get("Key")),
				http.StatusUnauthorized)
		}
	})
	printed := l.startRun("run").exits(1)
	run, page := l.show("run"), l.read("run/report/report.md")
	l.equal("status", run.Status, record.StatusFailed)
	l.equal("attempts", run.validity(), "-+++-")
	l.equal("few requests are refused", refused.Load() < 10000, true)
	l.contains(run.verdict("errors"), record.Fail)
	for _, text := range []string{printed, page} {
		l.contains(text, "each of the first 16 requests got status 401", "Wrong key: (sensitive).",
			"in the warm-up, the target refused")
	}
	l.start("grep", "-r", "hunter2", "run").exits(1)
}

func TestARateLimitIsWaitedOutAndReported(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 3
  }
  request "http" {}
}
gate "errors" { condition = trial.error_rate < 0.9 }`)
	var (
		mutex     sync.Mutex
		count     int
		notBefore time.Time
	)
	l.serve(func(w http.ResponseWriter, _ *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		l.equal("the wait is over", time.Now().After(notBefore), true)
		count++
		if count%3 != 2 { // a trial's last request too, so that the next trial must wait
			notBefore = time.Now().Add(200 * time.Millisecond)
			w.Header().Set("Retry-After", "0.2")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	l.startRun("run").exits(0)
	l.equal("attempts", l.show("run").validity(), "++")
	l.contains(l.read("run/report/report.md"), "The target limited the rate for", "its limit rather than its capacity")
}

func TestASearchBacksDownFromARateLimit(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
measure "m" {
  repeats = 1
  load "search" {
    rate      = [500, 1000]
    precision = 0.5
    requests  = 400
    condition = trial.requests_ok > 0
  }
  request "http" { path = "/${input.id}" }
}`)
	var probes []string // by the leading digits of their inputs' ids
	var mutex sync.Mutex
	l.serve(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		if probe := r.URL.Path[:6]; !slices.Contains(probes, probe) {
			probes = append(probes, probe)
		}
		if len(probes) > 1 && r.URL.Path[:6] == probes[1] {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	l.startRun("run").exits(0)
	run := l.show("run")
	l.equal("attempts", run.validity(), "---+")
	l.equal("result", *run.Cells[0].Metrics["search_rate"].Median, 707.1)
	l.contains(l.read("run/report/report.md"), "A probe was stopped, and so did not hold: the target limited the rate")
}

func TestASweepGoesOnWithoutASettingThatCannotStart(t *testing.T) {
	t.Parallel()
	l := newLab(t, `
provision "process" "server" {
  command = [
    "sh", "-c", "test $1 = 1 -o -e room && exec mock $0; echo $1 >>starts; echo loading; echo out of memory; exit 9",
    self.port, sweep.size,
  ]
}
measure "m" {
  repeats = 2
  sweep   = { size = [2, 1], clients = [1, 2] }
  load "closed" {
    clients  = sweep.clients
    requests = 2
  }
  request "http" {}
}
measure "cold" {
  repeats = 1
  sweep   = { size = [3] }
  load "cold_start" {}
  request "http" {}
}`)
	l.contains(l.startRun("run").exits(1), "exit status 9", "out of memory")
	run := l.show("run")
	l.equal("status", run.Status, record.StatusFailed)
	l.equal("valid attempts", strings.Count(run.validity(), "+"), 4)
	l.equal("attempts set aside", strings.Count(run.validity(), "-"), 3)
	l.equal("each is tried once", strings.Fields(l.read("starts")), "[2 3]")
	l.contains(l.read("run/report/report.md"), "provision \"server\" could not start", "loading ⏎ out of memory")

	l.write("room", "")
	l.startRun("run", "--resume").exits(0)
	l.equal("valid attempts", strings.Count(l.show("run").validity(), "+"), 9)
	l.contains(l.startRun("run", "--resume").exits(0), "lacks nothing")
}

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

func TestAColdStartThatIsRefusedAbandonsItsCell(t *testing.T) {
	t.Parallel()
	l := newLab(t, `
provision "process" "server" { command = ["mock", self.port] }
measure "m" {
  load "cold_start" {}
  request "http" { headers = { Host = "not a host" } }
}`)
	l.contains(l.startRun("run").exits(1), "abandoned: the target refused the request: status 400", "malformed Host")
	l.equal("attempts", l.show("run").validity(), "-")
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
