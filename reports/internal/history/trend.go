package history

import (
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"assay/internal/stats"
)

// risk is the share of unchanged histories in which any figure may show a change.
const risk = 0.01

// shortestSlope keeps a step, with a noisy run on either side, from passing for a creep.
const shortestSlope = 5

// slopePenalty is what a slope costs beside a step. Where both fit, the step names a run to look at.
const slopePenalty = 1.25

// onsetPenalty is what it costs to start a slope with no step.
const onsetPenalty = 0.25

// signal is one figure's values in order of time, as logarithms unless its tolerance is absolute.
type signal struct {
	values    []float64
	tolerance float64
	// withinRuns is the noise that the spread of a run's trials gives its value. That between runs is no less.
	withinRuns float64
	figures    int // how many are looked at, this one among them
}

// floor is the least noise that is assumed, so that values which hardly vary do not make a change of every digit.
func (s signal) floor() float64 { return max(s.withinRuns, s.tolerance/20) }

// jitter estimates the noise from the differences between neighbours, without the largest fifth, where any steps are.
func (s signal) jitter() float64 {
	const ofUnitNoise = 0.79 // what that mean is for normal noise with a deviation of 1
	var moves []float64
	for i, value := range s.values[1:] {
		moves = append(moves, math.Abs(value-s.values[i]))
	}
	slices.Sort(moves)
	moves = moves[:len(moves)*4/5]
	if len(moves) < 2 {
		return s.floor()
	}
	return max(stat.Mean(moves, nil)/ofUnitNoise, s.floor())
}

// beyondTails is how far from its neighbours a run must lie for heavy tails not to explain it.
// The cube root follows the tail of Student's t with three degrees of freedom.
func (s signal) beyondTails() float64 {
	return max(6*s.jitter()*math.Cbrt(float64(s.figures)), s.tolerance/2)
}

// alarming is how far the latest runs must lie to count before others bear them out.
func (s signal) alarming() float64 { return min(s.beyondTails(), 2*s.tolerance) }

// clipped pulls outliers in towards their neighbours. One run that the next does not bear out is always an outlier.
// Two in a row, or one at either end, may be all there is of a level, and stay if they lie beyond the tails.
func (s signal) clipped() []float64 {
	values, allowed, beyondTails, alarming := s.values, 2*s.jitter(), s.beyondTails(), s.alarming()
	for _, window := range []int{3, 5} {
		if len(values) < window {
			break
		}
		pulled := slices.Clone(values)
		for i, value := range values {
			from := min(max(i-window/2, 0), len(values)-window)
			usual := stats.Median(values[from : from+window])
			far := lo.Ternary(i >= len(values)-2, alarming, beyondTails)
			if isLone := window == 3 && from == i-1; isLone || math.Abs(value-usual) < far {
				pulled[i] = min(max(value, usual-allowed), usual+allowed)
			}
		}
		values = pulled
	}
	return values
}

// piece is a stretch of runs, from one up to but without another, that lie on a level or on a slope.
type piece struct {
	from, to    int
	mean, slope float64
	squares     float64 // of the runs' distances from it
}

func (p piece) runs() float64    { return float64(p.to - p.from) }
func (p piece) at(i int) float64 { return p.mean + p.slope*(float64(i)-float64(p.from+p.to-1)/2) }

// terms counts what was fitted.
func (p piece) terms() int {
	if p.slope != 0 {
		return 2
	}
	return 1
}

// variance is that of the piece at its ends, for a noise of 1.
func (p piece) variance() float64 {
	if p.slope != 0 {
		return 4 / p.runs()
	}
	return 1 / p.runs()
}

// partition gives the pieces with the least sum of squares, where each piece costs a penalty, and its slope another.
// The method is known as optimal partitioning.
func partition(values []float64, penalty float64) (pieces []piece) {
	costs, lasts := make([]float64, len(values)+1), make([]piece, len(values)+1)
	for to := 1; to <= len(values); to++ {
		costs[to], lasts[to] = math.Inf(1), piece{to: to, mean: values[to-1]} // this stays if the squares overflow
		consider := func(p piece, penalties float64) {
			if cost := costs[p.from] + p.squares + penalty*penalties; cost < costs[to] {
				costs[to], lasts[to] = cost, p
			}
		}
		var sum, squares, moment float64
		for from := to - 1; from >= 0; from-- {
			// Distances from the last value keep large ones from differing by rounding.
			n, y := float64(to-from), values[from]-values[to-1]
			sum, squares, moment = sum+y, squares+y*y, moment+y*(n-1)
			p := piece{from: from, to: to, mean: values[to-1] + sum/n, squares: squares - sum*sum/n}
			if n > 1 || from == 0 || to == len(values) {
				consider(p, 1)
			}
			if n >= shortestSlope {
				spread := n * (n*n - 1) / 12
				p.slope = (sum*(n-1)/2 - moment) / spread
				p.squares -= p.slope * p.slope * spread
				// A slope that starts from the level before it pays for its distance from that, and not for a step.
				step := 1.0
				if from > 0 {
					jump := p.at(from-1) - lasts[from].at(from-1)
					step = min(step, onsetPenalty+jump*jump/(p.variance()+lasts[from].variance())/penalty)
				}
				consider(p, step+slopePenalty)
			}
		}
	}
	for to := len(values); to > 0; to = lasts[to].from {
		pieces = append(pieces, lasts[to])
	}
	slices.Reverse(pieces)
	return pieces
}

// trend is a signal without its noise.
type trend struct {
	pieces []piece
	noise  float64 // the deviation of the runs around the pieces
	// reach is how far a change must go, in the units of the values, if it is known as well as one run is.
	reach float64
}

// fit raises the penalty until each term passes a t-test against the noise that the pieces leave.
// The risk is shared among all the figures, and all the places where a change could be.
func (s signal) fit() trend {
	values, jitter := s.clipped(), s.jitter()
	tail := risk / 2 / float64(s.figures*len(values))
	for reach := 2 * jitter; ; reach *= 1.1 {
		t := trend{pieces: partition(values, reach*reach)}
		freedom, squares := len(values), 0.0
		for _, p := range t.pieces {
			freedom, squares = freedom-p.terms(), squares+p.squares
		}
		t.noise = max(math.Sqrt(max(squares, 0)/float64(max(freedom, 1))), s.floor())
		t.reach = t.noise * distuv.StudentsT{Sigma: 1, Nu: float64(max(freedom, 1))}.Quantile(1-tail)
		if freedom == len(values)-1 || freedom > 0 && t.reach <= reach || math.IsInf(reach*reach, 0) {
			return t
		}
	}
}

func (t trend) pieceOf(i int) piece {
	return t.pieces[slices.IndexFunc(t.pieces, func(p piece) bool { return i < p.to })]
}

func (t trend) at(i int) float64 { return t.pieceOf(i).at(i) }

// The kinds of change.
const (
	Step  = "step"
	Creep = "creep"
	// Unclear is a change in too few runs to tell which of those it is, or just where.
	Unclear = "unclear"
)

// move is a change of level, of which first is the first run to show any and last the first to show all.
type move struct {
	kind          string
	first, last   int
	before, after float64
}

// moves lists the steps and the slopes. A jump at either end of a slope is part of it, unless it stands out.
func (t trend) moves() (moves []move) {
	for i, p := range t.pieces {
		creep := move{Creep, p.from + 1, p.to - 1, p.at(p.from), p.at(p.to - 1)}
		if i > 0 {
			before := t.pieces[i-1]
			step := move{Step, p.from, p.from, before.at(p.from - 1), p.at(p.from)}
			jump := step.after - step.before
			standsOut := min(math.Abs(jump), math.Abs(jump-before.slope-p.slope)) > t.reach*
				math.Sqrt(before.variance()+p.variance())
			switch {
			case standsOut || before.slope == 0 && p.slope == 0:
				moves = append(moves, step)
			case p.slope != 0:
				creep.first, creep.before = p.from, step.before
			default:
				moves[len(moves)-1].last, moves[len(moves)-1].after = p.from, step.after
			}
		}
		if p.slope != 0 {
			moves = append(moves, creep)
		}
	}
	return moves
}
