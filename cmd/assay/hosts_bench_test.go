//go:build bench

package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const hostsBenchPipeline = endpoint + `
variable "ssh" { default = null }
variable "ssh_options" { default = [] }
variable "requests" { default = null }
host "clients" {
  ssh         = var.ssh
  ssh_options = var.ssh_options
}
measure "closed" {
  targets = [provision.it]
  repeats = 1
  load "closed" {
    host     = host.clients
    clients  = 72
    requests = var.requests
    duration = var.requests == null ? "1500ms" : null
  }
  request "http" {}
}
`

// newHostsBench has an sshd whose logins run on the client's core, and gives the variable that leads to it.
func newHostsBench(t *testing.T) (b bench, sshOptions string) {
	b = newBench(t)
	b.withAgentsAtHome().write("main.hcl", hostsBenchPipeline)
	b.onCore(clientCore, func() { sshOptions = b.sshOptions(b.startSSH("127.0.0.1")) })
	return b, sshOptions
}

func TestBenchAGeneratorOverSSHAgainstALocalOne(t *testing.T) {
	b, sshOptions := newHostsBench(t)
	var remote, local []float64
	measure := func(rates *[]float64, vars ...string) func() {
		return func() {
			metrics, _ := b.run("closed", vars...)
			*rates = append(*rates, *metrics["requests_per_s"])
		}
	}
	alternate(measure(&remote, "ssh=127.0.0.1", sshOptions), measure(&local))
	printRatio("requests/s from an agent over SSH and from the runner", remote, local, "; target: at least 0.95")
}

var peakMemory = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakMB follows a program to its end.
// The kernel's account after it would also cover the test's own memory before the exec.
func (r *running) peakMB() (peak float64) {
	for ; ; time.Sleep(5 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Process.Pid))
		found := peakMemory.FindSubmatch(status)
		if found == nil {
			return peak
		}
		kB, _ := strconv.ParseFloat(string(found[1]), 64)
		peak = kB * 1024 / 1e6
	}
}

func TestBenchTheRunnersMemoryFromTwoToTwentyFourHosts(t *testing.T) {
	b, sshOptions := newHostsBench(t)
	const requests = 480_000
	var peaks []float64
	for _, count := range []int{2, 24} {
		out := fmt.Sprint("run", count)
		runner := b.start(b.assay, "run", "main.hcl", "--out", out, "--var", sshOptions,
			"--var", "ssh="+hclList(slices.Repeat([]string{"127.0.0.1"}, count)...), "--var",
			fmt.Sprint("requests=", requests))
		peaks = append(peaks, runner.peakMB())
		runner.exits(0)
		b.equal("rows", int(*b.show(out).Attempts[0].Metrics["requests_ok"]), requests)
		b.equal("generators", strings.Count(fmt.Sprint(b.roles(out)), "generator"), count)
	}
	fmt.Printf(
		"the runner's peak memory for %d requests: %.0f MB with 2 hosts, %.0f MB with 24, ratio %.2f; target: flat\n",
		requests, peaks[0], peaks[1], peaks[1]/peaks[0])
}
