package history

import (
	"math"

	"github.com/samber/lo"

	"assay/internal/stats"
)

// fewRuns is the length below which a history may miss even a large change.
const fewRuns = 10

// noBaseline asks for the first stable level.
const noBaseline = -1

// standing is how the latest level lies to the baseline's.
type standing struct {
	from          int // the baseline's run
	before, after float64
	// moved is set if the two differ by more than noise, and by enough to matter.
	moved bool
}

func (s signal) standing(t trend, baseline int) standing {
	last := len(s.values) - 1
	from := baseline
	if baseline == noBaseline {
		from = 0
		if t.pieces[0].runs() == 1 && len(t.pieces) > 1 {
			from = 1 // one run is no stable level
		}
	}
	fitted := standing{from: from, before: t.at(from), after: t.at(last)}
	uncertainty := 0.0 // a slope has passed its test already
	if was, is := t.pieceOf(from), t.pieceOf(last); was != is {
		uncertainty = t.noise * math.Sqrt(was.variance()+is.variance())
	}
	// Held against the whole tolerance, a step of just that size would pass half the time.
	fitted.moved = math.Abs(fitted.after-fitted.before) > max(s.tolerance/2, 2*uncertainty)
	if fitted.moved || from == last {
		return fitted
	}

	// Where the fit has too little to go on, single runs are held against the whole tolerance.
	plain := fitted
	if len(s.values) < fewRuns {
		plain.before, plain.after = stats.Median(s.values[from:from+(last-from+2)/3]), s.values[last]
	}
	if baseline != noBaseline {
		plain.before = s.values[baseline]
	}
	plain.moved = math.Abs(plain.after-plain.before) > max(s.tolerance, s.alarming(), 4*s.floor(), 3.5*s.scatter())
	if plain.moved {
		return plain
	}
	return fitted
}

// scatter is the jitter without that of a steady creep.
func (s signal) scatter() float64 {
	slope := stats.Median(lo.Map(s.values[1:], func(value float64, i int) float64 { return value - s.values[i] }))
	s.values = lo.Map(s.values, func(value float64, i int) float64 { return value - slope*float64(i) })
	return s.jitter()
}

// suspect places a change that the fit did not find, where the runs pass halfway for good.
func (s signal) suspect(now standing) move {
	first := len(s.values) - 1
	for first > now.from+1 && math.Abs(s.values[first-1]-now.after) < math.Abs(s.values[first-1]-now.before) {
		first--
	}
	return move{Unclear, first, first, now.before, now.after}
}
