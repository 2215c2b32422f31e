//go:build linux

package stages

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

func TestARefusedCellStopsAndTheRunGoesOn(t *testing.T) {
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
}`, "key=hunter2")
	l.serve = func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/refused" {
			complaint := fmt.Sprintf(`{"error": {"message": "Wrong key: %s."}}`, r.Header.Get("Key"))
			http.Error(w, complaint, http.StatusUnauthorized)
		}
	}
	run := l.run(Options{Out: "run"}, record.StatusFailed)
	l.equal("attempts", run.validity(), "-+++-")
	l.equal("few requests are sent", len(l.takePaths()) < 10000, true)
	l.equal("the errors gate fails", run.fails("errors"), true)
	for _, text := range []string{run.printed, l.page(run)} {
		l.contains(text, "each of the first 16 requests got status 401", "Wrong key: (sensitive).",
			"in the warm-up, the target refused")
	}
	l.check(filepath.WalkDir(run.Dir, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a folder has none
		l.equal("the key is in "+path, bytes.Contains(content, []byte("hunter2")), false)
		return err
	}))
}

func TestASweepGoesOnWithoutASettingThatCannotStart(t *testing.T) {
	l := newLab(t, `
provision "process" "server" { command = ["true", self.port, sweep.size] }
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
	var failed []string
	l.onStart = func(server *plan.Provision, log io.Writer) error {
		size := server.Program().Command[2].String()
		if size == "1" {
			return nil
		}
		failed = append(failed, size)
		fmt.Fprint(log, "loading\nout of memory\n")
		return errors.New("exit status 9")
	}
	run := l.run(Options{Out: "run"}, record.StatusFailed)
	l.contains(run.printed, "exit status 9", "out of memory")
	l.equal("valid attempts", strings.Count(run.validity(), "+"), 4)
	l.equal("attempts set aside", strings.Count(run.validity(), "-"), 3)
	l.equal("each is tried once", failed, "[2 3]")
	l.contains(l.page(run), `provision "server" could not start`, "loading ⏎ out of memory")

	l.onStart = nil
	resume := Options{Out: "run", Resume: true}
	l.equal("valid attempts", strings.Count(l.run(resume, record.StatusPassed).validity(), "+"), 9)
	l.contains(l.run(resume, record.StatusPassed).printed, "lacks nothing")
}

func TestAColdStartThatIsRefusedAbandonsItsCell(t *testing.T) {
	l := newLab(t, `
provision "process" "server" { command = ["true", self.port] }
measure "m" {
  load "cold_start" {}
  request "http" { headers = { Host = "not a host" } }
}`)
	run := l.run(Options{Out: "run"}, record.StatusFailed)
	l.contains(run.printed, "abandoned: the target refused the request: status 400", "malformed Host")
	l.equal("attempts", run.validity(), "-")
}
