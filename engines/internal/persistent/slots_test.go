package persistent

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"assay/engines/internal/persistent/kernel"
)

func TestRequestsSpreadOverBlocksAndThenQueueInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newSlotPool(kernel.Grid{Blocks: 3, SlotsPerBlock: 2})
		var taken []int
		for range 6 {
			slot, _ := pool.acquire(t.Context())
			taken = append(taken, slot)
		}
		if !slices.Equal(taken, []int{0, 2, 4, 1, 3, 5}) {
			t.Errorf("slots were taken in the order %v", taken)
		}

		leaving, leave := context.WithCancel(t.Context())
		got := make([]int, 3)
		for i, ctx := range []context.Context{t.Context(), leaving, t.Context()} {
			go func() {
				slot, err := pool.acquire(ctx)
				got[i] = slot
				if err != nil {
					got[i] = -1
				}
			}()
			synctest.Wait()
		}
		if pool.live() != 6 || pool.queued.Load() != 3 {
			t.Errorf("%d live, %d queued", pool.live(), pool.queued.Load())
		}
		leave()
		for _, slot := range []int{3, 4} {
			synctest.Wait()
			pool.release(slot)
		}
		synctest.Wait()
		if !slices.Equal(got, []int{3, -1, 4}) || pool.queued.Load() != 0 {
			t.Errorf("the waiters got %v, and %d are queued", got, pool.queued.Load())
		}
	})
}
