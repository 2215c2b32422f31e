//go:build linux

package stages

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/pipelines"
	"assay/reports"
	"assay/stages/internal/hosts"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/provision"
)

// lab runs a pipeline in the test's own process, with a fake clock, server and launcher.
type lab struct {
	*testing.T
	dir      string
	vars     []string
	baseline string
	clock    fakeClock
	// serve answers for every server, one request at a time. By default they answer 200.
	serve http.HandlerFunc
	// onStart may write a server's log, and gives the error with which it ends at once, if any.
	onStart func(server *plan.Provision, log io.Writer) error
	// interrupt stops the run under way, as Ctrl-C does.
	interrupt context.CancelFunc

	started, running atomic.Int64 // replicas
	cut              sync.Map     // by a machine's name, the function that loses it

	mutex sync.Mutex
	paths []string // of the requests so far
}

// endpoint is the start of a pipeline that measures a server of the lab's that is already up.
const endpoint = `provision "endpoint" "it" { url = var.url }`

func newLab(t *testing.T, pipeline string, vars ...string) *lab {
	l := &lab{T: t, dir: t.TempDir(), clock: newFakeClock()}
	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	t.Setenv("ASSAY_STATE_DIR", l.path(".state"))
	server := httptest.NewServer(l)
	t.Cleanup(server.Close)
	l.vars = append([]string{"url=" + server.URL}, vars...)
	l.check(os.WriteFile(l.path("main.hcl"), []byte("variable \"url\" {}\n"+pipeline), 0o666))
	return l
}

func (l *lab) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.paths = append(l.paths, r.URL.Path[1:])
	if l.serve != nil {
		l.serve(w, r)
	}
}

// takePaths gives the paths that were asked for since it was last called.
func (l *lab) takePaths() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	paths := l.paths
	l.paths = nil
	return paths
}

func (l *lab) path(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) plan() *plan.Plan {
	l.Helper()
	p, err := pipelines.Load(l.path("main.hcl"), pipelines.Options{Vars: l.vars, Baseline: l.baseline})
	l.check(err)
	return p
}

func (l *lab) launchers(options hosts.Options) map[string]hosts.Launcher {
	all := hosts.Launchers(options)
	for kind := range all {
		if kind != plan.ReachLocal {
			all[kind] = fakeLauncher{l, options}
		}
	}
	return all
}

// outcome is a stored run, with what its runner printed and the error that stopped it.
type outcome struct {
	*artifacts.Run
	printed string
	stopped error
}

// run measures into the folder options.Out of the lab. The run must verify, have the status, and leave no server up.
func (l *lab) run(options Options, status string) outcome {
	l.Helper()
	config := agent.Config{Executable: l.path("main.hcl"), Clock: l.clock} // only hashed
	config.ServerOf = func(p *plan.Provision) provision.Server { return fakeServer{provision.ServerOf(p), l, p} }
	ctx, interrupt := context.WithCancel(l.Context())
	defer interrupt()
	l.mutex.Lock()
	l.interrupt = interrupt
	l.mutex.Unlock()
	var printed strings.Builder
	options.Out, options.Progress = l.path(options.Out), &printed
	dir, stopped := run(ctx, l.plan(), options, config, l.launchers)
	if dir == "" {
		l.Fatal(stopped)
	}
	stored, err := artifacts.Open(dir)
	l.check(err)
	l.check(reports.Show(&printed, stored))
	if stored.Results.Status != status || (stopped != nil) != (status == record.StatusIncomplete) {
		l.Fatalf("the run is %s, want %s: %v\n%s", stored.Results.Status, status, stopped, &printed)
	}
	found, err := artifacts.Verify(dir, nil)
	l.check(err)
	l.equal(fmt.Sprint("verified, with ", found.Mismatches), found.Verified, true)
	l.equal("servers left up", l.running.Load(), 0)
	return outcome{stored, printed.String(), stopped}
}

// page renders the run's report, and gives its Markdown.
func (l *lab) page(o outcome) string {
	l.Helper()
	_, err := reports.Render(o.Run)
	l.check(err)
	page, err := os.ReadFile(filepath.Join(o.Dir, "report", "report.md"))
	l.check(err)
	return string(page)
}

// validity spells a run's attempts in order: + for a valid one, - for one that is set aside.
func (o outcome) validity() (marks string) {
	for _, attempt := range o.Results.Attempts {
		marks += map[bool]string{true: "+", false: "-"}[attempt.Valid]
	}
	return marks
}

// values gives a metric of each attempt.
func (o outcome) values(metric string) (values []string) {
	for _, attempt := range o.Results.Attempts {
		text := "null"
		if number := attempt.Metrics[metric].Number; number != nil {
			text = fmt.Sprint(*number)
		}
		values = append(values, text)
	}
	return values
}

func (o outcome) fails(gate string) bool {
	return slices.ContainsFunc(o.Results.Gates, func(g record.GateResult) bool { return g.Name == gate && g.Fails })
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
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
