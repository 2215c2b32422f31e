// Package batcher gathers requests into batches as Triton's dynamic batcher does, runs them,
// and keeps Triton's statistics.
package batcher

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"assay/engines/internal/encoder/model"
)

// The errors of a server that might answer another time.
var (
	ErrFull   = errors.New("the queue is full")
	ErrClosed = errors.New("the engine is stopping")
)

// Input is a request's rows: at least one, and at most Policy.MaxBatch.
type Input struct {
	Rows []model.Row
	// Width is the rows' length with their padding. Only requests of one width share a batch.
	Width int
}

type request struct {
	Input
	queued time.Time
	done   chan struct{}
	logits []float32
	err    error
}

// Batcher is safe for concurrent use.
type Batcher struct {
	backend   model.Backend
	labels    int
	clock     clock
	instances sync.WaitGroup
	broken    chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	queue   queue
	stats   Stats
	stopped error // why no more requests are taken
}

// Start runs batches on the back end's instances until Close.
func Start(backend model.Backend, labels, instances int, policy Policy) *Batcher {
	return start(backend, labels, instances, policy, newClock)
}

func start(backend model.Backend, labels, instances int, policy Policy, newClock func(ring func()) clock) *Batcher {
	b := &Batcher{backend: backend, labels: labels, broken: make(chan struct{}), queue: queue{Policy: policy}}
	b.stats.Batches = make([]Compute, policy.MaxBatch+1)
	b.changed.L = &b.mu
	b.clock = newClock(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.changed.Signal()
	})
	for instance := range instances {
		b.instances.Go(func() {
			for batch := b.next(); batch != nil; batch = b.next() {
				b.run(instance, batch)
			}
		})
	}
	return b
}

// Infer gives the logits of each row. A request whose context ends while it waits is not computed.
func (b *Batcher) Infer(ctx context.Context, input Input) ([]float32, error) {
	r := &request{Input: input, done: make(chan struct{})}
	b.mu.Lock()
	r.queued = b.clock.now()
	switch {
	case b.stopped != nil:
		b.fail(r, &b.stats.Rejected, b.stopped)
	case !b.queue.add(r):
		b.fail(r, &b.stats.Rejected, ErrFull)
	default:
		b.changed.Signal()
	}
	b.mu.Unlock()

	select {
	case <-r.done:
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.queue.remove(r) {
			b.fail(r, &b.stats.Cancelled, ctx.Err())
		}
		return nil, ctx.Err()
	}
	return r.logits, r.err
}

// next waits for a batch, and gives none once the batcher has stopped.
func (b *Batcher) next() []*request {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.stopped == nil {
		batch, due := b.queue.take(b.clock.now())
		if batch != nil {
			if len(b.queue.waiting) > 0 {
				b.changed.Signal() // another instance may be free
			}
			return batch
		}
		if !due.IsZero() {
			b.clock.ringAt(due)
		}
		b.changed.Wait()
	}
	return nil
}

func (b *Batcher) run(instance int, batch []*request) {
	left := b.clock.now()
	var rows []model.Row
	for _, r := range batch {
		rows = append(rows, r.Rows...)
	}
	logits := make([]float32, len(rows)*b.labels)
	began := b.clock.now()
	err := b.backend.Run(instance, rows, logits)
	ended := b.clock.now()
	for _, r := range batch {
		count := len(r.Rows) * b.labels
		r.logits, logits = logits[:count:count], logits[count:]
	}

	// A client that has its reply finds it in the statistics.
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		err = fmt.Errorf("the back end failed: %w", err)
		for _, r := range batch {
			b.fail(r, &b.stats.Failed, err)
		}
		if b.stop(err) {
			close(b.broken)
		}
		return
	}
	now := b.clock.now()
	input, infer, output := began.Sub(left), ended.Sub(began), now.Sub(ended)
	b.stats.Last = now
	b.stats.Batches[len(rows)].add(input, infer, output)
	for _, r := range batch {
		if slices.ContainsFunc(r.logits, notFinite) {
			b.fail(r, &b.stats.Failed, errors.New("the model gave logits that are not finite"))
			continue
		}
		b.stats.Rows += uint64(len(r.Rows))
		b.stats.Succeeded.add(now.Sub(r.queued))
		b.stats.Queue.add(left.Sub(r.queued))
		b.stats.Compute.add(input, infer, output)
		close(r.done)
	}
}

func notFinite(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }

func (b *Batcher) fail(r *request, tally *Tally, err error) {
	tally.add(b.clock.now().Sub(r.queued))
	r.logits, r.err = nil, err
	close(r.done)
}

// stop turns away those who wait, and reports whether the batcher was running.
func (b *Batcher) stop(why error) bool {
	if b.stopped != nil {
		return false
	}
	b.stopped = why
	for _, r := range b.queue.waiting {
		b.fail(r, &b.stats.Rejected, why)
	}
	b.queue.waiting = nil
	b.changed.Broadcast()
	return true
}

// Broken is closed when the back end has failed. Close then says why.
func (b *Batcher) Broken() <-chan struct{} { return b.broken }

// Close waits for the batches under way. It leaves the back end open.
func (b *Batcher) Close() error {
	b.mu.Lock()
	b.stop(ErrClosed)
	why := b.stopped
	b.mu.Unlock()
	b.instances.Wait()
	b.clock.close()
	if errors.Is(why, ErrClosed) {
		return nil
	}
	return why
}
