package load

import (
	"sync"

	"assay/internal/plan"
	"assay/stages/internal/protocol"
)

// batched releases a request for each client at one moment, and again when all of them have ended.
type batched struct{ fixedClients }

func newBatched(load plan.Load, _ int) (model, error) {
	b := batched{fixedClients(load.Clients)}
	return b, b.check()
}

func (b batched) drive(r *run) {
	next := make([]*protocol.Continuation, len(r.slots))
	r.begin()
	for left := r.count; left > 0 && len(next) > 0 && !r.stopped() && r.clock.Now() < r.end; left -= int64(len(next)) {
		r.holdOff(r.ctx, max(r.NotBefore(), r.start))
		r.rows.awaitRoom()
		b.release(r, members(next, left), next)
	}
}

// members picks at most that many slots, those in a conversation first.
func members(next []*protocol.Continuation, most int64) (slots []int) {
	for _, conversing := range []bool{true, false} {
		for i := range next {
			if (next[i] != nil) == conversing && int64(len(slots)) < most {
				slots = append(slots, i)
			}
		}
	}
	return slots
}

// release sends one batch, once each of its requests is ready.
func (batched) release(r *run, slots []int, next []*protocol.Continuation) {
	var (
		ready, ended sync.WaitGroup
		released     = make(chan struct{})
		due          int64
	)
	ready.Add(len(slots))
	for _, i := range slots {
		t := r.nextTurn(next[i])
		ended.Go(func() {
			r.prepare(&r.slots[i], t)
			ready.Done()
			<-released
			if due < r.end && !r.stopped() {
				next[i] = r.send(&r.slots[i], arrival{Turn: t, due: due}, r.clock.Now())
			}
		})
	}
	ready.Wait()
	due = r.clock.Now()
	close(released)
	ended.Wait()
}
