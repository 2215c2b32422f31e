package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"assay/internal/nvmltest"
	"assay/internal/record"
)

// standInSSH runs the remote command here, and logs its own arguments. The peer tests use OpenSSH itself.
const standInSSH = `#!/bin/sh
echo "$@" >> "$TEST_LAB/ssh.log"
for word; do destination=$command; command=$word; done
case $destination in down@*) echo "ssh: connect to host 127.0.0.1 port 22: Connection refused" >&2; exit 255; esac
echo "Welcome, says a login script"
[ -z "$CARDS_ON_HOSTS" ] || export CUDA_VISIBLE_DEVICES="$CARDS_ON_HOSTS"
cd / && exec sh -c "$command"
`

// withAgentsAtHome keeps the agents' binary and files in the lab.
func (l *lab) withAgentsAtHome() *lab {
	l.check(os.Mkdir(l.path("tmp"), 0o700))
	l.env = append(l.env, "XDG_CACHE_HOME="+l.path("cache"), "TMPDIR="+l.path("tmp"))
	return l
}

func (l *lab) withStandInSSH() *lab {
	l.check(os.Mkdir(l.path("bin"), 0o700))
	// A program that this process wrote could be busy in a child that another test has just forked.
	l.write("ssh.sh", standInSSH)
	l.start("install", "ssh.sh", "bin/ssh").exits(0)
	l.env = append(l.env, "PATH="+l.path("bin")+":"+os.Getenv("PATH"))
	return l.withAgentsAtHome()
}

func (l *lab) agentsLeftNothing() {
	l.Helper()
	l.await("no process is left", func() bool { return len(l.processes()) == 0 })
	left, _ := filepath.Glob(l.path("tmp/assay-*"))
	l.equal("temporary files", left, "[]")
}

// roles spells the lock's machines.
func (l *lab) roles(run string) (roles []string) {
	for _, m := range l.open(run).Lock.Machines {
		roles = append(roles, fmt.Sprintf("%s:%s", m.Name, strings.Join(m.Roles, "+")))
	}
	return roles
}

func (l *lab) eventsOf(run string, attempt int, kind string) (details []string) {
	events, err := l.open(run).Events(attempt)
	l.check(err)
	for _, event := range events {
		if event.Kind == kind {
			details = append(details, event.Detail)
		}
	}
	return details
}

const spreadPipeline = `
variable "token" { sensitive = true }
host "servers" { ssh = ["a@127.0.0.1", "b@127.0.0.1"] }
host "client" { ssh = "c@127.0.0.1" }
provision "gpu" "card" { lock_sm_mhz = 900 }
provision "process" "server" {
  command  = ["mock", self.port]
  env      = { TOKEN = var.token }
  host     = host.servers
  replicas = 2
  gpu      = provision.card
}
measure "m" {
  targets = [provision.server]
  repeats = 2
  restart = "rolling"
  load "closed" {
    host     = host.client
    clients  = 2
    requests = 20
  }
  request "http" {}
  probe "refused" { path = "/refuse" }
  metric "refusing" { value = probe.refused.failed }
  scrape "json" "own" { path = "/stats" }
  metric "served" { value = scrape.own.delta["served"] }
}
gate "probed" { condition = probe.refused.status == 503 }
`

func TestCardsAndLoadWorkOnHostsAsTheyDoHere(t *testing.T) {
	t.Parallel()
	driver := nvmltest.New(t, nvmltest.Options{})
	l := newLab(t, spreadPipeline, append(driver.Env(), "ASSAY_VAR_token=hunter2-on-a-host")...).withStandInSSH()
	l.contains(strings.Join(strings.Fields(l.start("assay", "plan").exits(0)), " "),
		"local (this machine), servers.1, servers.2, client",
		"b@127.0.0.1 by SSH, which gets a copy of assay. Has card, server.", "Sends the load of m.", "4 server starts",
		"StrictHostKeyChecking=yes", "goes to the memory of assay on host.client")
	l.startRun("run").exits(0)
	l.agentsLeftNothing()
	l.equal("the clock lock", []int{driver.Cards[0].Locks(), driver.Cards[0].LockedMHz()}, "[1 0]")
	l.equal("machines", l.roles("run"), "[local:runner servers.1:server servers.2:server client:load generator]")

	run := l.open("run")
	var ways []string
	for _, trip := range run.Lock.RoundTrips {
		ways = append(ways, fmt.Sprint(trip.From, ">", trip.To, " ", 0 < trip.Min && trip.Min <= trip.Median))
	}
	l.equal("round trips", ways, "[client>servers.1 true client>servers.2 true]")
	for _, attempt := range l.show("run").Attempts {
		for name, want := range map[string]float64{
			"requests_ok": 20, "served": 20, "refusing": 2, "gpu_sm_mhz_median": 900,
		} {
			if got := attempt.Metrics[name]; got == nil || *got != want {
				t.Errorf("attempt %d: %s is %v, want %v", attempt.ID, name,
					run.Results.Attempts[attempt.ID-1].Metrics[name], want)
			}
		}
	}
	l.equal("restarts", l.eventsOf("run", 2, record.EventServerStart),
		"[rolling restart of replica 0 rolling restart of replica 1]")
	for _, name := range []string{
		"000001-server-0@servers.1", "000001-server-1@servers.2", "000002-server-0@servers.1",
		"000002-server-1@servers.2",
	} {
		l.contains(l.read("run/logs/"+name+".log"), "cards=0 token=")
	}
	l.check(fs.WalkDir(os.DirFS(l.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(name, "cache/") &&
			strings.Contains(l.read(name), "hunter2-on-a-host") {
			t.Errorf("the secret is in %s", name)
		}
		return err
	}))
}

const sharedPipeline = endpoint + `
variable "ssh" { default = null }
variable "ssh_options" { default = [] }
host "here" {}
host "there" {
  ssh         = var.ssh
  ssh_options = var.ssh_options
}
warmup "w" { requests = 7 }
measure "closed" {
  targets = [provision.it]
  warmup  = warmup.w
  repeats = 1
  load "closed" {
    host     = [host.here, host.there]
    clients  = 3
    requests = 40
  }
  request "http" {
    method  = "POST"
    path    = "/closed"
    dataset = "words.csv"
    body    = "${input.id} ${row.word}"
  }
}
measure "open" {
  targets = [provision.it]
  repeats = 1
  load "open" {
    host     = [host.here, host.there]
    rate     = 400
    arrivals = "poisson"
    duration = "100ms"
  }
  request "http" { path = "/open/${input.id}" }
}
`

// sharesExactly runs sharedPipeline from this machine alone, and then with the host that the arguments give.
func (l *lab) sharesExactly(args ...string) {
	words := "word\n"
	for i := range 100 {
		words += fmt.Sprintf("w%d\n", i)
	}
	l.write("words.csv", words)
	var (
		mutex    sync.Mutex
		received []string
	)
	l.serve(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mutex.Lock()
		defer mutex.Unlock()
		received = append(received, r.URL.Path+" "+string(body))
	})
	observe := func(out string, args ...string) (requests, arrivals, senders []string) {
		l.startRun(out, args...).exits(0)
		l.equal("attempts", l.show(out).validity(), "++")
		run := l.open(out)
		l.check(run.Requests(2, func(r *record.Request) error {
			arrivals, senders = append(arrivals,
				fmt.Sprint(r.InputID, "@", r.Due-run.Results.Attempts[1].Window.Start)), append(senders, r.Host)
			return nil
		}))
		mutex.Lock()
		defer mutex.Unlock()
		requests, received = received, nil
		return slices.Sorted(slices.Values(requests)), slices.Sorted(slices.Values(arrivals)), slices.Compact(
			slices.Sorted(slices.Values(senders)))
	}
	wantRequests, wantArrivals, _ := observe("one")
	seed := fmt.Sprint(l.open("one").Lock.TextSeed)
	requests, arrivals, senders := observe("two", append(args, "--seed", seed)...)
	l.equal("total requests", len(requests), 47+len(arrivals))
	l.equal("what the server received", requests, wantRequests)
	l.equal("arrivals", arrivals, wantArrivals)
	l.equal("senders", senders, []string{"", "there"})
	l.agentsLeftNothing()
}

func TestTwoGeneratorsSendWhatOneWould(t *testing.T) {
	t.Parallel()
	newLab(t, sharedPipeline).withStandInSSH().sharesExactly("--var", "ssh=127.0.0.1")
}

func TestAnUnreachableHostIsNamedAndNoRunIsMade(t *testing.T) {
	t.Parallel()
	l := newLab(t, sharedPipeline, "ASSAY_VAR_url=http://127.0.0.1:1").withStandInSSH()
	l.write("words.csv", "word\none\n")
	l.contains(l.startRun("run", "--var", "ssh=down@127.0.0.1").exits(3), "host there cannot be reached",
		"Connection refused")
	l.lacksFile("run")
}

const behindPipeline = `
variable "url" {}
host "gpu" { ssh = "127.0.0.1" }
provision "endpoint" "back" {
  url  = var.url
  host = host.gpu
}
provision "endpoint" "front" {
  url  = var.url
  uses = [provision.back]
}
measure "m" {
  targets = [provision.front]
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}
`

func TestTheCardOfAServerThatIsAlreadyUpBehindTheTargetIsWatchedAndSoIsAPauseOfItsHost(t *testing.T) {
	t.Parallel()
	driver := nvmltest.New(t, nvmltest.Options{})
	l := newLab(t, behindPipeline,
		append(driver.Env(), "CUDA_VISIBLE_DEVICES=", "CARDS_ON_HOSTS=0")...).withStandInSSH()
	suspend := sync.OnceFunc(func() {
		for _, path := range l.processes() {
			if words, _ := os.ReadFile(path + "/cmdline"); strings.Contains(string(words), "\x00internal-agent\x00") {
				pid, _ := strconv.Atoi(filepath.Base(path))
				l.equal("signals",
					errors.Join(syscall.Kill(pid, syscall.SIGSTOP), syscall.Kill(pid, syscall.SIGCONT)), nil)
			}
		}
		time.Sleep(100 * time.Millisecond) // for the kernel to deliver the signal
	})
	l.serve(func(http.ResponseWriter, *http.Request) { suspend() })
	l.startRun("run").exits(0)
	l.equal("attempts", l.show("run").validity(), "-+")
	l.contains(l.read("run/report/report.md"), "a pause of the host gpu")
	samples, err := l.open("run").Samples(1)
	l.check(err)
	l.equal("its host sampled it", slices.ContainsFunc(samples, func(s record.Sample) bool {
		return s.Host == "gpu" && s.Device == driver.Cards[0].UUID()
	}), true)
}

const lanesPipeline = `
host "pair" { ssh = ["a@127.0.0.1", "b@127.0.0.1"] }
provision "process" "server" {
  command = ["mock", self.port]
  host    = host.pair
}
measure "m" {
  targets  = [provision.server]
  parallel = true
  repeats  = 1
  sweep    = { clients = [1, 2] }
  load "closed" {
    clients  = sweep.clients
    requests = 2
  }
  request "http" { path = "/stall-without?go-on" }
}
`

func TestAttemptsThatWereUnderWayAtOnceAreAllKeptAndResumed(t *testing.T) {
	t.Parallel()
	l := newLab(t, lanesPipeline).withStandInSSH()
	runner := l.startRun("run")
	l.await("both lanes are busy", func() bool {
		begun, _ := filepath.Glob(l.path("run/partial/lane-*/attempt.json"))
		return len(begun) == 2
	})
	l.check(runner.Process.Kill())
	runner.exits(-1)
	l.agentsLeftNothing()
	l.equal("after SIGKILL", l.show("run").validity(), "--")
	l.write("go-on", "")
	l.startRun("run", "--resume").exits(0)
	l.equal("at the end", l.show("run").validity(), "--++")
	for _, attempt := range l.open("run").Results.Attempts[2:] {
		l.contains(l.read(fmt.Sprintf("run/logs/%06d-server@%s.log", attempt.ID, attempt.Hosts[0].Name)), "cards=")
	}
}
