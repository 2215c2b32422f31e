package pace

import (
	"context"
	"time"

	"assay/stages/internal/measure/clock"
)

// Timer puts one goroutine to sleep until a reading of a clock.
type Timer interface {
	// SleepUntil returns at the reading or soon after, never before. It returns false, perhaps
	// early, once the timer's context has ended.
	SleepUntil(reading int64) bool
	Close()
}

// NewTimer makes the most punctual timer that the system offers.
func NewTimer(ctx context.Context, c clock.Clock) Timer {
	if timer, err := newKernelTimer(ctx, c); err == nil {
		return timer
	}
	return NewRuntimeTimer(ctx, c)
}

// NewRuntimeTimer makes a timer that works everywhere, but wakes up to a millisecond late.
func NewRuntimeTimer(ctx context.Context, c clock.Clock) Timer {
	return &runtimeTimer{ctx, c, time.NewTimer(0)}
}

type runtimeTimer struct {
	ctx   context.Context
	clock clock.Clock
	timer *time.Timer
}

func (t *runtimeTimer) SleepUntil(reading int64) bool {
	if left := reading - t.clock.Now(); left > 0 {
		t.timer.Reset(time.Duration(left))
		select {
		case <-t.timer.C:
		case <-t.ctx.Done():
		}
	}
	return t.ctx.Err() == nil
}

func (t *runtimeTimer) Close() { t.timer.Stop() }
