package compare

import (
	"strings"
	"testing"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

func (r Run) cached(share float64) Run {
	for _, attempt := range r.Results.Attempts {
		attempt.Metrics[metric.CachedTokenShare] = record.Value{Number: &share}
	}
	return r
}

func TestUnequalCacheHitsGiveNoVerdict(t *testing.T) {
	for _, noWorse := range []bool{false, true} {
		expect(t, Runs(runOf(around(10)).cached(0.1), runOf(around(10)).cached(0.9), Options{NoWorse: noWorse}),
			NotComparable,
			"cache hits", "90%")
		expect(t, Runs(runOf(around(10)).cached(0.9), runOf(around(20)).cached(0.1), Options{NoWorse: noWorse}),
			NotComparable,
			"cache hits")
		expect(t, Runs(runOf(around(10)).cached(0.5), runOf(around(10)).cached(0.52), Options{NoWorse: noWorse}),
			Reproduced)
		expect(t, Runs(runOf(around(10)), runOf(around(10)).cached(0.5), Options{NoWorse: noWorse}), Reproduced)
	}
}

func TestAGateThatALaterReleaseImpliesIsNoDepartureFromThePinnedPlan(t *testing.T) {
	for implied, want := range map[bool]string{true: "This is the pinned plan", false: "This is not the pinned plan"} {
		now := runOf(nil).Lock.Plan
		now.Gates = []plan.Gate{{Name: "cache", Implied: implied}}
		page, err := NewReview(runOf(nil).Lock.Plan, now).Page()
		if err != nil || !strings.Contains(page.Terminal(0), want) {
			t.Errorf("want %q: %v", want, err)
		}
	}
}
