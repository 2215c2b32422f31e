// Package clock is the one monotonic clock that all of a runner's rows are timed on.
package clock

import (
	"context"
	"time"
)

// Clock counts nanoseconds from its origin. Setting the wall clock does not move it.
type Clock interface {
	Now() int64
	// Time converts a reading, for deadlines. Reading zero gives the wall time of the origin.
	Time(reading int64) time.Time
	// Less gives a clock that reads that much less than this one.
	Less(offset int64) Clock
	// Sleep waits outside a window, where a late end does no harm. It gives the cause if ctx ends first.
	Sleep(ctx context.Context, wait time.Duration) error
}

type monotonic struct{ origin time.Time }

// Start makes a clock that reads zero now.
func Start() Clock { return &monotonic{time.Now()} }

func (c *monotonic) Now() int64                   { return int64(time.Since(c.origin)) }
func (c *monotonic) Time(reading int64) time.Time { return c.origin.Add(time.Duration(reading)) }
func (c *monotonic) Less(offset int64) Clock      { return &monotonic{c.Time(offset)} }

func (*monotonic) Sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
