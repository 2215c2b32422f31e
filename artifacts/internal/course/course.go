// Package course follows an attempt through its window: its figures over time, its slowest requests, and whether it
// drifted or stalled. It takes the requests up to twice, in any order, and its memory does not grow with their number.
package course

import (
	"slices"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
)

// Request is a row, with what its stream shows.
type Request struct {
	*record.Request
	Tokens []int64 // when each event that holds a token came, in order
	TPOT   int64   // in nanoseconds, or zero if it is not known
}

// ended is when the request was no longer in flight. The row of one that was never sent may not say.
func (r *Request) ended() int64 { return max(r.End, r.Due) }

// shortestJudged is the shortest window that is searched for drifts and stalls. In less, they are mostly its start.
const shortestJudged = int64(3 * time.Second)

// Follower makes the course of one attempt.
type Follower struct {
	window   record.Window
	load     plan.Load
	series   *series
	slowest  slowest
	silences *silences // nil if the window is not judged
	second   bool
	// counted are the requests beside which this pass counts the load: those expected, and then the slowest.
	counted slowest
	quiet   record.Window // none of those was due inside it, so most requests need no look at them
}

// Follow starts on an attempt. It gives nil if the window has no length.
func Follow(window record.Window, load plan.Load, streamed bool) *Follower {
	length := window.End - window.Start
	if length < fineSlices {
		return nil
	}
	f := &Follower{window: window, load: load, series: newSeries(window, streamed)}
	if length >= shortestJudged {
		f.silences = newSilences(window, streamed)
		f.silences.ramps = load.Ramps()
	}
	return f
}

// Expect takes the course that is stored, if any, before the first request. That changes no result,
// but if its slowest requests are the right ones, and nothing looks like a stall, one pass suffices.
func (f *Follower) Expect(stored *record.Course) {
	for i := 0; stored != nil && i < min(len(stored.Slowest), mostSlowest); i++ {
		f.counted = append(f.counted, record.SlowRequest{Due: f.window.Start + stored.Slowest[i].Due})
	}
}

// Add takes a request of the window. The second time, one that is not streamed needs only its times and outcome.
func (f *Follower) Add(r *Request) {
	if r.Due == record.Never {
		return
	}
	if r.Due <= f.quiet.Start || r.ended() > f.quiet.End {
		f.quiet = f.counted.countBeside(r)
	}
	if f.second {
		if f.silences != nil {
			f.silences.countHeld(r)
		}
		return
	}
	f.series.add(r)
	f.slowest.add(r)
	if f.silences != nil {
		f.silences.add(r)
	}
}

// EndPass reports whether the requests have been seen often enough.
func (f *Follower) EndPass() bool {
	if f.second || f.series.requests == 0 {
		return true
	}
	if f.silences != nil {
		f.silences.findSuspects(f.series)
	}
	asExpected := slices.EqualFunc(f.counted, f.slowest, func(a, b record.SlowRequest) bool { return a.Due == b.Due })
	if asExpected && (f.silences == nil || len(f.silences.suspects) == 0) {
		for i, counted := range f.counted {
			f.slowest[i].InFlight = counted.InFlight
		}
		return true
	}
	f.second, f.counted, f.quiet = true, f.slowest, record.Window{}
	return false
}

// Course gives nil if no request was due.
func (f *Follower) Course() *record.Course {
	if f.series.requests == 0 {
		return nil
	}
	course := f.series.course()
	course.Slowest = f.slowest.since(f.window.Start)
	if f.silences == nil {
		return course
	}
	course.Stalls = f.silences.stalls()
	// Recorded traffic and ramps are not meant to be steady.
	// Requests in flight grow by design while sessions build up.
	if !f.load.ReplaysTrace() && !f.load.Ramps() {
		course.Drifts = f.series.drifts(f.load.Paced() && !f.load.BySession())
	}
	return course
}

// grid cuts a window into equal parts.
type grid struct {
	record.Window
	parts    int
	width    int64
	partsPer float64 // nanosecond; multiplying is several times as fast as dividing
}

func newGrid(window record.Window, parts int) grid {
	length := window.End - window.Start
	return grid{window, parts, length / int64(parts), float64(parts) / float64(length)}
}

func (g *grid) holds(time int64) bool { return g.Start <= time && time <= g.End }

func (g *grid) clamp(time int64) int64 { return min(max(time, g.Start), g.End) }

// part gives the one that is nearest to a time.
func (g *grid) part(time int64) int {
	return min(int(float64(g.clamp(time)-g.Start)*g.partsPer), g.parts-1)
}
