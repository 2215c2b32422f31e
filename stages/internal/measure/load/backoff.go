package load

import (
	"context"
	"net/http"
	"time"

	"assay/internal/record"
	"assay/stages/internal/measure/pace"
)

const (
	// A 429 that names no wait gets one that doubles from firstBackOff to longestBackOff.
	firstBackOff, longestBackOff = 125 * time.Millisecond, 8 * time.Second
	// longestWait is the most that is waited at a server's word.
	longestWait = 10 * time.Minute
	// A load stops once every client has been told to wait stuckAfter times in a row, if no request has succeeded
	// at all or for quotaPeriod, which outlasts a limit by the minute.
	stuckAfter  = 5
	quotaPeriod = 90 * time.Second
)

// backOff sets when a slot whose request was refused may send again. It is called with the watch's mutex held.
func (r *run) backOff(s *slot, row *record.Request) Hopeless {
	w := &r.watch
	wait := s.Refused().Wait(time.Now())
	if wait == 0 && row.Status == http.StatusTooManyRequests {
		wait = min(firstBackOff<<min(s.streak, 16), longestBackOff)
	}
	if wait == 0 {
		return ""
	}
	if !w.RateLimited {
		r.config.Tell("the target limits the rate (status %d)", row.Status)
	}
	w.RateLimited = true
	if wait <= longestWait || r.config.Tolerance == ToleratesAll {
		s.notBefore = row.End + int64(min(wait, longestWait))
	}
	if r.config.Cell.Load.Paced() {
		return "" // its schedule holds, so only what follows the phase waits
	}
	s.streak++
	if s.streak == stuckAfter {
		w.stuck.Add(1)
	}
	neverServed := !w.anySuccess && r.config.Tolerance == ToleratesNone
	longUnserved := row.End-max(w.lastSuccess, r.start) > int64(quotaPeriod)
	switch {
	case wait > longestWait:
		return hopelessf("%s: status %d asked for a wait of %s", rateLimited, row.Status, wait.Round(time.Second))
	case w.stuck.Load() == int64(len(r.slots)) && (neverServed || longUnserved):
		return hopelessf("%s: every client kept getting status %d, though it waited", rateLimited, row.Status)
	}
	return ""
}

func (r *run) endStreak(s *slot) {
	if s.streak >= stuckAfter {
		r.watch.stuck.Add(-1)
	}
	s.streak = 0
}

// holdOff waits until a time that a refusal has set, or the end of the window or of ctx.
func (r *run) holdOff(ctx context.Context, until int64) {
	timer := pace.NewRuntimeTimer(ctx, r.clock) // a kernel timer would take a file for each client
	defer timer.Close()
	timer.SleepUntil(min(until, r.end))
}

// NotBefore gives the time until which the last phase's refusals asked for no requests, or record.Never.
func (g *Generator) NotBefore() int64 {
	latest := record.Never
	for i := range g.slots {
		latest = max(latest, g.slots[i].notBefore)
	}
	return latest
}
