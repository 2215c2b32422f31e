package compare

import (
	"math"
	"slices"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/format"
)

// noteMachineDrift lists the signs that one side had a busier machine.
func (j *judge) noteMachineDrift(before, after *cell) {
	points := func(allowed float64) func(float64) float64 { return func(float64) float64 { return allowed } }
	j.noteCondition("CPU of other processes", before, after, metric.HostOtherCPU, "%", points(10))
	j.noteCondition("stolen time", before, after, metric.HostStolen, "%", points(3))
	j.noteCondition("CPU throttling", before, after, metric.HostThrottled, "%", points(3))
	j.noteCondition("CPU pressure", before, after, metric.HostPressure, "%", points(busyDrift))
	j.noteCondition("time of the reference work", before, after, metric.HostReference, " ms",
		func(was float64) float64 {
			return (leastSlowdown - 1) * was
		})
}

const (
	// A machine that is slower by less than leastSlowdown explains nothing. One that is slower by tailSlowdown
	// explains any change of a tail, which a single wait for a core can multiply.
	leastSlowdown, tailSlowdown = 1.1, 1.25
	// queueing is the power of its slowdown by which a machine may move any other figure.
	queueing = 2
	// mostTaken keeps a slowdown finite.
	mostTaken = 90
)

// slowdown is the logarithm of how much slower the machine was for one cell than for another, by the stronger of two
// signs: the share of its cores that was left, and the reference work. What only one side recorded tells nothing.
// Pressure is no such sign, since a slower server raises it by itself.
func slowdown(before, after *cell) float64 {
	medians := func(name string) (was, is float64) {
		a, b := before.Result.Builtin(name).Median, after.Result.Builtin(name).Median
		if a == nil || b == nil {
			return 0, 0
		}
		return *a, *b
	}
	var wasTaken, isTaken float64
	for _, name := range []string{metric.HostOtherCPU, metric.HostStolen, metric.HostThrottled} {
		was, is := medians(name)
		wasTaken, isTaken = wasTaken+was, isTaken+is
	}
	slower := math.Log((100 - min(wasTaken, mostTaken)) / (100 - min(isTaken, mostTaken)))
	if was, is := medians(metric.HostReference); was > 0 && is > 0 && math.Abs(math.Log(is/was)) > math.Abs(slower) {
		return math.Log(is / was)
	}
	return slower
}

// blameMachine withdraws the verdict of a figure that differs, if the machine's slowdown could have moved it so far.
// Paired arms need none of this: their random order deals out the neighbours evenly.
func (j *judge) blameMachine(f *Figure) {
	side, slower := "new", f.slowdown
	if f.Direction == "better" {
		side, slower = "old", -slower
	}
	if j.Paired || f.Verdict != Differs || f.Absolute || slower < math.Log(leastSlowdown) {
		return
	}
	_, isTail := metric.TailOf(f.Metric)
	beyond := math.Abs(f.test.change()) - math.Log1p(f.Tolerance)
	if beyond > queueing*slower && (!isTail || slower < math.Log(tailSlowdown)) {
		return
	}
	f.Verdict, f.Direction, f.busierSide = Inconclusive, "", side
	f.Reason = "The machine was busier in the " + side + " run, by enough to explain a change. " +
		"Measure both sides in one run, with --baseline."
	j.Reasons = plan.Merge(j.Reasons, f.Reason)
}

// leaveOutThinTails keeps a tail percentile from too few requests from being all that stands in a verdict's way.
// One that was settled all the same keeps its verdict, and so does one that seems to have changed.
func (j *judge) leaveOutThinTails() {
	isOpenTail := func(f *Figure) bool {
		return f.thinTail && f.test != nil && f.Verdict == Inconclusive && !f.test.isSuspect()
	}
	kept := slices.DeleteFunc(slices.Clone(j.Figures), isOpenTail)
	j.LeftOut = []*Figure{}
	if len(kept) == 0 || len(kept) == len(j.Figures) {
		return
	}
	var names []string
	for _, f := range j.Figures {
		if isOpenTail(f) {
			f.Reason, f.Repeats, f.RepeatsOfBoth = "The trials had too few requests to settle this percentile.", 0, 0
			j.LeftOut, names = append(j.LeftOut, f), plan.Merge(names, f.Metric)
		}
	}
	j.Figures = kept
	j.Notes = append(j.Notes, "The verdict leaves out "+format.Count(len(j.LeftOut), "figure")+" ("+
		format.List("and", names)+"), since the trials had too few requests to settle such a tail. "+
		"Longer windows would bring it in.")
}
