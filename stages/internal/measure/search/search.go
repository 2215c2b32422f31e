// Package search picks the probes that find the highest load at which a condition holds.
//
// It doubles from the bottom of the range until a probe fails, so that a server never meets more
// than twice a load that it has borne, and then bisects. The highest value that held is tried again:
// the best of many noisy probes is often a lucky one.
package search

import (
	"math"

	"assay/internal/plan"
	"assay/internal/record"
)

// Next gives the probe that follows a trial's earlier attempts.
func Next(search *plan.Search, earlier []record.Attempt) *record.Probe {
	held, failed := 0.0, math.Inf(1)
	for _, attempt := range earlier {
		if counts(attempt) && attempt.Probe.Decision.Verdict != record.Pass {
			failed = min(failed, attempt.Probe.Value)
		}
	}
	for _, attempt := range earlier {
		if counts(attempt) && attempt.Probe.Value < failed {
			held = max(held, attempt.Probe.Value)
		}
	}
	if held == 0 {
		return &record.Probe{Value: search.Min}
	}
	next := min(2*held, search.Max)
	if !math.IsInf(failed, 1) {
		next = roundedBetween(search, held, failed)
	}
	if next <= held || next >= failed || failed <= held*(1+search.Precision) {
		return &record.Probe{Value: held, Confirms: true}
	}
	return &record.Probe{Value: next}
}

// counts leaves out the probes that were cut short or set aside, which are tried again.
func counts(attempt record.Attempt) bool { return attempt.Probe != nil && len(attempt.Reasons) == 0 }

// roundedBetween gives the geometric mean as a whole number of clients, or a rate of four digits.
func roundedBetween(search *plan.Search, low, high float64) float64 {
	middle := math.Sqrt(low * high)
	if search.Over == plan.OverClients {
		return max(math.Round(middle), low+1)
	}
	scale := math.Pow10(3 - int(math.Floor(math.Log10(middle))))
	return math.Round(middle*scale) / scale
}

// Settle follows the gates' decision on a probe.
// A probe is its trial only if it confirms a value, or shows that none holds.
func Settle(search *plan.Search, attempt *record.Attempt) {
	probe := attempt.Probe
	holds := probe.Decision.Verdict == record.Pass
	if ends := (holds && probe.Confirms) || (!holds && probe.Value <= search.Min); attempt.Valid && !ends {
		attempt.Valid, attempt.Final = false, false
	}
}
