package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision/gpu"
)

// Cards maps a plan's provisions to this machine's GPUs.
type Cards struct {
	plan      *plan.Plan
	part      Part
	driver    *gpu.Driver // nil if there is none
	whyNone   string
	byDefault []*gpu.Card   // for a server that names none
	of        [][]*gpu.Card // by provision
	all       []*gpu.Card
	holding   *gpu.Holding
	ceded     []string // the UUIDs of those that another host on this computer holds
}

// OpenCards chooses the cards. A machine without any is an error only for a plan that names a card or locks a clock.
func OpenCards(p *plan.Plan, part Part) (*Cards, error) {
	c := &Cards{plan: p, part: part, of: make([][]*gpu.Card, len(p.Provisions))}
	driver, noDriver := gpu.Open()
	c.driver = driver
	choose := func(devices []string) ([]*gpu.Card, error) {
		if noDriver != nil {
			return nil, noDriver
		}
		return driver.Select(devices)
	}
	var noDefault error
	c.byDefault, noDefault = choose(nil)
	if noDefault != nil {
		c.whyNone = noDefault.Error()
	}
	for i, provision := range p.Provisions {
		if settings := provision.GPU; settings != nil && part.Ever(i) {
			var err error
			c.of[i], err = choose(settings.Devices)
			if err != nil && (len(settings.Devices) > 0 || settings.LockSMMHz > 0) {
				c.Close()
				return nil, fmt.Errorf("provision %q needs a GPU: %w", provision.Name, err)
			}
		}
	}
	for i, provision := range p.Provisions {
		if !provision.Serves() || !part.Ever(i) {
			continue
		}
		named := false
		for _, needed := range provision.Needs {
			if !p.Provisions[needed].Serves() && part.Ever(needed) {
				c.of[i], named = union(c.of[i], c.of[needed]), true
			}
		}
		if server := ServerOf(&provision); !named && provision.RunsWherePlaced() && server.computes() {
			c.of[i] = server.defaultCards(c)
		}
	}
	for i := range p.Cells {
		cell := &p.Cells[i]
		alone := len(part.Placements[i].All(cell)) == 1
		if c.HasTarget(cell) && len(c.watched(cell)) == 0 && (alone || ServerOf(p.Target(cell)).computes()) {
			for _, index := range workers(p, cell) {
				if provision := &p.Provisions[index]; IsLocal(provision) {
					c.of[index] = ServerOf(provision).defaultCards(c)
				}
			}
		}
		c.all = union(c.all, c.watched(cell))
	}
	if err := c.checkEnvs(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// workers gives the endpoints behind a target that only passes requests on, or else the target.
func workers(p *plan.Plan, cell *plan.Cell) []int {
	endpoints := slices.DeleteFunc(slices.Clone(cell.Provisions), func(i int) bool {
		return !p.Provisions[i].AlreadyUp()
	})
	if !ServerOf(p.Target(cell)).computes() && len(endpoints) > 0 {
		return endpoints
	}
	return cell.Provisions[len(cell.Provisions)-1:]
}

// serves reports whether a cell's target runs on this machine or, in a cell of several machines, any of its servers.
func (c *Cards) serves(cell *plan.Cell) bool {
	return c.HasTarget(cell) ||
		len(c.part.Placements[cell.ID].All(cell)) > 1 && slices.ContainsFunc(cell.Provisions, func(index int) bool {
			return c.part.Has(cell.ID, index) && c.plan.Provisions[index].RunsWherePlaced()
		})
}

// HasTarget reports whether a cell's target runs on this machine.
func (c *Cards) HasTarget(cell *plan.Cell) bool {
	return slices.Contains(c.part.Placements[cell.ID].Target, c.part.Machine) && IsLocal(c.plan.Target(cell))
}

func union(cards, more []*gpu.Card) []*gpu.Card {
	for _, card := range more {
		if !slices.ContainsFunc(cards, func(other *gpu.Card) bool { return other.UUID() == card.UUID() }) {
			cards = append(slices.Clip(cards), card)
		}
	}
	return cards
}

// Elsewhere is why nothing of a server's own machine is watched.
const Elsewhere = "the server is on another machine"

func (c *Cards) watched(cell *plan.Cell) (cards []*gpu.Card) {
	for _, index := range cell.Provisions {
		if c.part.Has(cell.ID, index) {
			cards = union(cards, c.of[index])
		}
	}
	return cards
}

// Watched gives the cards that are sampled for a cell, or why there are none.
func (c *Cards) Watched(cell *plan.Cell) (cards []*gpu.Card, whyNone string) {
	cards = c.watched(cell)
	switch {
	case len(cards) > 0:
		return cards, ""
	case !c.serves(cell):
		return nil, Elsewhere
	case c.whyNone == "" && c.plan.Target(cell).AlreadyUp():
		return nil, "no card was seen to serve the endpoint; " + nameTheCards
	}
	return nil, cmp.Or(c.whyNone, "no server of the cell uses a card")
}

// Describe adds the driver and the plan's cards to a machine.
func (c *Cards) Describe(machine *record.Machine) {
	if c.driver != nil {
		machine.Driver = c.driver.Version()
	}
	for _, card := range c.all {
		machine.GPUs = append(machine.GPUs, card.Describe())
	}
	if len(c.all) == 0 {
		first := slices.IndexFunc(c.plan.Cells, func(cell plan.Cell) bool { return c.serves(&cell) })
		_, machine.NoGPU = c.Watched(&c.plan.Cells[max(first, 0)])
	}
}

// holdWait is how long a run waits for another to finish with a card.
const holdWait = time.Hour

// Hold mends what dead runs left, then reserves the plan's cards until Close, less those with the UUIDs in ceded:
// two hosts may be one computer. It tells the user through say.
func (c *Cards) Hold(ctx context.Context, guard, ceded []string, say func(format string, args ...any)) (err error) {
	if c.driver == nil {
		return nil
	}
	repaired, err := c.driver.Repair()
	for _, done := range repaired {
		say("%s", done)
	}
	if err != nil {
		// Hold refuses if the card is one that this run needs.
		say("warning: %v", err)
	}
	c.ceded = ceded
	cards := c.own(c.all)
	if len(cards) == 0 {
		return nil
	}
	limited, cancel := context.WithTimeoutCause(ctx, holdWait, errors.New("another run has held the GPU for an hour"))
	defer cancel()
	c.holding, err = gpu.Hold(limited, guard, cards, func(holder string) {
		say("waiting up to an hour for another run to finish with the GPU (%s)", holder)
	})
	if err != nil && limited.Err() != nil {
		return context.Cause(limited)
	}
	return err
}

func (c *Cards) own(cards []*gpu.Card) []*gpu.Card {
	return slices.DeleteFunc(slices.Clone(cards), func(card *gpu.Card) bool {
		return slices.Contains(c.ceded, card.UUID())
	})
}

// lock sets the clocks of those of the cards that this machine holds or, with 0, frees them.
func (c *Cards) lock(cards []*gpu.Card, mhz int) error {
	cards = c.own(cards)
	switch {
	case len(cards) == 0:
		return nil
	case mhz == 0:
		return c.holding.UnlockClocks(cards)
	}
	return c.holding.LockClocks(cards, mhz)
}

// Close releases every clock lock and card.
func (c *Cards) Close() error {
	defer c.driver.Close()
	return c.holding.Release()
}

// Locked gives, by provision, the UUIDs of the cards whose clocks the plan locks here.
func (c *Cards) Locked() map[int][]string {
	ids := map[int][]string{}
	for i, provision := range c.plan.Provisions {
		if provision.LockMHz() > 0 {
			ids[i] = UUIDs(c.of[i])
		}
	}
	return ids
}

// UUIDs names cards.
func UUIDs(cards []*gpu.Card) []string {
	var ids []string
	for _, card := range cards {
		ids = append(ids, card.UUID())
	}
	return ids
}
