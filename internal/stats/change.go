package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// VerdictRisk is what both tests of a verdict allow: the 90% interval that reproduces a figure, and the share of the
// k that differ.
const VerdictRisk = 0.10

// Band is the change that a figure may show, in logarithms unless its tolerance is absolute. An open side is infinite.
type Band struct{ Floor, Roof float64 }

// edge keeps a change of exactly the tolerance inside the band, however its logarithms round.
const edge = 1e-12

// Holds reports whether an interval lies wholly inside the band.
func (b Band) Holds(low, high float64) bool {
	return low >= b.Floor*(1+edge) && high <= b.Roof*(1+edge)
}

// Excludes reports whether an interval lies wholly outside the band.
func (b Band) Excludes(low, high float64) bool {
	return low > b.Roof*(1+edge) || high < b.Floor*(1+edge)
}

// Shift estimates how far the values of rounds moved from one arm to the other.
type Shift struct {
	Mean, StandardError, DegreesOfFreedom float64
	// Untrimmed is the plain mean of all the rounds.
	Untrimmed float64
}

// PairedShift takes the trimmed mean of after[i] − before[i], with Tukey and McLaughlin's standard error. A neighbour
// that wakes between the two arms of a round gives a wild difference, and a few of those would keep a plain mean from
// ever settling. But a neighbour visits both arms in time. So what lies beyond all that the other arm showed is an
// arm's own doing, and is put back, with its variance. It needs at least two pairs.
func PairedShift(before, after []float64, scale func(float64) float64) Shift {
	n := len(before)
	was, is, differences := make([]float64, n), make([]float64, n), make([]float64, n)
	for i := range n {
		was[i], is[i] = scale(before[i]), scale(after[i])
		differences[i] = is[i] - was[i]
	}
	cut := max(n-4, 0) / 5 // none of up to 8 rounds, which have no degree of freedom to spare, and 8 of 48
	kept := slices.Sorted(slices.Values(differences))[cut : n-cut]
	mean, freedom := stat.Mean(kept, nil), float64(len(kept)-1)

	winsorised, own := make([]float64, n), make([]float64, n)
	for i, difference := range differences {
		winsorised[i] = min(max(difference, kept[0]), kept[len(kept)-1])
		trimmed, stray := difference-winsorised[i], beyond(is[i]-mean, was)-beyond(was[i]+mean, is)
		own[i] = min(max(stray, min(trimmed, 0)), max(trimmed, 0))
	}
	variance := max(stat.Variance(winsorised, nil), 0)*float64(n-1)/(freedom*(freedom+1)) +
		max(stat.Variance(own, nil), 0)/float64(n)
	return Shift{mean + stat.Mean(own, nil), math.Sqrt(variance), freedom, stat.Mean(differences, nil)}
}

// beyond is how far a value lies above the range of others, or below it if negative.
func beyond(value float64, others []float64) float64 {
	return value - min(max(value, slices.Min(others)), slices.Max(others))
}

// Interval gives the ends of the shift's t interval at a confidence such as 0.9. It takes in the untrimmed mean, so
// that no verdict goes against the rounds as a whole.
func (s Shift) Interval(confidence float64) (low, high float64) {
	reach := s.StandardError * distuv.StudentsT{Sigma: 1, Nu: s.DegreesOfFreedom}.Quantile((1+confidence)/2)
	return min(s.Mean-reach, s.Untrimmed), max(s.Mean+reach, s.Untrimmed)
}
