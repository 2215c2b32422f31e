package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"assay/internal/plan"
	"assay/stages/internal/provision/gpu"
	"assay/stages/internal/provision/process"
)

const nameTheCards = `name its cards in the devices of a provision "gpu"`

// whereabouts is what can be seen of the cards that a server uses.
type whereabouts struct {
	// listed are those on which the driver lists one of its processes.
	listed []*gpu.Card
	// shown are those that its environment shows it, which it may not have taken yet.
	shown []*gpu.Card
	// busy are those with any process, if the server's cannot be told from others.
	busy []*gpu.Card
}

// locate looks for a server's processes on every card, and reads the environment of the readable among them.
func (c *Cards) locate(pids, readable []int) (w whereabouts) {
	all, _ := c.driver.All()
	for _, card := range all {
		on, _ := card.Processes(context.Background())
		switch {
		case len(on) == 0:
		case gpu.Blind() != nil || len(pids) == 0:
			w.busy = append(w.busy, card)
		case slices.ContainsFunc(on, func(pid int) bool { return slices.Contains(pids, pid) }):
			w.listed = append(w.listed, card)
		}
	}
	for _, pid := range readable {
		env := process.Environment(pid)
		shown, _ := c.driver.Visible(env[gpu.CardsVariable], env[gpu.OrderVariable])
		w.shown = union(w.shown, shown)
	}
	return w
}

// judge says why the watched cards' readings are not the server's, and whether looking again could change that.
func (w whereabouts) judge(server string, watched []*gpu.Card) (settled bool, astray error) {
	isWatched := func(card *gpu.Card) bool { return slices.Contains(watched, card) }
	used := w.listed
	if len(used) == 0 {
		used = w.shown
	}
	for _, card := range used {
		if !isWatched(card) {
			return true, fmt.Errorf("%s is on %s, which the run does not watch; %s", server, card.UUID(), nameTheCards)
		}
	}
	if len(w.listed) > 0 || slices.ContainsFunc(w.busy, isWatched) {
		return true, nil
	}
	if len(w.busy) > 0 {
		return false, errors.New(server + " is not on the watched card, which has no process; " + nameTheCards)
	}
	return false, nil
}

// CardCheck gives a function that says why a cell's cards are not those that its servers use, as when a script sets
// CUDA_VISIBLE_DEVICES, and whether that is settled. It gives nil if the machine has no other card.
func (p *Pool) CardCheck(cell *plan.Cell) func() (settled bool, astray error) {
	c := p.Cards
	watched := c.watched(cell)
	if len(watched) == 0 {
		return nil
	}
	if all, _ := c.driver.All(); len(all) == len(watched) {
		return nil
	}
	checked := c.mayCompute(cell)
	return func() (settled bool, astray error) {
		settled = true
		for _, index := range checked {
			server := p.Here(index)
			if server == nil { // as before a cold start
				settled = false
				continue
			}
			sure, why := server.kind.locate(c, server).judge(server.Name(), watched)
			if sure && why != nil {
				return true, why
			}
			settled, astray = settled && sure, cmp.Or(astray, why)
		}
		return settled, astray
	}
}

// mayCompute gives a cell's servers on this machine that have cards. If the cell names none, the default card may
// have gone to a mere proxy, so its local endpoints count too.
func (c *Cards) mayCompute(cell *plan.Cell) (indices []int) {
	named := slices.ContainsFunc(cell.Provisions, func(i int) bool { return !c.plan.Provisions[i].Serves() })
	for _, i := range cell.Provisions {
		provision := &c.plan.Provisions[i]
		mayBeBehind := !named && provision.AlreadyUp() && IsLocal(provision)
		if c.part.Has(cell.ID, i) && provision.Serves() && (len(c.of[i]) > 0 || mayBeBehind) {
			indices = append(indices, i)
		}
	}
	return indices
}
