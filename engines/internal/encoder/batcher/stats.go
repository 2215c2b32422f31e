package batcher

import (
	"slices"
	"time"

	"github.com/samber/lo"
)

// Tally counts events and adds up their times.
type Tally struct {
	Count uint64
	Time  time.Duration
}

func (t *Tally) add(d time.Duration) {
	t.Count++
	t.Time += d
}

// Compute is the time to gather a batch, to run it, and to hand out its results.
type Compute struct {
	Input  Tally
	Infer  Tally
	Output Tally
}

func (c *Compute) add(input, infer, output time.Duration) {
	c.Input.add(input)
	c.Infer.add(infer)
	c.Output.add(output)
}

// Stats is all that has happened since the start, at one instant.
type Stats struct {
	// Each request ends in one of these.
	Succeeded, Rejected, Cancelled, Failed Tally

	// These count once for each request that succeeded, so a run that 16 requests share counts 16 times.
	Queue   Tally
	Compute Compute
	Rows    uint64

	// Batches counts once for each run, at its number of rows.
	Batches []Compute
	Last    time.Time
	Waiting int
}

// Runs is how many batches have run.
func (s Stats) Runs() uint64 {
	return lo.SumBy(s.Batches, func(batch Compute) uint64 { return batch.Infer.Count })
}

// Stats gives a copy of the statistics.
func (b *Batcher) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	stats := b.stats
	stats.Batches, stats.Waiting = slices.Clone(stats.Batches), len(b.queue.waiting)
	return stats
}
