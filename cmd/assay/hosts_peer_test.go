//go:build peers

package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"assay/internal/nvmltest"
)

// newCampaignOnHosts has a shipped campaign in the folder c.
func newCampaignOnHosts(t *testing.T, name string) *lab {
	l := newLab(t, "").withAgentsAtHome()
	l.start("assay", "init", name, "c").exits(0)
	return l
}

// runsAndReruns runs the campaign at its small size, moved by the site variables alone. method shortens it further.
func (l *lab) runsAndReruns(method []string, site ...string) {
	l.Helper()
	flags := func(vars []string) (args []string) {
		for _, v := range vars {
			args = append(args, "--var", v)
		}
		return args
	}
	l.start("assay", append([]string{"run", "c", "--out", "run", "--var-file", "c/small.vars.hcl"},
		flags(append(method, site...))...)...).exits(0)
	l.equal("status", l.show("run").Status, "passed")
	// Such short trials settle nothing, so any verdict will do but that they cannot be compared.
	again := l.start("assay", append([]string{"rerun", "run", "--out", "again", "--yes"}, flags(site)...)...)
	if code := exitCode(again.Wait()); code > 1 || strings.Contains(again.stderr.String(), "the verdict is not") {
		l.Fatalf("the rerun: exit code %d\n%s%s", code, &again.stdout, &again.stderr)
	}
	l.equal("status of the rerun", l.show("again").Status, "passed")
	l.equal("machines of the rerun", l.roles("again"), l.roles("run"))
	l.agentsLeftNothing()
}

func TestPeerPersistentKernelWithItsServerOnSlurmAndItsLoadOverSSH(t *testing.T) {
	t.Parallel()
	l := newCampaignOnHosts(t, "persistent-kernel")
	port := l.startSSH("127.0.0.1")
	l.startSlurm()
	l.runsAndReruns([]string{"repeats=1", "warmup=20ms", "window=200ms"}, "server_partition=lab", "server_gpus=0",
		"client_ssh=127.0.0.1", l.sshOptions(port))
	l.equal("machines", l.roles("run"), "[local:runner server:server client:load generator]")
	lock := l.open("run").Lock
	l.equal("reach", []string{lock.Machines[1].Reach, lock.Machines[1].Node, lock.Machines[2].Reach}, "[slurm n1 ssh]")
	l.equal("round trips", len(lock.RoundTrips), 1)
	for _, attempt := range l.show("run").Attempts {
		for _, name := range []string{"client_cpu_pct", "server_cpu_pct", "host_cpu_mean_pct"} {
			if attempt.Metrics[name] == nil {
				t.Errorf("attempt %d has no %s", attempt.ID, name)
			}
		}
	}
	l.awaitNoJob()
	l.contains(l.start("scontrol", "show", "job", "1").exits(0), "JobState=COMPLETED")
}

func TestPeerFleetCapacityWithTwelveGatewayHosts(t *testing.T) {
	t.Parallel()
	l := newCampaignOnHosts(t, "fleet-capacity")
	gateways := loopbacks(12)
	port := l.startSSH(gateways...)
	l.runsAndReruns([]string{"gateways=12", "clients=[36]", "repeats=1"},
		"gateway_ssh="+hclList(gateways...), "gpu_ssh=127.0.0.1", "client_ssh="+hclList(gateways[:2]...),
		l.sshOptions(port))
	run := l.open("run")
	l.equal("machines", len(run.Lock.Machines), 1+12+1+2)
	l.equal("round trips", len(run.Lock.RoundTrips), 2*12)
	for _, m := range run.Lock.Machines {
		l.equal("whether "+m.Name+" puts its lack of a card down to serving nothing",
			strings.Contains(m.NoGPU, "another machine"), m.Provisions == nil)
	}
	l.contains(l.read("run/report/report.md"), "“gateways.1” to “gateways.12”", "over 24 pairs of machines",
		"How busy each machine was", "(path.svg)")
	for _, attempt := range run.Results.Attempts {
		fleet := attempt.Servers[len(attempt.Servers)-1]
		l.equal("gateways", len(fleet.URLs), 12)
		for i, url := range fleet.URLs {
			l.contains(fleet.Hosts[i]+" "+url, fmt.Sprintf("gateways.%d http://%s:", i+1, gateways[i]))
		}
	}
}

func TestPeerTwoGeneratorsOverSSHSendWhatOneWouldAndHostKeysAreChecked(t *testing.T) {
	t.Parallel()
	l := newLab(t, sharedPipeline).withAgentsAtHome()
	args := []string{"--var", "ssh=127.0.0.1", "--var", l.sshOptions(l.startSSH("127.0.0.1"))}
	l.sharesExactly(args...)
	l.write("known_hosts", "")
	l.contains(l.startRun("stranger", args...).exits(3), "host there cannot be reached", "Host key verification failed")
}

// In faultsPipeline a host sends the load, and has a clock lock and a server in the manner that a file gives.
const faultsPipeline = `
variable "url" {}
variable "ssh" { default = null }
variable "ssh_options" { default = [] }
variable "partition" { default = null }
host "far" {
  ssh         = var.ssh
  ssh_options = var.ssh_options
  lost_after  = "5s"
  slurm { partition = var.partition }
}
provision "gpu" "card" { lock_sm_mhz = 900 }
provision "process" "beside" {
  command = ["sh", "-c", "exec mock $0 $(cat manner)", self.port]
  host    = host.far
  gpu     = provision.card
}
provision "endpoint" "it" {
  url  = var.url
  uses = [provision.beside]
}
measure "m" {
  targets = [provision.it]
  repeats = 2
  load "closed" {
    host     = host.far
    clients  = 1
    requests = 4
  }
  request "http" {}
}
`

// mishap strikes in mid-window. The runner then exits with the code, and mend is called once nothing is left.
// A stubborn server takes seconds to end, so it meets only the faults that reach the host in a way of their own.
type mishap struct {
	manner string
	strike func(runner *running)
	code   int
	mend   func()
}

func killRunner(runner *running) { runner.lab.check(runner.Process.Kill()) }

// survives has each fault strike the second trial, and resumes after each.
func (l *lab) survives(card *nvmltest.Card, args []string, faults ...mishap) {
	var requests atomic.Int64
	stalled := make(chan struct{})
	l.serve(func(_ http.ResponseWriter, r *http.Request) {
		if n := int(requests.Add(1)) - 4; n > 0 && n%2 == 0 && n/2 <= len(faults) {
			stalled <- struct{}{}
			<-r.Context().Done()
		}
	})
	args = append(args, "--resume")
	for i, f := range faults {
		l.write("manner", f.manner)
		runner := l.startRun("run", args...)
		ended := make(chan int, 1)
		go func() { ended <- exitCode(runner.Wait()) }()
		select {
		case <-stalled:
		case <-ended:
			l.Fatalf("before fault %d:\n%s", i, &runner.stderr)
		}
		l.equal("the clock lock in the window", card.LockedMHz(), 900)
		f.strike(runner)
		if code := <-ended; code != f.code {
			l.Fatalf("fault %d: exit code %d, want %d\n%s", i, code, f.code, &runner.stderr)
		} else if code == 3 {
			l.contains(runner.stderr.String(), "host far was lost", "--resume")
		}
		l.agentsLeftNothing()
		l.equal(fmt.Sprint("the clock lock after fault ", i), card.LockedMHz(), 0)
		f.mend()
	}
	l.write("manner", "")
	l.startRun("run", args...).exits(0)
	run := l.show("run")
	l.equal("at the end", run.Status+run.validity(), "passed+"+strings.Repeat("-", len(faults))+"+")
	l.agentsLeftNothing()
}

func TestPeerACutLinkOrAKilledRunnerLeavesNothingOnAnSSHHost(t *testing.T) {
	t.Parallel()
	driver := nvmltest.New(t, nvmltest.Options{})
	l := newLab(t, faultsPipeline, driver.Env()...).withAgentsAtHome()
	cable := l.newCable(l.startSSH("127.0.0.1"))
	l.survives(driver.Cards[0], []string{"--var", "ssh=127.0.0.1", "--var", l.sshOptions(cable.port)},
		mishap{"stubborn", func(*running) { cable.cut() }, 3, cable.cut},
		mishap{"", func(*running) { cable.muted.Store(true) }, 3, cable.cut},
		mishap{"", killRunner, -1, cable.cut},
	)
}

func TestPeerACancelledJobOrAKilledRunnerLeavesNothingOnASlurmNode(t *testing.T) {
	t.Parallel()
	driver := nvmltest.New(t, nvmltest.Options{})
	l := newLab(t, faultsPipeline, driver.Env()...).withAgentsAtHome()
	l.startSlurm()
	l.survives(driver.Cards[0], []string{"--var", "partition=lab"},
		mishap{"stubborn", func(*running) { l.start("scancel", "--name=assay-far").exits(0) }, 3, l.awaitNoJob},
		mishap{"stubborn", killRunner, -1, l.awaitNoJob},
	)
	l.contains(l.read("run/report/report.md"), "to job 1, after", "1 valid attempt ran in job 3 on n")
	l.awaitNoJob()
}

const parallelPipeline = `
host "nodes" {
  slurm { nodes = 2 }
}
provision "process" "old" {
  command = ["mock", self.port]
  host    = host.nodes
}
provision "process" "new" {
  command = ["mock", self.port, "new"]
  host    = host.nodes
}
measure "m" {
  targets  = [provision.old, provision.new]
  parallel = true
  repeats  = 2
  sweep    = { clients = [1, 2] }
  load "closed" {
    clients  = sweep.clients
    duration = "200ms"
  }
  request "http" {}
}
`

func TestPeerCellsRunAtOnceOnSlurmNodesAfterTheQueueOrInAnAllocation(t *testing.T) {
	t.Parallel()
	l := newLab(t, parallelPipeline).withAgentsAtHome()
	l.startSlurm()
	l.start("salloc", "--no-shell", "--exclusive", "--job-name=ahead").exits(0)
	runner := l.startRun("queued")
	l.awaitSlurm("assay-nodes\n", "squeue", "--noheader", "--states=pending", "--format=%j")
	l.lacksFile("queued")
	l.start("scancel", "--name=ahead").exits(0)
	l.contains(runner.exits(0), "job 2 is waiting in Slurm's queue")
	l.start("salloc", "--nodes=2", "--exclusive", "assay", "run", "main.hcl", "--out", "inside").exits(0)

	for out, want := range map[string]string{"queued": "2 true", "inside": "3 false"} {
		l.equal("attempts", l.show(out).validity(), "++++++++")
		run := l.open(out)
		l.equal("the job, and whether it waited",
			fmt.Sprint(run.Lock.Machines[1].Job, " ", run.Lock.Machines[1].Queued != nil), want)
		places, overlap := map[string]int{}, false
		for _, a := range run.Results.Attempts {
			places[fmt.Sprint(run.Lock.Plan.Cells[a.Cell].Params["clients"], "@", a.Hosts[0].Node, "/", len(a.Hosts))]++
			for _, b := range run.Results.Attempts[:a.ID-1] {
				if a.Started < b.Ended && b.Started < a.Ended {
					overlap = true
					l.equal("one node had two attempts at once", a.Hosts[0].Node == b.Hosts[0].Node, false)
				}
			}
		}
		l.equal("where each sweep point ran", places, "map[1@n1/1:4 2@n2/1:4]")
		l.equal("attempts ran at once", overlap, true)
	}
	l.awaitNoJob()
	l.agentsLeftNothing()
}
