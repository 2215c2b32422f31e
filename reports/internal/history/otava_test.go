//go:build peers

package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"

	"assay/reports/internal/format"
)

func TestPeerOtavaFindsTheSameSteps(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	var signals []signal
	for i := range 150 {
		first, second := stepAt(6+r.IntN(10), 1.2), stepAt(24+r.IntN(10), 0.8)
		truths := []func(int) float64{flat, first, func(night int) float64 { return first(night) * second(night) }}
		signals = append(signals, simulate(r, normal, 40, 1, truths[i%len(truths)]))
	}
	input, _ := json.Marshal(format.Map(signals, func(s signal) []float64 { return s.values }))
	oracle := exec.Command(cmp.Or(os.Getenv("OTAVA_PYTHON"), "python3"), "testdata/oracle.py")
	oracle.Stdin, oracle.Stderr = bytes.NewReader(input), os.Stderr
	output, err := oracle.Output()
	if err != nil {
		t.Fatal(err)
	}
	var theirs [][]int
	if err := json.Unmarshal(output, &theirs); err != nil {
		t.Fatal(err)
	}
	// Otava often misses a step that a later one undoes, so only its steps are looked for among ours.
	steps, found := 0, 0
	for i, s := range signals {
		ours := s.fit().moves()
		for _, night := range theirs[i] {
			steps++
			if slices.ContainsFunc(ours,
				func(m move) bool { return m.kind == Step && max(m.first-night, night-m.first) <= 1 }) {
				found++
			}
		}
	}
	t.Logf("%d of Otava's %d steps are found within a night", found, steps)
	if steps < 100 || found < steps*95/100 {
		t.Fail()
	}
}
