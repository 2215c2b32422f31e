package metric

import (
	"cmp"
	"math"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/internal/stats"
)

// Tolerance is how far a figure may move: a share of it, or an amount in its unit if Absolute.
type Tolerance struct {
	Size     float64
	Absolute bool
}

const defaultTolerance = 0.10

// ToleranceOf gives a plan's tolerance for a metric.
func ToleranceOf(p *plan.Plan, name string) Tolerance {
	if amount, absolute := p.AbsoluteTolerance[name]; absolute {
		return Tolerance{amount, true}
	}
	return Tolerance{Size: RelativeTolerance(p, name)}
}

// RelativeTolerance gives a plan's tolerance for the ratios of a metric.
func RelativeTolerance(p *plan.Plan, name string) float64 {
	return cmp.Or(p.Tolerance[name], p.Tolerance["default"], defaultTolerance)
}

// Scale puts a value on the scale on which changes are judged.
func (t Tolerance) Scale(value float64) float64 {
	if t.Absolute {
		return value
	}
	return math.Log(value)
}

// Band gives the changes that are tolerated of a metric that is better that way.
func (t Tolerance) Band(better string, noWorse bool) stats.Band {
	reach := math.Log1p(t.Size)
	if t.Absolute {
		reach = t.Size
	}
	switch {
	case !noWorse:
		return stats.Band{Floor: -reach, Roof: reach}
	case better == Higher:
		return stats.Band{Floor: -reach, Roof: math.Inf(1)}
	}
	return stats.Band{Floor: math.Inf(-1), Roof: reach}
}

// IsSpeed reports whether a metric is a built-in time or rate, which a slower machine would make worse.
func (m Metric) IsSpeed() bool {
	return m.catalogued != "" && (m.Unit == "ms" || strings.HasSuffix(m.Unit, "/s") || m.Name == SearchClients)
}

// TailOf gives the percentile above the median that a metric is, if it is one.
func TailOf(name string) (Stat, bool) {
	for _, stat := range Stats {
		if 0.5 < stat.Quantile && stat.Quantile < 1 && strings.HasSuffix(name, "_"+stat.Name+"_ms") {
			return stat, true
		}
	}
	return Stat{}, false
}

// IsThinTail reports whether a metric is a tail percentile for which most of a cell's trials had too few requests.
// It is then little more than each trial's slowest request, and seldom settles.
func IsThinTail(cell *record.CellRun, name string) bool {
	stat, isTail := TailOf(name)
	ofGaps := strings.HasPrefix(name, ChunkGap) || strings.Contains(name, "_"+ITL+"_") // many to a request
	if !isTail || ofGaps {
		return false
	}
	thin := 0
	for _, trial := range cell.Trials {
		if count := trial.Builtin(RequestsOK).Number; count != nil && *count < float64(stats.EnoughFor(stat.Quantile)) {
			thin++
		}
	}
	return 2*thin > len(cell.Trials)
}
