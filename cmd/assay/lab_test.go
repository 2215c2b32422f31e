package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"assay/artifacts"
	"assay/internal/record"
)

// lab is a folder with a pipeline, main.hcl, in which a test runs assay.
type lab struct {
	*testing.T
	dir string
	env []string
}

func newLab(t *testing.T, pipeline string, env ...string) *lab {
	l := &lab{T: t, dir: t.TempDir()}
	l.env = append(append(os.Environ(), isolated(l.dir)...), append(env, "TEST_LAB="+l.dir)...)
	l.write("main.hcl", pipeline)
	return l
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) write(name, content string) {
	l.check(os.WriteFile(l.path(name), []byte(content), 0o666))
}

func (l *lab) read(name string) string {
	l.Helper()
	content, err := os.ReadFile(l.path(name))
	l.check(err)
	return string(content)
}

func (l *lab) lacksFile(name string) {
	l.Helper()
	if _, err := os.Lstat(l.path(name)); err == nil {
		l.Errorf("there is a %s", name)
	}
}

// running is a program that a test has started.
type running struct {
	*exec.Cmd
	lab            *lab
	stdout, stderr bytes.Buffer
}

func (l *lab) start(program string, args ...string) *running {
	l.Helper()
	r := &running{Cmd: exec.CommandContext(l.Context(), program, args...), lab: l}
	r.Dir, r.Env, r.Stdout, r.Stderr = l.dir, l.env, &r.stdout, &r.stderr
	l.check(r.Start())
	return r
}

// exits waits for the program, and gives all that it printed.
func (r *running) exits(want int) string {
	r.lab.Helper()
	if got := exitCode(r.Wait()); got != want {
		r.lab.Fatalf("%v: exit code %d, want %d\n%s%s", r.Args, got, want, &r.stdout, &r.stderr)
	}
	return r.stdout.String() + r.stderr.String()
}

func (l *lab) startRun(out string, args ...string) *running {
	l.Helper()
	return l.start("assay", append([]string{"run", "main.hcl", "--out", out}, args...)...)
}

// shown is the JSON of the show command, as far as users may rely on it.
type shown struct {
	Status   string
	Attempts []shownAttempt
	Cells    []struct {
		Measure, Target string
		Params          map[string]any
		Metrics         map[string]record.Figure
	}
	Gates []struct{ Name, Measure, Verdict, Message string }
}

type shownAttempt struct {
	ID, Repeat      int
	Measure, Target string
	Params          map[string]any
	Valid           bool
	Reasons         []string
	Metrics         map[string]*float64
}

func (l *lab) show(run string) (s shown) {
	l.Helper()
	l.verifiesIfSealed(run)
	l.check(json.Unmarshal([]byte(l.start("assay", "show", run, "--json").exits(0)), &s))
	return s
}

func (l *lab) open(run string) *artifacts.Run {
	l.Helper()
	opened, err := artifacts.Open(l.path(run))
	l.check(err)
	return opened
}

// validity spells a run's attempts in order: + for a valid one, - for one that is set aside.
func (s shown) validity() (marks string) {
	for _, attempt := range s.Attempts {
		marks += map[bool]string{true: "+", false: "-"}[attempt.Valid]
	}
	return marks
}

func (s shown) verdict(gate string) string {
	for _, g := range s.Gates {
		if g.Name == gate {
			return g.Verdict + ": " + g.Message
		}
	}
	return "absent"
}

func (l *lab) contains(text string, wanted ...string) {
	l.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			l.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func (l *lab) equal(what string, got, want any) {
	l.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		l.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// serve starts a server in the test's process, and makes it the pipeline's variable url.
func (l *lab) serve(handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	l.Cleanup(server.Close)
	l.env = append(l.env, "ASSAY_VAR_url="+server.URL)
}

// endpoint is the start of a pipeline that measures the server of lab.serve.
const endpoint = `
variable "url" {}
provision "endpoint" "it" { url = var.url }
`

// await polls until something holds. Its deadline only keeps a broken test from hanging.
func (l *lab) await(what string, holds func() bool) {
	l.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

// processes lists those that descend from this lab's commands.
func (l *lab) processes() (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*")
	for _, path := range paths {
		environment, _ := os.ReadFile(path + "/environ")
		if bytes.Contains(environment, []byte("TEST_LAB="+l.dir+"\x00")) {
			found = append(found, path)
		}
	}
	return found
}

func (l *lab) freePort() int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.check(err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
