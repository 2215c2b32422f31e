//go:build linux

package stages

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/internal/record"
	"assay/reports"
)

func TestEachAttemptIsPreparedInOrderAndRoundsInterleave(t *testing.T) {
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
	l.run(Options{Out: "run"}, record.StatusPassed)
	const rest = " load load flush scrape load scrape"
	l.equal("requests", strings.Join(l.takePaths(), " "), "set-1"+rest+" set-2"+rest+" set-2"+rest+" set-1"+rest)
}

func TestInputsAreFreshForEachRoundAndEqualAcrossTargets(t *testing.T) {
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
		run := l.run(Options{Out: "run"}, record.StatusPassed)
		first := l.takePaths()
		l.equal(inputs+" inputs", len(slices.Compact(slices.Sorted(slices.Values(first)))), distinct)
		l.run(Options{Out: "again", TextSeed: &run.Lock.TextSeed}, record.StatusPassed)
		l.equal("a second run's inputs with the first one's seed", l.takePaths(), first)
		l.run(Options{Out: "anew"}, record.StatusPassed)
		sentBefore := func(path string) bool { return slices.Contains(first, path) }
		l.equal("an input is sent again without it", slices.ContainsFunc(l.takePaths(), sentBefore), false)
	}
}

func TestThePlanCountsTheServerStartsThatHappen(t *testing.T) {
	for setting, starts := range map[string]int{
		`order = "interleaved"`: 3, `order = "grouped"`: 2, `restart = "trial"`: 8,
	} {
		l := newLab(t, `
provision "process" "server" {
  command = ["true", self.port]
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
		var preview bytes.Buffer
		l.check(reports.PlanJSON(&preview, l.plan()))
		l.check(json.Unmarshal(preview.Bytes(), &planned))
		l.run(Options{Out: "run"}, record.StatusPassed)
		logs, _ := filepath.Glob(l.path("run/logs/*"))
		l.equal(setting, []int{planned.ServerStarts, len(logs), int(l.started.Load())}, []int{starts, starts, starts})
	}
}
