package figures

import (
	"math"

	"assay/artifacts/internal/course"
	"assay/internal/record"
)

// withCourse is the version of the metrics from which an attempt has a course.
const withCourse = 2

// Timer finds the times of each request of an attempt, as the attempt's metrics do.
type Timer struct {
	version int
	noPace  bool
	last    course.Request
}

// NewTimer makes one for that version of the metrics.
func NewTimer(version int, attempt *record.Attempt) *Timer {
	return &Timer{version: version, noPace: whyNoPace(attempt) != ""}
}

// Time gives a request with its times, which are valid until the next call.
func (t *Timer) Time(row *record.Request) *course.Request {
	t.last.Request, t.last.Tokens, t.last.TPOT = row, t.last.Tokens[:0], 0
	if row.Exchange == nil || len(row.Exchange.Chunks) == 0 {
		return &t.last
	}
	s := streamOf(row, t.version)
	for _, time := range s.times(s.holdsToken) {
		t.last.Tokens = append(t.last.Tokens, time)
	}
	if pace := s.tpot(); pace.known && !t.noPace {
		t.last.TPOT = int64(math.Round(pace.ms * 1e6))
	}
	return &t.last
}

// following reads the requests for an attempt's course. It gives no metric.
type following struct {
	*course.Follower
	timer *Timer
}

func (f *following) add(row *record.Request, _ bool) { f.Add(f.timer.Time(row)) }
func (f *following) endPass() bool                   { return f.EndPass() }
func (*following) report(values)                     {}
