package gpu

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
)

const (
	// busyPct is the utilisation from which a card is at work.
	busyPct = 5
	// The bits of the clock events for an idle card, and for clocks that a user has set.
	clocksIdle, clocksSet = 0x1, 0x2
	// A card at work with no reason to slow down reaches this share of its highest clock. Drivers need not say that
	// a clock is locked, and cannot be asked.
	leastFreeClock, leastSetClock = 0.75, 0.95
	watchPeriod                   = 10 * time.Millisecond
)

// TryHold is Hold for one card and no clock lock, but does not wait: it fails if a run has the card.
func TryHold(card *Card) (release func(), err error) {
	c, err := createClaim(card)
	if err != nil {
		return nil, err
	}
	if taken, err := c.take(); !taken {
		defer c.close()
		return nil, cmp.Or(err, fmt.Errorf("it is reserved by %s", cmp.Or(c.read().Holder, "a run")))
	}
	if _, err := c.repair(); err != nil {
		c.close()
		return nil, err
	}
	_ = c.write(note{Holder: describeSelf()}) // only a courtesy to those who wait
	return c.close, nil
}

// Busy says what else is at work on the card, if the driver shows anything.
// A card with a display always has processes, so only its utilisation counts.
func (c *Card) Busy(ctx context.Context, hasDisplay bool) error {
	processes, _ := c.Processes(ctx)
	processes = slices.DeleteFunc(processes, func(pid int) bool { return pid == os.Getpid() })
	used, _ := ask(ctx, c, func() (float64, error) { return c.measure(utilisation) })
	switch {
	case len(processes) > 0 && !hasDisplay:
		return fmt.Errorf("it is busy: process %d is on it", processes[0])
	case used >= busyPct:
		return fmt.Errorf("it is busy: its utilisation is %g%%", used)
	}
	return nil
}

// WatchClock follows the SM clock while the caller works the card. Stop says if the clock was held down throughout.
func (c *Card) WatchClock(ctx context.Context) (stop func() error) {
	var highest float64
	var events uint64
	sample := func() {
		mhz, _ := ask(ctx, c, func() (float64, error) { return c.measure(smClock) })
		mask, _ := ask(ctx, c, func() (Reading, error) { return c.readClockEvents(), nil })
		highest, events = max(highest, mhz), events|uint64(mask.Value)
	}
	done := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			select {
			case <-done:
				sample()
				return
			case <-time.After(watchPeriod):
				sample()
			}
		}
	})
	return func() error {
		close(done)
		watching.Wait()
		least, most := leastFreeClock, float64(c.description.MaxSMMHz)
		if events&clocksSet != 0 {
			least = leastSetClock
		}
		if slowedItself := events&^(clocksIdle|clocksSet) != 0; slowedItself || highest == 0 || highest >= least*most {
			return nil
		}
		return fmt.Errorf("its clock seems locked: at work it reached only %g of %g MHz", highest, most)
	}
}
