//go:build linux && cgo

package provision

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/internal/containertest"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/measure/progress"
	"assay/stages/internal/provision/gpu"
	"assay/stages/internal/provision/secret"
)

var suiteHandler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/never" {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_, _ = io.WriteString(w, `{"backend": "cpu"}`)
})

// serveForSuite stands in for assay serve, and for a user's program.
func serveForSuite(args []string) {
	panic(http.ListenAndServe(args[slices.Index(args, "--listen")+1], suiteHandler))
}

// poolOf opens a machine whose plan has the one provision.
func poolOf(t *testing.T, provision plan.Provision) (*Pool, Part, Order) {
	p := &plan.Plan{Provisions: []plan.Provision{provision}, Cells: []plan.Cell{{Provisions: []int{0}}}}
	part, teller := Part{plan.Local, p.Placements()}, progress.Start(io.Discard)
	t.Cleanup(teller.Close)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	pool := &Pool{
		Executor: &Executor{
			Plan: p, Executable: self, Supervisor: []string{self, "supervise"}, Scrubber: secret.For(p),
		},
		Cards: &Cards{plan: p, part: part, of: make([][]*gpu.Card, 1)},
		Clock: clock.Start(), Progress: teller, ServerOf: ServerOf,
		OpenLog: func(string) (io.WriteCloser, error) { return os.CreateTemp(t.TempDir(), "") },
	}
	t.Cleanup(func() {
		if err := pool.Close(); err != nil {
			t.Error(err)
		}
	})
	if _, err := pool.Executor.Pin(t.Context(), part, teller); err != nil {
		t.Fatal(err)
	}
	if provision.Started() {
		return pool, part, Order{Replicas: []int{0}}
	}
	return pool, part, Order{}
}

// TestEveryServer is the suite that all kinds share. A new kind adds a provision that serves suiteHandler.
func TestEveryServer(t *testing.T) {
	up := httptest.NewServer(suiteHandler)
	defer up.Close()
	self, _ := os.Executable()
	var command []plan.Text
	for _, word := range []string{"env", self, "serve", "--listen", plan.SelfAddress + ":" + plan.SelfPort} {
		command = append(command, plan.NewText(word))
	}
	daemon := containertest.New(t, "docker")
	daemon.Push("registry.test/suite", "v1", containertest.Image{Entrypoint: []string{"env", self}})
	t.Setenv("PATH", daemon.Bin+":"+os.Getenv("PATH"))
	for _, provision := range []plan.Provision{
		{
			Kind: plan.KindContainer, Process: &plan.Process{Command: command[2:]},
			Container: &plan.Container{Image: "registry.test/suite:v1"},
		},
		{Kind: plan.KindProcess, Process: &plan.Process{Command: command}},
		{Kind: "persistent", Engine: map[string]string{"backend": "cpu"}},
		{Kind: plan.KindEndpoint, Endpoint: &plan.Endpoint{URLs: []string{up.URL}}},
	} {
		provision.Name, provision.Ready = "it", plan.Ready{Path: "/", Timeout: plan.Duration(time.Minute)}
		t.Run(provision.Class()+" is described alike each time", func(t *testing.T) { testDescription(t, provision) })
		t.Run(provision.Class()+" comes up and goes down", func(t *testing.T) { testLife(t, provision) })
		t.Run(provision.Class()+" says that it is not ready", func(t *testing.T) {
			provision.Ready = plan.Ready{Path: "/never", Timeout: plan.Duration(20 * time.Millisecond)}
			pool, _, order := poolOf(t, provision)
			_, err := pool.Provide(t.Context(), order)
			if err == nil || !strings.Contains(err.Error(), "was not ready within 20ms") {
				t.Errorf("got %v", err)
			}
		})
	}
}

// testDescription holds what a resumed run relies on.
func testDescription(t *testing.T, provision plan.Provision) {
	pool, part, _ := poolOf(t, provision)
	first, err := pool.Executor.Pin(t.Context(), part, pool.Progress)
	again, _ := pool.Executor.Pin(t.Context(), part, pool.Progress)
	if err != nil || !reflect.DeepEqual(first, again) {
		t.Errorf("pinned %v and then %v, %v", first, again, err)
	}
	conditions := pool.Executor.Conditions(part)
	if len(conditions) != 2 || !reflect.DeepEqual(conditions, pool.Executor.Conditions(part)) {
		t.Errorf("the conditions are %v; want those of assay and of the server, each time", conditions)
	}
}

func testLife(t *testing.T, provision plan.Provision) {
	pool, _, order := poolOf(t, provision)
	server, err := pool.Provide(t.Context(), order)
	if err != nil {
		t.Fatal(err)
	}
	described := server.Describe()
	if (described.About["backend"] == "cpu") != provision.BuiltIn() || (len(pool.PIDs()) > 0) != provision.Started() {
		t.Errorf("it is %+v, with the processes %v", described, pool.PIDs())
	}
	pool.Known = map[int]record.Server{0: described}
	whole, err := pool.Whole(0)
	if err == nil {
		_, err = whole.Ask(t.Context(), Call{Method: http.MethodGet, Path: "/"})
	}
	if err != nil || len(pool.Exits()) > 0 {
		t.Errorf("a call by its description gives %v, and the exits are %v", err, pool.Exits())
	}
	if err := pool.TakeDown(0); err != nil || pool.Here(0) != nil || len(pool.PIDs()) > 0 {
		t.Errorf("taking it down gives %v, and leaves the processes %v", err, pool.PIDs())
	}
	if err := connects(t.Context(), server.URLs[0]); provision.AlreadyUp() && err != nil {
		t.Errorf("a server that the run did not start is down: %v", err)
	}
}
