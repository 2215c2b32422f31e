package compare

import (
	"testing"

	"assay/internal/record"
)

// failing makes a run of two cells, each with all its trials, that fails those gates.
func failing(failures ...failure) Run {
	r := runOf(around(100), around(100))
	r.Results.Cells[0].Trials, r.Results.Cells[1].Trials = 6, 6
	for _, f := range failures {
		r.Results.Status = record.StatusFailed
		if f.gate == "" {
			r.Results.Cells[f.cell].Trials--
		} else {
			r.Results.Gates = append(r.Results.Gates,
				record.GateResult{Name: f.gate, Cell: f.cell, Verdict: record.Fail, Fails: true})
		}
	}
	return r
}

func TestARunThatFailsInANewWayIsAtBestInconclusive(t *testing.T) {
	errors := failure{"errors", 1}
	for _, noWorse := range []bool{false, true} {
		expect(t, Runs(failing(), failing(errors), Options{NoWorse: noWorse}), Inconclusive,
			"failed the gate errors", "users=2")
		expect(t, Runs(failing(failure{"errors", 0}), failing(errors), Options{NoWorse: noWorse}), Inconclusive,
			"failed the gate errors")
		expect(t, Runs(failing(failure{"steady", 1}), failing(errors), Options{NoWorse: noWorse}), Inconclusive,
			"failed the gate errors")
		expect(t, Runs(failing(), failing(failure{cell: 0}), Options{NoWorse: noWorse}), Inconclusive, "lost trials")
		expect(t, Runs(failing(errors), failing(errors), Options{NoWorse: noWorse}), Reproduced,
			"where the old one did")
		expect(t, Runs(failing(errors), failing(), Options{NoWorse: noWorse}), Reproduced)
		expect(t, Runs(runOf(around(50), around(50)), failing(errors), Options{NoWorse: noWorse}), Differs,
			"failed the gate errors")
	}
	expect(t, Published(table(row(100, map[string]any{"users": 2.0}, nil)), failing(errors), Options{}), Inconclusive,
		"failed the gate errors")
}
