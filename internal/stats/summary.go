// Package stats holds the statistics behind every figure: exact percentiles of many values, and
// intervals over few trials.
package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// tail is the chance that a 95% interval misses on one side.
const tail = 0.025

// Quantile interpolates linearly between the two nearest of the sorted values, as NumPy does.
func Quantile(sorted []float64, q float64) float64 {
	below, above, fraction := ranks(int64(len(sorted)), q)
	return between(sorted[below], sorted[above], fraction)
}

// Median gives the median of values in any order.
func Median(values []float64) float64 { return Quantile(slices.Sorted(slices.Values(values)), 0.5) }

func ranks(n int64, q float64) (below, above int64, fraction float64) {
	// The conversions here and in between forbid fused multiply-adds, which round differently on arm64.
	whole, fraction := math.Modf(float64(q * float64(n-1)))
	return int64(whole), min(int64(whole)+1, n-1), fraction
}

// between works from the nearer end, so that the result never leaves the two.
func between(a, b, fraction float64) float64 {
	if fraction == 0 {
		return a
	}
	if fraction < 0.5 {
		return a + float64((b-a)*fraction)
	}
	return b - float64((b-a)*(1-fraction))
}

// EnoughFor is the fewest values whose range holds the q quantile of their population with 95%
// confidence, for q from one half to below one.
func EnoughFor(q float64) int64 { return int64(math.Ceil(math.Log(tail) / math.Log(q))) }

// Summary describes a cell's trials.
type Summary struct {
	Median, Min, Max, IQR float64
	// Low and High hold the population's median with at least 95% confidence if Confident.
	// Otherwise there are too few values for that, and they are Min and Max.
	Low, High float64
	Confident bool
}

// Summarise needs at least one value. Its interval assumes only that the values are independent.
func Summarise(values []float64) Summary { return SummariseAtLook(values, 1) }

// SummariseAtLook is Summarise for one of several looks, whose interval may miss only that share as often.
func SummariseAtLook(values []float64, riskShare float64) Summary {
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	summary := Summary{
		Median: Quantile(sorted, 0.5),
		Min:    sorted[0], Max: sorted[n-1],
		Low: sorted[0], High: sorted[n-1],
		IQR: Quantile(sorted, 0.75) - Quantile(sorted, 0.25),
	}
	// The value at index k lies above the median only if at most k values lie below it.
	below := distuv.Binomial{N: float64(n), P: 0.5}
	for k := 0; below.CDF(float64(k)) <= tail*riskShare; k++ {
		summary.Low, summary.High, summary.Confident = sorted[k], sorted[n-1-k], true
	}
	return summary
}

// NormalIQR is the interquartile range of a normal distribution, in deviations.
var NormalIQR = 2 * distuv.UnitNormal.Quantile(0.75)

// NormalRange gives the expected range of n normal values in deviations, by Blom's approximation.
func NormalRange(n float64) float64 { return 2 * distuv.UnitNormal.Quantile((n-0.375)/(n+0.25)) }
