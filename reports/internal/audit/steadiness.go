package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/record"
	"assay/reports/internal/format"
)

// The rules that read how the windows went. A page opens with their findings.
const (
	NotSteady = "not-steady"
	Stalls    = "stalls"
)

var (
	drifting = concern{
		"A figure drifts within the window.",
		"A percentile of the window then mixes unlike states, and a longer window would give another.",
		"Warm up for longer if it falls. If it rises, look for heat, a cache that fills, or inputs that grow longer.",
	}
	growingQueue = concern{
		"The queue grows through the window.",
		"The load is more than the server can keep up with, so its times tell how long the window was.",
		"Lower the rate, or find the highest that holds with a search. Only the throughput here is the server’s own.",
	}
	stalling = concern{
		"All requests pause together.",
		"The tail then shows the pauses, and not the cost of a request. A closed load sends nothing during one.",
		"Look in the server’s log at those times for garbage collection, compilation, preemption or a long prompt.",
	}
)

var driftLabels = map[string]string{
	record.DriftTTFT: "median TTFT", record.DriftTPOT: "median TPOT", record.DriftLatency: "median latency",
}

func notSteady(m *model, h *hits) {
	for _, a := range m.timed() {
		if a.cell == nil {
			continue
		}
		if drifts := a.cell.Drifts(); len(drifts) > 0 {
			h.onArm(a, Warning, lo.Ternary(drifts[0][0].Of == record.DriftQueue, growingQueue, drifting), "%s",
				DriftOf(a.cell))
		}
	}
}

func stalls(m *model, h *hits) {
	for _, a := range m.timed() {
		if a.cell == nil {
			continue
		}
		// A single pause may be the machine's, and the median of the trials does not show it.
		switch all := a.cell.Stalls(); {
		case len(all) == 1 && all[0].Count == 1:
			h.onArm(a, Note, stalling, "%s", StallsOf(a.cell))
		case len(all) > 0:
			h.onArm(a, Warning, stalling, "%s", StallsOf(a.cell))
		}
	}
}

// DriftOf says how a cell drifted, or is empty.
func DriftOf(cell *record.CellRun) string {
	all := cell.Drifts()
	if len(all) == 0 {
		return ""
	}
	// The first explains the others: a queue lengthens TTFT, and TTFT latency.
	drifts := all[0]
	from := middle(drifts, func(d record.Drift) float64 { return d.From })
	to := middle(drifts, func(d record.Drift) float64 { return d.To })
	what := fmt.Sprintf("%s %s from %s ms early in the window to %s ms late in it", driftLabels[drifts[0].Of],
		lo.Ternary(to > from, "climbs", "falls"), format.Number(from), format.Number(to))
	if drifts[0].Of == record.DriftQueue {
		what = fmt.Sprintf("the requests in flight grow from %s early in the window to %s late in it",
			format.Number(from), format.Number(to))
	}
	return what + inTrials(len(drifts), cell)
}

// StallsOf says for how long and how often a cell stalled, or is empty.
func StallsOf(cell *record.CellRun) string {
	all := cell.Stalls()
	if len(all) == 0 {
		return ""
	}
	length := middle(all, func(s *record.Stalls) float64 { return float64(s.Median) })
	count := lo.SumBy(all, func(s *record.Stalls) int { return s.Count })
	text := "all requests pause for about " + roughly(length)
	periodic := lo.Filter(all, func(s *record.Stalls, _ int) bool { return s.Every > 0 })
	if 2*len(periodic) >= len(all) {
		text += " every " + roughly(middle(periodic, func(s *record.Stalls) float64 { return float64(s.Every) }))
	}
	if longest := float64(slices.Max(format.Map(all, func(s *record.Stalls) int64 {
		return s.Longest
	}))); longest > 1.5*length {
		text += ", and at most for " + roughly(longest)
	}
	return text + ", " + lo.Ternary(count == 1, "once", format.Count(count, "time")) +
		strings.TrimPrefix(inTrials(len(all), cell), ",")
}

func middle[T any](items []T, value func(T) float64) float64 {
	values := slices.Sorted(slices.Values(format.Map(items, value)))
	return values[len(values)/2]
}

// roughly spells nanoseconds with two digits.
func roughly(ns float64) string {
	step := 1e6
	for ns >= 100*step {
		step *= 10
	}
	ns = float64(int64(ns/step+0.5)) * step
	if ns >= 1e9 {
		return format.Tick(ns/1e9) + " s"
	}
	return format.Tick(ns/1e6) + " ms"
}

func inTrials(count int, cell *record.CellRun) string {
	if len(cell.Trials) == 1 {
		return ""
	}
	return ", in " + format.Whole(count) + " of " + format.Count(len(cell.Trials), "trial")
}
