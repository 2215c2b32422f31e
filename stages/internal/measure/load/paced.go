package load

import (
	"math"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/stages/internal/measure/pace"
	"assay/stages/internal/measure/workload"
)

// maxForgone bounds the rows written for waiting requests after a stop, so that a rate far beyond
// the machine cannot hold up an interrupt.
const maxForgone = 1 << 20

// open sends requests when a schedule or a trace says, whatever has become of earlier ones.
//
// Requests wait in the order they were due, so the queue is just the part of the schedule between
// the request in hand and the present. It takes no memory.
type open struct {
	load     plan.Load
	replicas int
}

func newOpen(load plan.Load, replicas int) (model, error) {
	if load.MaxInFlight < 1 {
		return nil, fault.BadInputf("an open load's max_in_flight must be at least 1, not %d", load.MaxInFlight)
	}
	if load.Kind == plan.LoadTrace {
		return open{load, replicas}, nil
	}
	_, err := pace.Arrivals(load, 0)
	return open{load, replicas}, err
}

// slots prepares enough connections for replies that take 10 ms, within reason.
func (o open) slots() (all, ahead int) {
	likely := int(min(math.Ceil(o.load.Rate/100), 64))
	return o.load.MaxInFlight, min(max(likely, 4*o.replicas), o.load.MaxInFlight)
}

func (o open) schedule(phase Phase) (pace.Schedule, error) {
	if o.load.Kind != plan.LoadTrace {
		return pace.Arrivals(o.load, phase.Seed)
	}
	trace := phase.Inputs.(workload.Trace)
	return pace.Replay(trace.Len(), trace.Offset), nil
}

func (o open) drive(r *run) {
	schedule, err := o.schedule(r.phase)
	if err != nil {
		r.stop(err)
		return
	}
	schedule = schedule.Every(r.dealer.Count, r.dealer.Index)
	timer := r.newTimer(r.ctx, r.clock)
	defer timer.Close()
	pool := newPool(r, o.replicas)
	defer pool.drain()

	r.begin()
	sequence, due := int64(0), r.start+schedule()
	advance := func() { sequence, due = sequence+1, r.start+schedule() }
	inPhase := func() bool { return sequence < r.count && due < r.end }

	for ; inPhase() && timer.SleepUntil(due); advance() {
		if why := r.unsendable(o.load.Rate, r.clock.Now()); why != "" {
			r.watch.mutex.Lock()
			r.giveUp(why)
			r.watch.mutex.Unlock()
			return
		}
		r.rows.awaitRoom()
		pool.dispatch(due)
	}
	if r.timed() {
		timer.SleepUntil(r.end)
	}
	// Only a stop leaves requests that are due.
	now := r.clock.Now()
	for left := maxForgone; left > 0 && inPhase() && due <= now; left-- {
		r.rows.awaitRoom()
		r.forgo(arrival{Turn: pool.nextTurn(), due: due, queued: pool.wasFull(due)})
		advance()
	}
}
