package compare

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"assay/internal/metric"
	"assay/reports/internal/format"
)

// cacheTolerance is how far apart two shares of cached prompt tokens may lie, and the work still be the same.
const cacheTolerance = 0.05

// cacheChanges bars a verdict between cells of which one had more of its work done by a cache.
func cacheChanges(before, after *cell) changes {
	old, now := before.cachedShare(), after.cachedShare()
	// A side that tells nothing is NaN, and bars nothing.
	if math.Abs(now-old) > cacheTolerance {
		return changes{{"cache hits", format.Percent(old), format.Percent(now)}}
	}
	return nil
}

// cachedShare gives the mean over the trials, as the verdicts rest on means.
func (c *cell) cachedShare() float64 {
	var shares []float64
	for _, trial := range c.Trials {
		if share := trial.Builtin(metric.CachedTokenShare).Number; share != nil {
			shares = append(shares, *share)
		}
	}
	return stat.Mean(shares, nil)
}
