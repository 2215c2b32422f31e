package load

import (
	"math"
	"sync"
	"time"

	"assay/stages/internal/protocol"
)

// pool hands arrivals to free slots. One goroutine dispatches; each slot in use has its own.
type pool struct {
	run      *run
	inFlight chan struct{} // holds a token for each busy slot
	patience *time.Timer
	// fullUntil is when the dispatcher last stopped waiting for a slot.
	fullUntil int64

	inboxes []chan arrival // by slot; nil until its first request
	workers sync.WaitGroup

	mutex sync.Mutex
	// free holds a stack of slots for each replica. Taking the last one used keeps few connections busy.
	free [][]int
	// waiting holds conversations whose next turn is ready, oldest first. They go before any new
	// input, so there are never more of them than slots.
	waiting []*protocol.Continuation
}

func newPool(r *run, replicas int) *pool {
	p := &pool{
		run: r, inFlight: make(chan struct{}, len(r.slots)), patience: time.NewTimer(0), fullUntil: math.MinInt64,
		inboxes: make([]chan arrival, len(r.slots)), free: make([][]int, min(replicas, r.config.Cell.Load.MaxInFlight)),
	}
	for i := len(r.slots) - 1; i >= 0; i-- {
		p.release(i, nil)
	}
	return p
}

// wasFull reports whether a request due then found every slot busy, or others waiting for one.
func (p *pool) wasFull(due int64) bool { return due < p.fullUntil }

// dispatch gives a request to a slot, waiting for one no longer than the timeout allows.
func (p *pool) dispatch(due int64) {
	a := arrival{due: due, queued: p.wasFull(due)}
	select {
	case p.inFlight <- struct{}{}:
	default:
		a.queued = true
		if !p.awaitSlot(a.due + p.run.timeout) {
			a.Turn = p.nextTurn()
			p.run.forgo(a)
			return
		}
	}
	a.Turn = p.nextTurn()
	i := p.take(a.N)
	if p.inboxes[i] == nil {
		p.inboxes[i] = make(chan arrival, 1)
		p.workers.Go(func() { p.work(i) })
	}
	p.inboxes[i] <- a
}

func (p *pool) nextTurn() protocol.Turn {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.waiting) == 0 {
		return p.run.nextTurn(nil)
	}
	oldest := p.waiting[0]
	p.waiting[0], p.waiting = nil, p.waiting[1:]
	return p.run.nextTurn(oldest)
}

func (p *pool) awaitSlot(deadline int64) (found bool) {
	if left := deadline - p.run.clock.Now(); left > 0 {
		p.patience.Reset(time.Duration(left))
		select {
		case p.inFlight <- struct{}{}:
			found = true
		case <-p.patience.C:
		case <-p.run.ctx.Done():
		}
	}
	p.fullUntil = p.run.clock.Now()
	return found
}

func (p *pool) work(i int) {
	r := p.run
	for a := range p.inboxes[i] {
		var next *protocol.Continuation
		r.prepare(&r.slots[i], a.Turn)
		if now := r.clock.Now(); now < a.due+r.timeout && !r.stopped() {
			next = r.send(&r.slots[i], a, now)
		} else {
			r.forgo(a)
		}
		p.release(i, next)
		<-p.inFlight
	}
}

// take picks a free slot. Inputs go to the replicas in turn, and a conversation stays with the
// replica that has its history cached, if that has a slot. The caller holds a token.
func (p *pool) take(input int64) int {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for ; ; input++ {
		stack := &p.free[input%int64(len(p.free))]
		if last := len(*stack) - 1; last >= 0 {
			i := (*stack)[last]
			*stack = (*stack)[:last]
			return i
		}
	}
}

func (p *pool) release(i int, next *protocol.Continuation) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	stack := &p.free[p.run.slots[i].replica]
	*stack = append(*stack, i)
	if next != nil {
		p.waiting = append(p.waiting, next)
	}
}

// drain waits for the requests in flight.
func (p *pool) drain() {
	p.patience.Stop()
	for _, inbox := range p.inboxes {
		if inbox != nil {
			close(inbox)
		}
	}
	p.workers.Wait()
	if r := p.run; r.capped && p.fullUntil != math.MinInt64 {
		r.watch.FileCap = len(r.slots)
	}
}
