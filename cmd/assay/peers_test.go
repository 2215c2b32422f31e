//go:build peers

package main

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// newExampleLab takes its pipeline from the manual.
func newExampleLab(t *testing.T, name string) *lab {
	pipeline, err := os.ReadFile(filepath.Join("../../docs/examples", name))
	l := newLab(t, string(pipeline))
	l.check(err)
	return l
}

func TestPeerNginxCountsTheRowsAndNumPyGivesTheFigures(t *testing.T) {
	l := newExampleLab(t, "nginx.hcl")
	l.startRun("run", "--var", "access_log="+l.path("access.log")).exits(0)

	var theirs struct {
		Rows     map[string]int
		Attempts []map[string]float64
	}
	l.check(json.Unmarshal([]byte(l.python("recompute.py", "run")), &theirs))
	l.equal("lines in nginx's log", strings.Count(l.read("access.log"), "\n"), theirs.Rows["requests"])
	l.equal("attempts", theirs.Rows["attempts"], 6)

	ours := l.show("run")
	for i, figures := range theirs.Attempts {
		for name, want := range figures {
			if got := *ours.Attempts[i].Metrics[name]; math.Abs(got-want) > 1e-12*want {
				t.Errorf("attempt %d: %s is %v, and NumPy's is %v", i+1, name, got, want)
			}
		}
	}
	for _, cell := range ours.Cells {
		sum := 0.0
		for i, attempt := range ours.Attempts {
			if attempt.Measure == cell.Measure && attempt.Params["clients"] == cell.Params["clients"] {
				sum += theirs.Attempts[i]["latency_p99_ms"]
			}
		}
		if got := *cell.Metrics["latency_p99_ms"].Median; math.Abs(got-sum/2) > 1e-9 {
			t.Errorf("%s %v: the median of two p99s is %v, and NumPy's is %v", cell.Measure, cell.Params, got, sum/2)
		}
	}
	l.contains(l.read("run/report/report.md"), "nginx version: nginx/")
}

// At this rate the times and ids are in the zstd frames that assay writes itself.
func TestPeerPyarrowReadsDenseColumns(t *testing.T) {
	l := newLab(t, "")
	l.storeOpenLoad("run", 100_000)
	l.agreesWithNumPy(l.python("verify.py", "run"))
}
