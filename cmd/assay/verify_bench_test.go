//go:build bench

package main

import (
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/internal/record"
)

// storeOpenLoad stores one attempt of synthetic requests, about 64 at once, whose times vary as a real server's do.
func (l *lab) storeOpenLoad(dir string, requests int) {
	w, err := artifacts.Create(l.path(dir), &record.Lock{Plan: &plan.Plan{
		Name: "large", Provisions: []plan.Provision{{Kind: plan.KindEndpoint, Name: "it", Endpoint: &plan.Endpoint{}}},
		Measures: []plan.Measure{{Name: "m", Repeats: 1}},
		Cells: []plan.Cell{{
			Measure: "m", Target: "it", Provisions: []int{0}, Load: plan.Load{Kind: plan.LoadOpen, Rate: 1e5},
			Request: plan.Request{Kind: plan.RequestHTTP},
		}},
	}})
	l.check(err)
	defer w.Close()
	attempt := &record.Attempt{Repeat: 1, Try: 1, Valid: true, Final: true}
	draft, err := w.Begin(attempt)
	l.check(err)
	random := rand.New(rand.NewPCG(1, 1))
	var rows []record.Request
	now := int64(time.Second)
	for i := range requests {
		now += int64(1e4 * random.ExpFloat64())
		sent := now - int64(6e5*math.Exp(0.3*random.NormFloat64()))
		rows = append(rows, record.Request{
			InputID: int64(i), Phase: record.PhaseMeasure, Due: sent - int64(3e4*random.ExpFloat64()), Sent: sent,
			FirstByte: now - random.Int64N(2000), End: now, Client: random.Int32N(256), Status: 200, ReplyBytes: 612,
		})
		if len(rows) == 4096 || i == requests-1 {
			l.check(draft.AddRequests(rows))
			rows = rows[:0]
		}
	}
	attempt.Window = &record.Window{End: now}
	began := time.Now()
	l.check(draft.Finish(attempt))
	l.check(draft.Commit(attempt))
	l.check(w.Seal(""))
	l.Logf("storing %d requests after their window: %.1f s", requests, time.Since(began).Seconds())
}

// usage is what a program took.
type usage struct{ seconds, cpuSeconds, megabytes []float64 }

func (u *usage) of(l *lab, program string, args ...string) (output string) {
	// The kernel counts a child's peak from that of the process that started it, so a small one stands between.
	const measure = `import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:])
_, status, used = os.wait4(child.pid, 0)
print(used.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)`
	began := time.Now()
	r := l.start(python(), append([]string{"-S", "-c", measure, program}, args...)...)
	r.exits(0)
	kilobytes, err := strconv.ParseFloat(strings.TrimSpace(r.stderr.String()), 64)
	l.check(err)
	u.seconds, u.megabytes = append(u.seconds, time.Since(began).Seconds()), append(u.megabytes, kilobytes*1024/1e6)
	u.cpuSeconds = append(u.cpuSeconds, (r.ProcessState.UserTime() + r.ProcessState.SystemTime()).Seconds())
	return r.stdout.String()
}

func python() string { return cmp.Or(os.Getenv("PYTHON"), "python3") }

func TestBenchVerifyAgainstPyarrowAndNumPy(t *testing.T) {
	l := newLab(t, "")
	l.check(exec.Command("go", "build", "-ldflags", "-s -w", "-o", l.path("assay"), ".").Run())
	script, err := filepath.Abs("testdata/verify.py")
	l.check(err)
	l.storeOpenLoad("run", 10_000_000)

	var ours, theirs usage
	var figures map[string]float64
	alternate(
		func() { l.contains(ours.of(l, l.path("assay"), "verify", "run"), "VERIFIED") },
		func() { l.check(json.Unmarshal([]byte(theirs.of(l, python(), script, "run")), &figures)) },
	)
	metrics := l.show("run").Attempts[0].Metrics
	l.equal("figures compared", len(figures), 18)
	for name, want := range figures {
		if got := *metrics[name]; math.Abs(got-want) > 1e-12*want {
			t.Errorf("%s is %v, and NumPy's is %v", name, got, want)
		}
	}
	printRatio("seconds to verify 10 million requests, against pyarrow and NumPy", ours.seconds, theirs.seconds,
		"; target: at most 0.8")
	printRatio("  CPU seconds", ours.cpuSeconds, theirs.cpuSeconds, "")
	printRatio("  peak MB", ours.megabytes, theirs.megabytes, "; target: under 500 MB")
}
