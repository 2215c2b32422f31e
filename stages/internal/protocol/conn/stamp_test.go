package conn

import (
	"testing"
	"time"
)

// clocks are a wall clock that can be set and a monotonic one.
type clocks struct {
	reading, lead int64
	pause         int64 // between the two, in the next reading alone
}

func (c *clocks) now() (wall, reading int64) {
	wall = c.reading + c.lead
	c.reading, c.pause = c.reading+c.pause, 0
	return wall, c.reading
}

func TestStampsBecomeReadingsUnlessTheWallClockWasSet(t *testing.T) {
	const ms, lead = int64(time.Millisecond), int64(1.8e18)
	c := &clocks{lead: lead, pause: 3 * ms}
	s := newStamper(c.now)
	for _, read := range []struct {
		what                      string
		at, step, pause           int64
		stamp, floor              int64
		leavesBytes, wantFallback bool
		want                      int64
	}{
		{what: "a late read", at: 50 * ms, stamp: lead + 10*ms, want: 10 * ms},
		{what: "a pause between the clocks", at: 60 * ms, pause: 5 * ms, stamp: lead + 55*ms, want: 55 * ms},
		{what: "no stamp", at: 70 * ms, wantFallback: true},
		{what: "a stamp before the request", at: 80 * ms, stamp: lead + 71*ms, floor: 72 * ms, wantFallback: true},
		{what: "a stamp after the read", at: 90 * ms, stamp: lead + 91*ms, wantFallback: true},
		{what: "a small step", at: 100 * ms, step: ms, stamp: lead + 95*ms, leavesBytes: true, wantFallback: true},
		{what: "bytes from before the step", at: 101 * ms, stamp: lead + 96*ms, wantFallback: true},
		{what: "bytes from after it", at: 110 * ms, stamp: lead + ms + 105*ms, want: 105 * ms},
		{what: "a step back", at: 120 * ms, step: -3600_000 * ms, stamp: lead + ms + 115*ms, wantFallback: true},
		{what: "bytes from after that", at: 130 * ms, stamp: lead + ms - 3600_000*ms + 125*ms, want: 125 * ms},
	} {
		c.reading, c.lead, c.pause = read.at, c.lead+read.step, read.pause
		if read.wantFallback {
			read.want = read.at
		}
		if got, _, kernel := s.convert(read.stamp, read.floor, !read.leavesBytes); got != read.want ||
			kernel == read.wantFallback {
			t.Errorf("%s: got %d, by the kernel: %v; want %d", read.what, got, kernel, read.want)
		}
	}
}
