package figures

import (
	"math"
	"slices"
)

// peak finds the most requests that were in flight at once, given them from the last to end to the first.
// It counts a group of them at a time, which is quicker than keeping a heap of those in flight.
type peak struct {
	most      int
	unordered bool
	lastEnd   int64

	// ends are the group's. sents are first those of earlier groups that are still in flight, and then the group's.
	ends, sents []int64
	later       []int // by sent: how many of the group ended after it
	gone        []int // by the group's request: how many were sent only after it ended, but not after the one before
}

const leastGroup = 256

func newPeak() peak { return peak{lastEnd: math.MaxInt64} }

func (p *peak) add(sent, end int64) {
	p.unordered = p.unordered || end > p.lastEnd
	p.lastEnd = end
	p.ends, p.sents = append(p.ends, end), append(p.sents, sent)
	// A group is at least as large as what it carries along, so that each request costs the same at any load.
	if len(p.ends) >= max(leastGroup, len(p.sents)-len(p.ends)) {
		p.countGroup()
	}
}

// atOnce gives the peak of the requests so far.
func (p *peak) atOnce() int {
	p.countGroup()
	return p.most
}

func (p *peak) countGroup() {
	if len(p.ends) == 0 {
		return
	}
	carried, kept := len(p.sents)-len(p.ends), p.sents[:0]
	p.gone = zeros(p.gone, len(p.ends))
	p.later = countLater(p.ends, p.sents, p.later)
	for i, sent := range p.sents {
		// A request that was sent at the instant when another ended does not overlap it.
		// One of no length still counts itself.
		if at := max(p.later[i], i-carried+1); at < len(p.ends) {
			p.gone[at]++
		} else {
			kept = append(kept, sent)
		}
	}
	inFlight := carried
	for _, gone := range p.gone {
		inFlight += 1 - gone
		p.most = max(p.most, inFlight)
	}
	p.ends, p.sents = p.ends[:0], kept
}

// countLater counts, for each moment, the falling times that are after it. It reuses the room's memory.
// The binary searches go in step and have no branch, so that the processor can work on many at once.
func countLater(times, moments []int64, room []int) []int {
	counts := zeros(room, len(moments))
	for left := len(times); left > 0; left /= 2 {
		middles, half := times[(left-1)/2:], (left+1)/2
		for i, moment := range moments {
			count := counts[i]
			if middles[count] > moment {
				count += half
			}
			counts[i] = count
		}
	}
	return counts
}

// zeros gives that many, in the room's memory if they fit.
func zeros(room []int, count int) []int {
	room = slices.Grow(room[:0], count)[:count]
	clear(room)
	return room
}
