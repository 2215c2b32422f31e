// Package clock is the one monotonic clock that all of a runner's rows are timed on.
package clock

import "time"

// Clock counts nanoseconds from its origin. Setting the wall clock does not move it.
type Clock struct{ origin time.Time }

// Start makes a clock that reads zero now.
func Start() Clock { return Clock{time.Now()} }

// Now reads the clock.
func (c Clock) Now() int64 { return int64(time.Since(c.origin)) }

// Time converts a reading, for deadlines. Reading zero gives the wall time of the origin.
func (c Clock) Time(reading int64) time.Time { return c.origin.Add(time.Duration(reading)) }

// Less gives a clock that reads that much less than this one.
func (c Clock) Less(offset int64) Clock { return Clock{c.Time(offset)} }
