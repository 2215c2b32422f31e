package main

import (
	"os"
	"strings"
	"testing"
)

func TestARunIsResumedOnlyUnderItsOwnConditions(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	l := newLab(t, `
provision "process" "server" { command = ["sh", "-c", ". $TEST_LAB/env.sh; exec mock ${self.port}"] }
measure "m" {
  targets = [provision.server]
  repeats = 2
  load "closed" {
    clients  = 1
    requests = 2
  }
  request "http" {}
}
`, "OMP_NUM_THREADS=4", "VLLM_API_KEY=f1r5t9k3y")
	l.write("env.sh", "exit 1")
	l.startRun("run").exits(3)
	// With no trial yet, there is nothing to be unlike.
	l.write("env.sh", "")
	l.env = append(l.env, "OMP_NUM_THREADS=8")
	l.startRun("run", "--resume").exits(0)
	l.write("run/report/notes.md", "mine")
	l.write("run/requests/000003.arrow", "damaged")

	same := len(l.env)
	l.env = append(l.env, "OMP_NUM_THREADS=4", "GOMAXPROCS=999")
	l.contains(l.startRun("run", "--resume").exits(2),
		"the variable OMP_NUM_THREADS has changed for provision server", "usable cores")
	_, err := os.Stat(l.path("run/manifest.json"))
	l.check(err)

	l.env = append(l.env[:same], "VLLM_API_KEY=s3c0nd9k3y", "SSH_TTY=/dev/pts/9")
	_ = l.startRun("run", "--resume").Wait() // its verdict is a matter of speed
	l.equal("a key is stored", strings.Contains(l.read("run/lock.json"), "VLLM_API_KEY"), false)
	l.equal("the gate has a verdict", l.show("run").verdict("resume") != "", true)
	l.contains(l.read("run/report/report.md"), "Resumed:", "The gate `resume` compares")
	l.equal("the user's file", l.read("run/report/notes.md"), "mine")
}
