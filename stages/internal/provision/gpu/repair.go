package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
)

// Repair releases the clock locks that dead runs recorded, and says in a sentence each what it did.
// It leaves alone a card that a live run holds, and a lock that no run recorded.
func (d *Driver) Repair() (done []string, err error) {
	for _, card := range d.cards {
		what, cardErr := repairCard(card)
		if what != "" {
			done = append(done, what)
		}
		err = errors.Join(err, cardErr)
	}
	return done, err
}

func repairCard(card *Card) (string, error) {
	c, err := openClaim(card)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("cannot check %s for a clock lock: %w", card.UUID(), err)
	}
	defer c.close()
	if c.read().LockedMHz == 0 {
		return "", nil // without taking the card, which would make a run wait
	}
	if taken, err := c.take(); !taken {
		return "", err
	}
	return c.repair()
}

// repair undoes what the last holder of a claim that has just been taken left behind.
func (c *claim) repair() (string, error) {
	n := c.read()
	if n.LockedMHz == 0 {
		return "", nil
	}
	lock := fmt.Sprintf("the %d MHz clock lock on %s, left by %s", n.LockedMHz, c.card.UUID(),
		cmp.Or(n.Holder, "a run that died"))
	// A restart has released it, and any lock that the card has now is someone else's.
	if boot := bootID(); n.Boot != boot && n.Boot != "" && boot != "" {
		return "cleared the record of " + lock + ": a restart has released it", c.noteLock(0)
	}
	if err := c.unlockClock(); err != nil {
		return "", err
	}
	return "released " + lock, nil
}
