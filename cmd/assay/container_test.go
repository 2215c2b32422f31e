package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"assay/internal/containertest"
	"assay/internal/nvmltest"
)

// containerPipeline takes a container's own settings, and then more blocks.
const containerPipeline = `
variable "path" { default = "/" }
variable "token" { sensitive = true }
provision "container" "server" {
  image = "registry.test/mock:v1"
  env   = { IP = self.address, TOKEN = var.token }
  %s
}
measure "m" {
  targets = [provision.server]
  repeats = 1
  load "closed" {
    clients  = 1
    requests = 20
  }
  request "http" { path = var.path }
}
%s
`

const containerToken = "token=t0ps3cret-value"

var mockImage = containertest.Image{Entrypoint: []string{"mock"}}

func newContainerLab(t *testing.T, settings, more string, clients ...string) (*lab, *containertest.Daemon) {
	daemon := containertest.New(t, clients...)
	daemon.Push("registry.test/mock", "v1", mockImage)
	// Whatever is missed here must not reach this machine's own daemon.
	return newLab(t, fmt.Sprintf(containerPipeline, settings, more), "PATH="+daemon.Bin+":"+os.Getenv("PATH"),
		"DOCKER_HOST=unix://"+daemon.Bin+"/none", "ASSAY_VAR_"+containerToken), daemon
}

func (l *lab) lacks(text, unwanted string) {
	l.Helper()
	if strings.Contains(text, unwanted) {
		l.Errorf("%q is in:\n%s", unwanted, text)
	}
}

func TestAContainerIsPinnedByItsDigestAndRerunByIt(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l, daemon := newContainerLab(t, `
  command  = [self.port]
  mounts   = ["serve.conf:/etc/serve.conf:ro", "~/.cache/hub:/hub"]
  files    = { "a.txt" = "a" }
  shm_size = "2g"
  options  = ["--ulimit=memlock=-1"]
  ready { path = "/" }`, "", "docker")
	l.env = append(l.env, "HOME="+l.dir)
	l.contains(l.startRun("run").exits(2), "cannot mount serve.conf:/etc/serve.conf:ro", "no such file")
	l.write("serve.conf", "threads 2\n")
	l.startRun("run").exits(0)

	pinned := "registry.test/mock@" + mockImage.Digest()
	calls := daemon.Calls()
	l.contains(calls, "--ulimit=memlock=-1 --publish 127.0.0.1:", "--shm-size 2g", ":/.assay-files:ro",
		"--volume "+l.path("serve.conf")+":/etc/serve.conf:ro --volume "+l.path(".cache/hub")+":/hub ",
		"--env IP=0.0.0.0 --env TOKEN ", pinned)
	l.lacks(calls, "t0ps3cret")
	log := l.read("run/logs/000001-server.log")
	l.lacks(log, "t0ps3cret")
	l.lacks(log, "token=\n")
	l.contains(l.read("run/report/report.md"), mockImage.Digest(), "Runtime: Docker version", "port is published")
	if cpu := l.show("run").Attempts[0].Metrics["server_cpu_pct"]; cpu == nil || *cpu <= 0 {
		t.Errorf("the server's CPU is %v", cpu)
	}
	l.equal("containers left", daemon.Containers(), []string{})

	moved := containertest.Image{Entrypoint: []string{"mock"}, Env: []string{"NEW=1"}}
	daemon.Push("registry.test/mock", "v1", moved)
	daemon.Prune()
	l.contains(l.start("assay", "rerun", "run", "--var", containerToken).exits(2),
		"registry.test/mock:v1@"+mockImage.Digest(), "--volume=serve.conf:/etc/serve.conf:ro", l.path(".cache/hub"))
	l.equal("calls before the answer", daemon.Calls(), calls)
	_ = l.start("assay", "rerun", "run", "--out", "again", "--yes", "--var", containerToken).Wait() // any verdict
	l.equal("the rerun's digest", l.open("again").Lock.Programs[0].Digest, mockImage.Digest())
	l.lacks(daemon.Calls(), moved.Digest())

	l.startRun("later").exits(0)
	compared := l.start("assay", "compare", "run", "later", "--json")
	_ = compared.Wait()
	l.contains(compared.stdout.String(), "image digest of server", moved.Digest())
}

func TestAResumedRunKeepsItsImageWhenTheTagHasMoved(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l, daemon := newContainerLab(t, `
  command = [self.port]
  ready { path = "/" }`, "", "docker")
	l.write("main.hcl", strings.Replace(l.read("main.hcl"), "repeats = 1", "repeats = 2", 1))
	l.startRun("run").exits(0)
	l.write("run/requests/000002.arrow", "damaged")
	moved := containertest.Image{Entrypoint: []string{"mock"}, Env: []string{"NEW=1"}}
	daemon.Push("registry.test/mock", "v1", moved)
	daemon.Prune()

	_ = l.startRun("run", "--resume").Wait() // its verdict is a matter of speed
	l.start("assay", "verify", "run").exits(0)
	l.equal("starts", strings.Count(daemon.Calls(), "docker run "), 2)
	l.equal("the digest", l.open("run").Lock.Programs[0].Digest, mockImage.Digest())
	l.lacks(daemon.Calls(), moved.Digest())
	l.equal("containers left", daemon.Containers(), []string{})
}

func TestAContainerGetsItsCardAndIsNotForeignToIt(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for client, flag := range map[string]string{
		"docker": `--gpus "device=%s"`, "podman": "--device nvidia.com/gpu=%s",
	} {
		driver := nvmltest.New(t, nvmltest.Options{Cards: 2})
		l, daemon := newContainerLab(t, `
  entrypoint = ""
  command    = ["mock", self.port]
  network    = "host"
  ipc        = "host"
  gpu        = provision.card
  runtime    = "`+client+`"`, `provision "gpu" "card" { devices = [1] }`, "docker", "podman")
		l.env = append(l.env, append(driver.Env(), "CUDA_VISIBLE_DEVICES=0,1")...)
		card := driver.Cards[1]
		run := l.startRun("run", "--var", "path=/wait-for?"+l.path("go"))
		l.await("the container runs", func() bool { return len(daemon.Containers()) > 0 })
		pid := daemon.PID(daemon.Containers()[0])
		card.AddProcess(pid)
		l.write("go", "")
		l.await("the container is gone", func() bool { return len(daemon.Containers()) == 0 })
		card.RemoveProcess(pid)
		run.exits(0)

		l.contains(daemon.Calls(), client+" run", fmt.Sprintf(flag, card.UUID()), "--network host --ipc host")
		l.contains(l.read("run/logs/000001-server.log"), "cards= ")
		if foreign := l.show("run").Attempts[0].Metrics["gpu_foreign_processes"]; !nvmltest.Contained() {
			l.equal("foreign processes", *foreign, 0)
		}
	}
}

func TestAContainerDoesNotOutliveAKillOfEveryAssay(t *testing.T) {
	t.Parallel()
	l, daemon := newContainerLab(t, `
  entrypoint = "sh"
  command    = ["-c", "trap '' TERM; sleep 600", self.port]`, "", "docker")
	run := l.startRun("run")
	l.await("the container runs", func() bool { return len(daemon.Containers()) > 0 })
	l.killEveryAssay()
	_ = run.Wait()
	l.await("the container is gone", func() bool { return len(daemon.Containers()) == 0 })
	l.await("nothing else is left", func() bool { return len(l.processes()) == 0 })
}

// killEveryAssay ends the lab's runner and its supervisors at once.
func (l *lab) killEveryAssay() {
	var found []*os.Process
	for _, path := range l.processes() {
		var pid int
		_, _ = fmt.Sscanf(path, "/proc/%d", &pid)
		if name, _ := os.ReadFile(path + "/comm"); string(name) == "assay\n" {
			process, _ := os.FindProcess(pid) // it never fails on Linux
			found = append(found, process)
		}
	}
	for _, process := range slices.Backward(found) {
		_ = process.Kill()
	}
}

func TestAPublishedPortDoesNotMakeAContainerReady(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l, daemon := newContainerLab(t, `
  command = ["deaf"]
  port    = 81
  ready { timeout = "2s" }`, "", "docker")
	l.contains(l.startRun("run").exits(3), "was not ready within 2s", "must listen on self.address")
	if !regexp.MustCompile(`--publish 127\.0\.0\.1:\d{4,5}:81 `).MatchString(daemon.Calls()) {
		t.Errorf("port 81 is not published at a free one:\n%s", daemon.Calls())
	}
	// The stand-in's proxy shares its network, so it passes for a server that listens where the proxy cannot reach.
	l.write("main.hcl", strings.Replace(l.read("main.hcl"), "port    = 81", fmt.Sprint("port = ", l.freePort()), 1))
	l.contains(l.startRun("other").exits(3), "was not ready within 2s")
	l.equal("containers left", daemon.Containers(), []string{})
}

func TestAContainerThatCrashesIsReplacedForTheNextTrial(t *testing.T) {
	t.Parallel()
	l, _ := newContainerLab(t, `
  command = [self.port]
  ready { path = "/" }`, "", "docker")
	l.write("main.hcl", strings.Replace(l.read("main.hcl"), "repeats = 1", "repeats = 2", 1))
	l.startRun("run", "--var", "path=/crash").exits(1)
	l.contains(l.read("run/logs/000002-server.log"), "mock started")
}

func TestAnImageThatCannotBePulledStopsTheRunBeforeItIsStored(t *testing.T) {
	t.Parallel()
	l, _ := newContainerLab(t, "port = 8000", "", "docker")
	l.write("main.hcl", strings.Replace(l.read("main.hcl"), ":v1", ":v2", 1))
	l.contains(l.startRun("run").exits(3), "cannot pull registry.test/mock:v2", "no such image")
	l.lacksFile("run")
}

func newPyxisLab(t *testing.T) (*lab, *containertest.Daemon) {
	l, daemon := newContainerLab(t, `
  command = [self.port]
  host    = host.node`, `
host "node" {
  slurm {
    options      = ["--mem=0"]
    srun_options = ["--comment=step"]
  }
}`, "srun", "enroot")
	l.env = append(l.env, "SLURM_GPUS=16")
	return l.withAgentsAtHome(), daemon
}

func (l *lab) runsThroughPyxis(daemon *containertest.Daemon) {
	l.startRun("run").exits(0)
	l.contains(daemon.Calls(), "--nodelist=n1 ", "--comment=step", "--container-env=TOKEN",
		"--container-image=registry.test#mock@"+mockImage.Digest())
	l.lacks(daemon.Calls(), "t0ps3cret")
	l.lacks(l.read("run/logs/000001-server@node.log"), "token=\n")
	if cpu := l.show("run").Attempts[0].Metrics["server_cpu_pct"]; cpu == nil || *cpu <= 0 {
		l.Errorf("the server's CPU is %v", cpu)
	}
	l.await("nothing is left", func() bool { return len(l.processes()) == 0 })
}

func TestOnSlurmAContainerIsAStepThroughPyxis(t *testing.T) {
	t.Parallel()
	l, daemon := newPyxisLab(t)
	l.check(os.Mkdir(l.path("bin"), 0o755))
	for name, script := range map[string]string{
		"scontrol": "echo NodeName=n1 NodeAddr=127.0.0.1",
		"srun": `[ -z "$SLURM_GPUS" ] || { echo "srun: error: Invalid generic resource"; exit 1; } >&2
			while [ "${1#-}" != "$1" ]; do shift; done; SLURMD_NODENAME=n1 exec "$@"`,
	} {
		l.start("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0"; chmod +x "$0"`, "bin/"+name, script).exits(0)
	}
	l.env = append(l.env, "PATH="+daemon.Bin+":"+l.path("bin")+":"+os.Getenv("PATH"),
		"SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=n1")
	l.runsThroughPyxis(daemon)
}
