package course

import (
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/internal/record"
)

// The window, less its edges, is cut into groups. A figure drifts if its early groups lie apart from its late ones.
const (
	groups        = 12
	groupsAtAnEnd = 4
	leastPerGroup = 4    // requests
	leastDrift    = 1.25 // the factor between the early level and the late one
	leastContrast = 6.0  // their difference, over the noise from one group to the next
)

func (s *series) drifts(paced bool) (found []record.Drift) {
	from, to := s.settled()
	if to-from < groups {
		return nil
	}
	inGroups := func(level func(from, to int) float64) []float64 {
		return lo.Times(groups, func(i int) float64 {
			return level(from+(to-from)*i/groups, from+(to-from)*(i+1)/groups)
		})
	}
	add := func(of string, levels []float64) {
		if moves(levels) {
			found = append(found, record.Drift{Of: of, From: rounded(levels[0]), To: rounded(levels[groups-1])})
		}
	}
	// Even a queue that is only just kept up with wanders by about the root of its arrivals.
	wander := math.Sqrt(float64(lo.Sum(s.due[from:to])))
	if queue := inGroups(s.inFlight); paced && queue[groups-1]-queue[0] > max(2*wander, 10) {
		add(record.DriftQueue, queue)
	}
	for _, figure := range []struct {
		of    string
		times []histogram
	}{{record.DriftTTFT, s.ttft[:]}, {record.DriftTPOT, s.tpot[:]}, {record.DriftLatency, s.latency[:]}} {
		medians := inGroups(func(from, to int) float64 {
			if times := merged(figure.times[from:to]); times.total >= leastPerGroup {
				return milliseconds(times.median())
			}
			return 0
		})
		if !slices.Contains(medians, 0) {
			add(figure.of, medians)
		}
	}
	return found
}

// settled gives the slices between the start, when the load is still building up, and the drain.
// Both last about as long as the first requests took.
func (s *series) settled() (from, to int) {
	first := slices.IndexFunc(s.latency[:], func(h histogram) bool { return h.total > 0 })
	if first < 0 {
		return 0, 0
	}
	to = fineSlices
	for s.due[to-1] == 0 {
		to--
	}
	opening := merged(s.latency[first:min(first+fineSlices/groups/2, fineSlices)])
	edge := min(float64(opening.median())/float64(s.width), fineSlices)
	return first + int(math.Round(2*edge)), to - int(math.Round(edge))
}

func moves(levels []float64) bool {
	early, late := levels[:groupsAtAnEnd], levels[groups-groupsAtAnEnd:]
	low, high := early, late
	if lo.Mean(late) < lo.Mean(early) {
		low, high = late, early
	}
	var squares float64
	for i := 1; i < groupsAtAnEnd; i++ {
		earlyStep, lateStep := early[i]-early[i-1], late[i]-late[i-1]
		squares += earlyStep*earlyStep + lateStep*lateStep
	}
	// The difference of two neighbours has twice the variance of one.
	noise := math.Sqrt(squares / (2 * (groupsAtAnEnd - 1)) / 2)
	return slices.Min(high) > slices.Max(low) && lo.Mean(high) >= leastDrift*lo.Mean(low) &&
		lo.Mean(high)-lo.Mean(low) >= leastContrast*noise
}
