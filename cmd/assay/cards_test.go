package main

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"assay/internal/nvmltest"
)

const cardsPipeline = `
variable "devices" { default = [] }
provision "gpu" "cards" {
  devices     = length(var.devices) > 0 ? var.devices : null
  lock_sm_mhz = 900
}
provision "process" "server" {
  command = ["mock", self.port]
  gpu     = provision.cards
}
measure "m" {
  targets = [provision.server]
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 3
  }
  request "http" {}
}
`

func TestTheCardThatCUDAShowsIsTheOneLockedSampledAndHandedOn(t *testing.T) {
	t.Parallel()
	driver := nvmltest.New(t, nvmltest.Options{Cards: 2})
	busy := driver.Cards[1]
	for _, visible := range []string{"1", busy.UUID()} {
		l := newLab(t, cardsPipeline, append(driver.Env(), "CUDA_VISIBLE_DEVICES="+visible)...)
		l.startRun("run").exits(0)
		l.contains(l.read("run/logs/000001-server.log"), "cards=1 ")
		samples, err := l.open("run").Samples(1)
		l.check(err)
		sampled := map[string]bool{}
		for _, sample := range samples {
			sampled[sample.Device] = true
		}
		l.equal("cards sampled", []bool{sampled[driver.Cards[0].UUID()], sampled[busy.UUID()]}, []bool{false, true})
	}
	if driver.Cards[0].Locks() != 0 || busy.Locks() != 2 || busy.LockedMHz() != 0 {
		t.Errorf("locks granted: %d and %d; left at %d MHz", driver.Cards[0].Locks(), busy.Locks(), busy.LockedMHz())
	}
}

func TestALockRefusedOnOneCardIsAnErrorAndLeavesNoneLocked(t *testing.T) {
	t.Parallel()
	driver := nvmltest.New(t, nvmltest.Options{Cards: 2})
	driver.Cards[1].Fail(nvmltest.Lock, nvmltest.NoPermission)
	l := newLab(t, cardsPipeline, driver.Env()...)
	l.contains(l.startRun("run", "--var", "devices=[0, 1]").exits(3), driver.Cards[1].UUID(), "900 MHz")
	l.equal("the first card's lock", driver.Cards[0].LockedMHz(), 0)
	l.equal("attempts", l.show("run").validity(), "-")
}

func TestAPlanThatLocksAClockIsRefusedWithoutAGPU(t *testing.T) {
	t.Parallel()
	l := newLab(t, cardsPipeline)
	l.contains(l.startRun("run").exits(3), `provision "cards" needs a GPU`)
	l.lacksFile("run")
}

const soloPipeline = `
variable "url" {}
provision "gpu" "card" { solo = true }
provision "endpoint" "server" {
  url = var.url
  gpu = provision.card
}
measure "m" {
  targets = [provision.server]
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}
`

func TestSoloNeverPassesWithAnotherProcessOnTheCard(t *testing.T) {
	t.Parallel()
	driver := nvmltest.New(t, nvmltest.Options{})
	driver.Cards[0].AddProcess(1)
	l := newLab(t, soloPipeline, driver.Env()...)
	l.serve(func(http.ResponseWriter, *http.Request) {})
	if nvmltest.Contained() {
		l.startRun("run").exits(0)
		l.contains(l.show("run").verdict("solo"), "no_data", "unknown")
		return
	}
	l.startRun("run").exits(1)
	l.contains(l.show("run").verdict("solo"), "fail", "gpu_foreign_processes = 1")
}

func TestASecondRunWaitsForTheCard(t *testing.T) {
	t.Parallel()
	l := newLab(t, soloPipeline, nvmltest.New(t, nvmltest.Options{}).Env()...)
	var requests atomic.Int64
	release := make(chan struct{})
	l.serve(func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		select {
		case <-release:
		case <-r.Context().Done():
		}
	})
	first := l.startRun("first")
	l.await("the first run measures", func() bool { return requests.Load() == 1 })
	l.write("second.log", "")
	second := l.start("sh", "-c", "exec assay run main.hcl --out second 2>second.log")
	l.await("the second run waits", func() bool { return strings.Contains(l.read("second.log"), "waiting up to") })
	l.equal("requests while it waits", requests.Load(), 1)
	close(release)
	first.exits(0)
	second.exits(0)
	l.equal("total requests", requests.Load(), 4)
}

const oneRequest = `
measure "m" {
  targets = [provision.it]
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" {}
}
`

// twoClocks has two cards that their clocks tell apart: 300 MHz and 1500 MHz.
func twoClocks(t *testing.T) *nvmltest.Driver {
	driver := nvmltest.New(t, nvmltest.Options{Cards: 2})
	driver.Cards[0].Set(nvmltest.SMClock, 300)
	driver.Cards[1].Set(nvmltest.SMClock, 1500)
	return driver
}

// clockOf runs the pipeline, and gives the clock that it saw or why it has none.
func (l *lab) clockOf(run string) string {
	l.Helper()
	l.startRun(run).exits(0)
	l.start("assay", "verify", run).exits(0)
	return l.reportedMedian(run, 0, "gpu_sm_mhz_median")
}

func TestALocalEndpointIsWatchedOnItsOwnCardOrNotAtAll(t *testing.T) {
	t.Parallel()
	driver := twoClocks(t)
	l := newLab(t, endpoint+oneRequest, driver.Env()...)
	l.serve(func(http.ResponseWriter, *http.Request) {})
	driver.Cards[0].AddProcess(1)
	l.contains(l.clockOf("unseen"), "missing: no card was seen to serve the endpoint")
	if !nvmltest.Contained() {
		driver.Cards[1].AddProcess(os.Getpid())
		l.contains(l.clockOf("seen"), "1500 n=1")
	}
}

func TestAProxyDoesNotPassOffItsIdleCardForTheEndpoints(t *testing.T) {
	t.Parallel()
	driver := twoClocks(t)
	driver.Cards[1].AddProcess(os.Getpid())
	l := newLab(t, `
variable "url" {}
provision "endpoint" "behind" { url = var.url }
provision "process" "it" {
  command = ["mock", self.port, provision.behind.url]
}`+oneRequest, driver.Env()...)
	l.serve(func(http.ResponseWriter, *http.Request) {})
	l.contains(l.clockOf("run"), "missing: ", "name its cards")
}

func TestACardThatAnEndpointTurnsOutNotToUseGivesNoFigure(t *testing.T) {
	t.Parallel()
	driver := twoClocks(t)
	l := newLab(t, soloPipeline, driver.Env()...)
	// As a server does that loads its model at the first request, inside the window.
	l.serve(func(http.ResponseWriter, *http.Request) { driver.Cards[1].AddProcess(os.Getpid()) })
	l.contains(l.clockOf("run"), "missing: ", "name its cards")
}

func TestAScriptThatMovesItsServerGetsNoOtherCardsReadings(t *testing.T) {
	t.Parallel()
	driver := twoClocks(t)
	for list, want := range map[string]string{"0": "300 n=1", "1": "it is on " + driver.Cards[1].UUID()} {
		l := newLab(t, `provision "process" "it" { command = ["sh", "serve.sh", self.port] }`+oneRequest,
			driver.Env()...)
		l.write("serve.sh", "CUDA_VISIBLE_DEVICES="+list+` mock "$1"`)
		l.contains(l.clockOf("run"), want)
	}
}
