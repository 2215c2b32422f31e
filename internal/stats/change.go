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
type Shift struct{ Mean, StandardError, DegreesOfFreedom float64 }

// PairedShift takes the trimmed mean of after[i] − before[i], with Tukey and McLaughlin's standard error. A neighbour
// that wakes between the two arms of a round gives a wild difference, of either sign, and a few of those would keep a
// plain mean from ever settling. It needs at least two pairs.
func PairedShift(before, after []float64, scale func(float64) float64) Shift {
	differences := make([]float64, len(before))
	for i := range differences {
		differences[i] = scale(after[i]) - scale(before[i])
	}
	slices.Sort(differences)
	n := len(differences)
	cut := max(n-4, 0) / 5 // none of up to 8 rounds, which have no degree of freedom to spare, and 8 of 48
	kept := float64(n - 2*cut)
	mean := stat.Mean(differences[cut:n-cut], nil)
	for i := range cut {
		differences[i], differences[n-1-i] = differences[cut], differences[n-1-cut]
	}
	squares := max(stat.Variance(differences, nil), 0) * float64(n-1)
	return Shift{mean, math.Sqrt(squares / (kept * (kept - 1))), kept - 1}
}

// Interval gives the ends of the shift's t interval at a confidence such as 0.9.
func (s Shift) Interval(confidence float64) (low, high float64) {
	reach := s.StandardError * distuv.StudentsT{Sigma: 1, Nu: s.DegreesOfFreedom}.Quantile((1+confidence)/2)
	return s.Mean - reach, s.Mean + reach
}
