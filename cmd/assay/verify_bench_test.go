//go:build bench

package main

import (
	"cmp"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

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
	l.buildAssay()
	script, err := filepath.Abs("testdata/verify.py")
	l.check(err)
	l.storeOpenLoad("run", 10_000_000)

	var ours, theirs usage
	var figures string
	alternate(
		func() { l.contains(ours.of(l, l.path("assay"), "verify", "run"), "VERIFIED") },
		func() { figures = theirs.of(l, python(), script, "run") },
	)
	l.agreesWithNumPy(figures)
	printRatio("seconds to verify 10 million requests, against pyarrow and NumPy", ours.seconds, theirs.seconds,
		"; target: at most 0.8")
	printRatio("  CPU seconds", ours.cpuSeconds, theirs.cpuSeconds, "")
	printRatio("  peak MB", ours.megabytes, theirs.megabytes, "; target: under 500 MB")
}
