package persistent

import (
	"context"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"
	"golang.org/x/sync/semaphore"

	"assay/engines/internal/persistent/kernel"
)

// slotPool hands out slots, numbered block by block. Requests that find none wait in order of arrival.
type slotPool struct {
	perBlock int
	free     *semaphore.Weighted
	queued   atomic.Int64

	mu    sync.Mutex
	taken []uint64 // for each block, a bit for each slot
}

func newSlotPool(g kernel.Grid) *slotPool {
	return &slotPool{
		perBlock: g.SlotsPerBlock, free: semaphore.NewWeighted(int64(g.Slots())), taken: make([]uint64, g.Blocks),
	}
}

// acquire takes a slot of the least busy block, so that no two requests share a block while another is idle.
func (p *slotPool) acquire(ctx context.Context) (int, error) {
	if !p.free.TryAcquire(1) {
		p.queued.Add(1)
		err := p.free.Acquire(ctx, 1)
		p.queued.Add(-1)
		if err != nil {
			return 0, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	best, fewest := 0, p.perBlock
	for block := 0; block < len(p.taken) && fewest > 0; block++ {
		if n := bits.OnesCount64(p.taken[block]); n < fewest {
			best, fewest = block, n
		}
	}
	index := bits.TrailingZeros64(^p.taken[best])
	p.taken[best] |= 1 << index
	return best*p.perBlock + index, nil
}

func (p *slotPool) release(slot int) {
	p.mu.Lock()
	p.taken[slot/p.perBlock] &^= 1 << (slot % p.perBlock)
	p.mu.Unlock()
	p.free.Release(1)
}

// live counts the slots that hold a request.
func (p *slotPool) live() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return lo.SumBy(p.taken, bits.OnesCount64)
}
