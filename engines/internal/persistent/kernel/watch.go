package kernel

import (
	"errors"
	"fmt"
	"math/bits"
	"runtime"
	"time"
)

const (
	watchInterval = 100 * time.Millisecond
	// patience is how long a block may go without progress. The longest wave, a million steps on a
	// full multiprocessor at its lowest clock, should take a few seconds.
	patience = 20 * time.Second
	// scansPerYield keeps the collector from waking the scheduler after every empty scan.
	scansPerYield = 64
)

var (
	errFaulted = errors.New("the kernel failed")
	errHung    = errors.New("the kernel hangs")
)

// collect passes answers to those who wait for them. A GPU cannot wake a thread without ending
// its kernel, so one goroutine spins on behalf of all, and only while a job is out.
func (k *Kernel) collect() {
	for scans := 1; k.life.Err() == nil; scans++ {
		switch delivered, waiting := k.scan(); {
		case !waiting:
			select {
			case <-k.posted:
			case <-k.life.Done():
			}
		case delivered || scans%scansPerYield == 0:
			runtime.Gosched() // those just woken are queued behind this goroutine
		}
	}
}

func (k *Kernel) scan() (delivered, waiting bool) {
	for block := range k.pending {
		for rest := k.pending[block].Load(); rest != 0; rest &= rest - 1 {
			bit := bits.TrailingZeros64(rest)
			slot := block*k.grid.SlotsPerBlock + bit
			result, ok := k.mailbox.answer(slot)
			if !ok {
				waiting = true
				continue
			}
			k.pending[block].And(^(1 << bit))
			k.answers[slot] <- result // it has room: a slot holds one job at a time
			delivered = true
		}
	}
	return delivered, waiting
}

// watchStream asks the driver whether the kernel still runs. Its first question also flushes
// the launch on drivers that batch launches.
func (k *Kernel) watchStream() {
	for k.life.Err() == nil {
		switch running, err := k.gpu.Running(); {
		case err != nil:
			k.end(fmt.Errorf("%w: %w", errFaulted, err))
		case !running:
			k.end(fmt.Errorf("%w: it ended without being told to", errFaulted))
		}
		select {
		case <-time.After(watchInterval):
		case <-k.life.Done():
		}
	}
}

// watchBlocks ends the kernel's life when a block that owes something stands still. It calls no
// driver, which may be stuck too, and counts ticks, so a pause of this process is not taken for a hang.
func (k *Kernel) watchBlocks(ticker *time.Ticker) {
	defer ticker.Stop()
	seen := make([]struct{ waves, stillFor uint32 }, k.grid.Blocks)
	for {
		select {
		case <-ticker.C:
		case <-k.life.Done():
			return
		}
		for block := range seen {
			s, p := &seen[block], &k.mailbox.pulses[block]
			started, waves := p.smPlusOne.Load() != 0, p.waves.Load()
			if started && (waves != s.waves || k.pending[block].Load() == 0) {
				s.waves, s.stillFor = waves, 0
				continue
			}
			s.stillFor++
			if s.stillFor < uint32(patience/watchInterval) {
				continue
			}
			if started {
				k.end(fmt.Errorf("%w: block %d has had work and made no progress for %s", errHung, block, patience))
			} else {
				k.end(fmt.Errorf(
					"%w: block %d of %d has not started after %s; the card may be shared, so lower blocks or threads",
					errHung, block, k.grid.Blocks, patience))
			}
			return
		}
	}
}
