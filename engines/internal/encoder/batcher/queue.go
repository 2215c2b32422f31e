package batcher

import (
	"slices"
	"time"
)

// Policy says when requests leave the queue.
type Policy struct {
	// MaxBatch is the most rows in a batch, and MaxQueue the most requests that may wait.
	MaxBatch, MaxQueue int
	// MaxDelay is how long the oldest request waits for its batch to fill.
	MaxDelay time.Duration
}

// queue follows the rules of Triton's dynamic batcher. It has no clock and no lock.
type queue struct {
	Policy
	waiting []*request
}

func (q *queue) add(r *request) bool {
	if len(q.waiting) >= q.MaxQueue {
		return false
	}
	q.waiting = append(q.waiting, r)
	return true
}

// remove reports whether r was still waiting.
func (q *queue) remove(r *request) bool {
	at := slices.Index(q.waiting, r)
	if at >= 0 {
		q.waiting = slices.Delete(q.waiting, at, at+1)
	}
	return at >= 0
}

// take is called for a free instance, so a batch grows for as long as all are busy. It gives the
// batch that leaves now, or else when one will if nothing more arrives: never, if the queue is empty.
func (q *queue) take(now time.Time) (batch []*request, due time.Time) {
	if len(q.waiting) == 0 {
		return nil, time.Time{}
	}
	oldest := q.waiting[0]
	count, rows := 0, 0
	for _, r := range q.waiting {
		if rows+len(r.Rows) > q.MaxBatch || r.Width != oldest.Width {
			break
		}
		count, rows = count+1, rows+len(r.Rows)
	}
	canGrow := count == len(q.waiting) && rows < q.MaxBatch
	due = oldest.queued.Add(q.MaxDelay)
	if canGrow && now.Before(due) {
		return nil, due
	}
	batch = slices.Clone(q.waiting[:count])
	clear(q.waiting[:count])
	q.waiting = q.waiting[count:]
	return batch, time.Time{}
}
