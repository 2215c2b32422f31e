package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/engine"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/format"
)

// onGPU reports whether the cell's figures may depend on a card.
// One that stood idle beside a CPU back end does not count.
func (r *run) onGPU(c *cell) bool {
	if c.onCPU() {
		return false
	}
	return strings.Contains(c.backend, engine.BackendCUDA) ||
		slices.ContainsFunc(metric.GPUConditions, func(name string) bool { return c.Result.Builtin(name).N > 0 }) ||
		slices.ContainsFunc(c.Provisions, func(i int) bool {
			return !r.plan.Provisions[i].Serves() && len(r.cards()) > 0
		})
}

// cards lists each once, though several hosts may be one computer.
func (r *run) cards() []record.Card {
	cards := lo.FlatMap(r.Lock.Machines, func(machine record.Machine, _ int) []record.Card { return machine.GPUs })
	return format.Distinct(cards)
}

// hardware says where cells were computed, as in "cuda back end on NVIDIA L4".
func (r *run) hardware(cells []*cell) string {
	if r.Lock.Imported {
		return statedHardware(cells)
	}
	var places []string
	allSynthetic := !slices.ContainsFunc(cells, func(c *cell) bool { return !c.synthetic })
	subjects, several := map[string][]string{}, varies(r.cells, plan.KeyTarget)
	for _, c := range cells {
		subject, place := c.Target, " on "+r.cpuOf(c)
		switch {
		case c.onCPU():
			subject = "cpu back end (no GPU)"
		case c.backend == engine.BackendCUDA:
			subject, place = "cuda back end", " on "+r.cardsOf(c)
		case c.hasBackend():
			subject, place = c.backend+" back end", ""
		case c.TargetSpec.AlreadyUp():
			place = ", not started by the run"
		}
		if c.hasBackend() && several {
			subject = c.Target + " (" + c.backend + " back end)"
		}
		if c.synthetic && !allSynthetic {
			subject += " with " + syntheticLabel
		} else if c.synthetic {
			place = " with " + syntheticLabel + place
		}
		if !c.hasBackend() && r.onGPU(c) {
			place += ", with " + r.cardsOf(c) + " watched"
		}
		if subjects[place] == nil {
			places = append(places, place)
		}
		subjects[place] = append(subjects[place], subject)
	}
	return strings.Join(format.Map(places, func(place string) string {
		return format.List("and", subjects[place]) + place
	}), "; ")
}

// cpuOf names the processors of the machines on which a cell's replies were computed.
func (r *run) cpuOf(c *cell) string {
	machines, worker := c.placed.Target, r.worker(c)
	for _, i := range c.Provisions {
		if &r.plan.Provisions[i] == worker {
			machines = c.placed.Machines[i]
		}
	}
	return cmp.Or(format.List("and", format.Map(machines, func(name string) string {
		return r.machine(name).CPU
	})), "the CPU")
}

// statedHardware is all that imported results say of where they were measured.
func statedHardware(cells []*cell) string {
	text := "results of " +
		format.List("and", format.Map(cells, func(c *cell) string { return toolName(c.Request.Tool) }))
	devices := format.Map(cells, func(c *cell) string { return c.TargetSpec.Facts["device"] })
	if len(format.Distinct(devices)) == 0 {
		return text + ", on hardware that they do not state"
	}
	return text + ", on " + format.List("and", format.Map(devices, func(device string) string {
		return cmp.Or(device, "unstated hardware")
	}))
}

// cardsOf names the cards that a cell's servers were given or, if that is not recorded, all of the run's.
func (r *run) cardsOf(c *cell) string {
	var given []string
	for _, trial := range c.Trials {
		for _, server := range trial.Servers {
			given = append(given, server.GPUs...)
		}
	}
	var names []string
	counts := map[string]int{}
	for _, card := range r.cards() {
		if len(given) == 0 || slices.Contains(given, card.UUID) {
			names = append(names, card.Name)
			counts[card.Name]++
		}
	}
	return cmp.Or(format.List("and", format.Map(names, func(name string) string {
		if counts[name] > 1 {
			return fmt.Sprintf("%d × %s", counts[name], name)
		}
		return name
	})), "a GPU")
}
