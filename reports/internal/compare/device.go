package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/engine"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/alias"
	"assay/reports/internal/format"
)

// device is what a cell's server computed on. It is zero if nothing tells.
type device struct {
	model string // of its cards, or of its CPU
	cards int    // 0 if unstated
	onCPU bool
	// stated is set if a person wrote the model, who may have shortened it.
	stated bool
}

func (d device) known() bool { return d.onCPU || d.model != "" || d.cards > 0 }

func (d device) String() string {
	switch {
	case d.onCPU && d.model != "":
		return "CPU (" + d.model + ")"
	case d.onCPU:
		return "CPU"
	case d.cards > 1:
		return fmt.Sprintf("%d × %s", d.cards, cmp.Or(d.model, "GPU"))
	case d.cards == 1:
		return cmp.Or(d.model, "a GPU")
	}
	return d.model
}

func statedDevice(model string, cards int) device {
	if strings.EqualFold(model, "cpu") {
		return device{onCPU: true, stated: true}
	}
	if alias.IsCPU(model) {
		return device{model: model, onCPU: true, stated: true}
	}
	return device{model: model, cards: cards, stated: true}
}

func (c *cell) device() device {
	facts := c.facts()
	cards, _ := strconv.Atoi(facts["gpus"]) // 0 if unstated
	stated := statedDevice(facts["device"], cards)
	machines := c.machines()
	if len(machines) == 0 || c.remote() {
		return stated
	}
	used := c.cards(machines)
	cpu := device{model: models(machines, func(m record.Machine) string { return m.CPU }), onCPU: true}
	seen := device{model: models(used, func(card record.Card) string { return card.Name }), cards: len(used)}
	// A loopback address may be a tunnel to other hardware than this machine's.
	mayTunnel := c.TargetSpec.AlreadyUp()
	switch {
	case mayTunnel && stated.onCPU && !sameDevice(stated, cpu):
		return stated
	// A card that is merely watched does not make a GPU run.
	case c.Result.Backend == engine.BackendCPU, stated.onCPU, len(used) == 0 &&
		(!stated.known() || sameDevice(stated, cpu)):
		return cpu
	case len(used) == 0, mayTunnel && c.cardsIdle() && stated.known() && !sameDevice(stated, seen):
		return stated
	}
	return seen
}

func models[T any](items []T, model func(T) string) string {
	return strings.Join(slices.Sorted(slices.Values(format.Distinct(format.Map(items, model)))), " and ")
}

// machines gives those on which the cell's servers ran.
func (c *cell) machines() []record.Machine {
	var names []string
	for _, attempt := range c.Attempts {
		for _, host := range attempt.Hosts {
			if host.Target || len(host.Provisions) > 0 {
				names = plan.Merge(names, host.Name)
			}
		}
	}
	if names == nil {
		names = []string{record.LocalHost}
	}
	return slices.DeleteFunc(slices.Clone(c.lock.Machines), func(m record.Machine) bool {
		return !slices.Contains(m.Roles, record.RoleServer) || !slices.Contains(names, cmp.Or(m.Name, record.LocalHost))
	})
}

// idleCardPct is the utilisation below which a card did not do the work.
const idleCardPct = 5

func (c *cell) cardsIdle() bool {
	use := c.Result.Builtin(metric.GPUUtil).Median
	return use != nil && *use < idleCardPct
}

func (c *cell) remote() bool {
	return c.TargetSpec.Unplaced() && slices.ContainsFunc(c.TargetSpec.Access().URLs, alias.IsRemote)
}

func (c *cell) cards(machines []record.Machine) (cards []record.Card) {
	var uuids []string
	for _, attempt := range c.Attempts {
		for _, server := range attempt.Servers {
			uuids = plan.Merge(uuids, server.GPUs...)
		}
	}
	for _, machine := range machines {
		cards = append(cards, machine.GPUs...)
	}
	return slices.DeleteFunc(cards, func(card record.Card) bool {
		return len(uuids) > 0 && !slices.Contains(uuids, card.UUID)
	})
}

// The changes that come with another machine.
const (
	whatDevice  = "device"
	whatBackend = "back end"
	whatClock   = "configured SM clock"
)

func isOfMachine(c Change) bool {
	return c.What == whatDevice || c.What == whatBackend || c.What == whatClock
}

// bars gives those of the changes that rule a ratio out. Another clock on the same card is another method.
func (j *judge) bars(found changes) changes {
	if !j.AcrossDevices || !slices.ContainsFunc(found, func(c Change) bool { return c.What == whatDevice }) {
		return found
	}
	return slices.DeleteFunc(slices.Clone(found), isOfMachine)
}

// hardwareChanges gives those that bar a verdict, and notes when a side does not tell.
func (j *judge) hardwareChanges(before, after device) (found changes) {
	switch unknown := !before.known() || !after.known(); {
	case unknown && j.AcrossDevices:
		found.add(Change{whatDevice, cmp.Or(before.String(), "unknown"), cmp.Or(after.String(), "unknown")})
	case unknown:
		j.Notes = plan.Merge(j.Notes,
			"A server’s hardware is neither recorded nor stated, so it could not be compared.")
	case !sameDevice(before, after):
		found.note(whatDevice, before.String(), after.String())
	}
	return found
}

func sameDevice(a, b device) bool {
	if a.onCPU != b.onCPU {
		// A processor of a little-known family is stated just as a card is.
		other := a
		if a.onCPU {
			other = b
		}
		return other.stated && other.cards == 0 && a.model != "" && b.model != "" && alias.SameCPU(a.model, b.model)
	}
	return (a.cards == 0 || b.cards == 0 || a.cards == b.cards) && sameModel(a, b)
}

func sameModel(a, b device) bool {
	switch {
	case a.model == "" || b.model == "":
		return true
	case !a.stated && !b.stated:
		return a.model == b.model
	case a.onCPU:
		return alias.SameCPU(a.model, b.model)
	}
	return alias.SameDevice(a.model, b.model)
}
