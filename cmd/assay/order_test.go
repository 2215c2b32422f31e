package main

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// recordPaths serves 200 to everything, and gives a function that lists the paths so far.
func (l *lab) recordPaths() func() []string {
	var mutex sync.Mutex
	var paths []string
	l.serve(func(_ http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		paths = append(paths, r.URL.Path[1:])
	})
	return func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(paths)
	}
}

func TestEachAttemptIsPreparedInOrderAndRoundsInterleave(t *testing.T) {
	t.Parallel()
	l := newLab(t, endpoint+`
warmup "w" {
  before { path = "/set-${sweep.n}" }
  requests = 2
  reset { path = "/flush" }
}
measure "m" {
  targets = [provision.it]
  warmup  = warmup.w
  repeats = 2
  sweep   = { n = [1, 2] }
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" { path = "/load" }
  scrape "json" "s" {
    path     = "/scrape"
    interval = "1h"
  }
}`)
	paths := l.recordPaths()
	l.startRun("run").exits(0)
	const rest = " load load flush scrape load scrape"
	l.equal("requests", strings.Join(paths(), " "), "set-1"+rest+" set-2"+rest+" set-2"+rest+" set-1"+rest)
}

func TestInputsAreFreshForEachRoundAndEqualAcrossTargets(t *testing.T) {
	t.Parallel()
	// Each of 2 targets × 2 points × 2 rounds sends a warm-up input and a measured one.
	for inputs, distinct := range map[string]int{"fresh": 8, "same": 2} {
		l := newLab(t, endpoint+`
provision "endpoint" "other" { url = var.url }
warmup "w" { requests = 1 }
measure "m" {
  targets = [provision.it, provision.other]
  warmup  = warmup.w
  repeats = 2
  inputs  = "`+inputs+`"
  sweep   = { n = [1, 2] }
  load "closed" {
    clients  = 1
    requests = 1
  }
  request "http" { path = "/${input.id}" }
}`)
		paths := l.recordPaths()
		l.startRun("run").exits(0)
		first := paths()
		l.equal(inputs+" inputs", len(slices.Compact(slices.Sorted(slices.Values(first)))), distinct)
		l.startRun("again").exits(0)
		l.equal("a second run's inputs", paths()[len(first):], first)
	}
}

func TestThePlanCountsTheServerStartsThatHappen(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	for setting, starts := range map[string]int{
		`order = "interleaved"`: 3, `order = "grouped"`: 2, `restart = "trial"`: 8,
	} {
		l := newLab(t, `
provision "process" "server" {
  command = ["mock", self.port]
  env     = { FLAVOUR = sweep.flavour }
}
measure "m" {
  targets = [provision.server]
  repeats = 2
  sweep   = { flavour = ["a", "b"], clients = [1, 2] }
  `+setting+`
  load "closed" {
    clients  = sweep.clients
    requests = 2
  }
  request "http" {}
}`)
		var planned struct {
			ServerStarts int `json:"server_starts"`
		}
		l.check(json.Unmarshal([]byte(l.start("assay", "plan", "main.hcl", "--json").exits(0)), &planned))
		l.startRun("run").exits(0)
		logs, _ := filepath.Glob(l.path("run/logs/*"))
		l.equal(setting, []int{planned.ServerStarts, len(logs), len(l.processes())}, []int{starts, starts, 0})
	}
}
