package load

import (
	"context"
	"time"

	"assay/internal/record"
)

const (
	listenEvery = time.Second
	// mentionAfter is the silence of which the user is told.
	mentionAfter = 10 * time.Second
	leastGrace   = 30 * time.Second
)

// listen stops a phase in which nothing has succeeded and the target has long sent nothing, until ctx ends.
func (r *run) listen(ctx context.Context) {
	ticker := time.NewTicker(listenEvery)
	defer ticker.Stop()
	w, timeout := &r.watch, time.Duration(r.timeout)
	since, mentioned := record.Never, false // the silence begins when a request is first seen waiting
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		now, waiting := r.clock.Now(), w.sent.Load() > w.ended.Load()
		if r.config.Heard.Swap(false) {
			since = record.Never
		}
		if !waiting {
			continue
		}
		if since == record.Never {
			since = now
		}
		silence := time.Duration(now - since).Round(time.Second)
		if silence >= mentionAfter && !mentioned {
			mentioned = true
			r.config.Tell("the target has sent nothing for %s; a request times out after %s", silence, timeout)
		}
		w.mutex.Lock()
		w.noteSuccess(now)
		if !w.anySuccess && r.outwaited(silence, now) && !r.stopped() {
			w.Status, w.Words = 0, ""
			r.giveUp(hopelessf("the target did not answer: no request succeeded, and nothing came for %s. "+
				"If it is only slow, give it a longer duration or timeout", silence))
		}
		w.mutex.Unlock()
	}
}

// outwaited reports whether a silence has lasted a grace beyond a request's timeout, or beyond the window's end.
func (r *run) outwaited(silence time.Duration, now int64) bool {
	timeout := time.Duration(r.timeout)
	grace := max(leastGrace, timeout/20)
	if r.phase.Phase == record.PhaseWarmup {
		grace *= 4 // a first request may wait for a model to load, or for kernels to compile
	}
	overdue := time.Duration(now - r.end)
	return silence >= timeout+grace || (r.timed() && min(silence, overdue) >= grace && overdue/10 >= r.phase.Duration)
}
