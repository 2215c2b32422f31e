//go:build linux

package hosts

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/measure/progress"
	"assay/stages/internal/provision"
	"assay/stages/internal/provision/process"
)

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) < 2:
	case os.Args[1] == "supervise":
		os.Exit(process.Supervise(os.Args[2:]))
	case os.Args[1] == "agent":
		os.Exit(Agent(os.Args[2:], agent.Config{ServerOf: provision.ServerOf}))
	}
	m.Run()
}

// standIns run here what their namesakes run elsewhere. The peer tests use OpenSSH and Slurm themselves.
var standIns = map[string]string{
	"ssh":      `for word; do :; done; exec sh -c "$word"`,
	"srun":     `while [ "$1" != sh ]; do shift; done; exec "$@"`,
	"salloc":   `while [ "$1" != sh ]; do shift; done; SLURM_JOB_ID=7 SLURM_JOB_NODELIST='n[1-2]' exec "$@"`,
	"scontrol": `echo NodeName=n1 NodeAddr=127.0.0.1; echo NodeName=n2 NodeAddr=127.0.0.1`,
}

// fleetOn has a server on each of the host's machines.
func fleetOn(t *testing.T, host plan.Host) *Fleet {
	self, _ := os.Executable()
	binary, _ := program(t, fmt.Sprintf(`exec %q "$@"`, self))
	bin := t.TempDir()
	for name, script := range standIns {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	for _, name := range []string{"SLURM_JOB_ID", "SSH_CONNECTION", "CUDA_VISIBLE_DEVICES"} {
		t.Setenv(name, "")
	}
	p := &plan.Plan{
		Provisions: []plan.Provision{{Name: "it", Host: host.Name, Endpoint: &plan.Endpoint{}}},
		Measures:   []plan.Measure{{Name: "m"}},
		Cells:      []plan.Cell{{Measure: "m", Provisions: []int{0}, Request: plan.Request{Kind: plan.RequestHTTP}}},
	}
	if host.Name != "" {
		host.LostAfter = plan.Duration(time.Minute)
		p.Hosts = []plan.Host{host}
	}
	teller := progress.Start(io.Discard)
	t.Cleanup(teller.Close)
	return New(p, Launchers(Options{
		Agent:  agent.Config{Supervisor: []string{self, "supervise"}, Clock: clock.Start(), Progress: teller},
		Binary: binary, Lost: func(err error) { t.Error(err) },
	}))
}

// TestEveryLauncher is the suite that all kinds share. A new kind adds a host, and stand-ins for its programs.
func TestEveryLauncher(t *testing.T) {
	hosts := map[string]plan.Host{
		plan.ReachLocal: {},
		plan.ReachSSH:   {Name: "pair", SSH: []string{"a@127.0.0.1", "ssh://b@127.0.0.1:22"}},
		plan.ReachSlurm: {Name: "pair", Slurm: &plan.Slurm{Nodes: 2}},
	}
	for kind := range Launchers(Options{}) {
		host, known := hosts[kind]
		if !known {
			t.Fatalf("the suite has no host of kind %q", kind)
		}
		t.Run(kind, func(t *testing.T) {
			fleet, lock := fleetOn(t, host), &record.Lock{}
			defer func() {
				if err := errors.Join(fleet.Close(), fleet.Close()); err != nil {
					t.Error(err)
				}
			}()
			if err := errors.Join(fleet.Open(t.Context()), fleet.Pin(lock)); err != nil {
				t.Fatal(err)
			}
			for _, m := range fleet.Find(fleet.Plan.MachinesOf(host.Name)...) {
				if _, err := agent.Now.On(t.Context(), m, agent.None{}); err != nil || m.Lost() {
					t.Errorf("%s does not answer: %v", m.Name, err)
				}
				got := lock.Machines[slices.Index(fleet.Machines, m)]
				if got.Reach != kind || got.Host != host.Name || got.Cores == 0 || got.Allocated() != (got.Job != "") {
					t.Errorf("%s is pinned as %+v", m.Name, got)
				}
				if m.Agent() == nil && m.Address != "127.0.0.1" {
					t.Errorf("%s has the address %q", m.Name, m.Address)
				}
			}
		})
	}
}
