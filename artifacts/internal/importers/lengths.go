package importers

import (
	"math"

	"github.com/samber/lo"

	"assay/internal/metric"
)

// length is that of the prompts or of the replies. vLLM's files state neither, and give only totals.
type length struct {
	key   string // in a Setup
	upper string // the setting that states it as an upper limit
	total string // the metric
	// slack is how far a repeat's mean may be from an exact length:
	// a prompt is tokenized anew, and a reply may end early.
	slack float64
}

var lengths = []length{
	{"input_tokens", "random_input_len", metric.InputTokensTotal, 0.02},
	{"output_tokens", "random_output_len", metric.OutputTokensTotal, 0.1},
}

// mean is 0 if no request succeeded.
func (l length) mean(r *Result) float64 {
	if ok := r.value(metric.RequestsOK); ok > 0 {
		return r.value(l.total) / ok
	}
	return 0
}

func (l length) isWhole(r *Result) bool {
	mean := l.mean(r)
	return mean > 0 && mean == math.Trunc(mean)
}

// isExact reports whether all of a result's requests seem to have had one length. The mean of n random lengths is a
// whole number once in n times, so it must also be a round one, or be whole in most of the result's peers too.
func (l length) isExact(r *Result, peers []*Result) bool {
	if !l.isWhole(r) {
		return false
	}
	whole := lo.CountBy(peers, l.isWhole)
	return 2*whole > len(peers) || math.Mod(l.mean(r), 64) == 0 || math.Mod(l.mean(r), 100) == 0
}

// stateLengths adds to the setups of one tool's results the exact lengths that their totals show.
func stateLengths(results []*Result) {
	for _, group := range groupBy(results, (*Result).statesAlike) {
		peers := group
		if len(group) == 1 {
			peers = results
		}
		for _, l := range lengths {
			if setup := group[0].Setup; setup[l.key] == nil && setup[l.upper] == nil {
				l.state(group, peers)
			}
		}
	}
}

// state gives each result of a group the nearest of the group's exact lengths, if that is near enough.
func (l length) state(group, peers []*Result) {
	var exact []float64
	for _, r := range group {
		if l.isExact(r, peers) {
			exact = append(exact, l.mean(r))
		}
	}
	for _, r := range group {
		nearest := l.slack
		for _, tokens := range exact {
			if distance := math.Abs(l.mean(r)/tokens - 1); distance < nearest {
				nearest = distance
				r.Setup[l.key] = tokens
			}
		}
	}
}
