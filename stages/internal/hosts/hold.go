//go:build linux

package hosts

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"assay/stages/internal/hosts/agent"
)

// Hold reserves every card once, though two hosts may be one computer.
// A machine that is to lock a card's clock has it first.
func (f *Fleet) Hold(ctx context.Context) error {
	owners := map[string]*Machine{}
	for _, m := range slices.Backward(f.Machines) {
		for _, card := range m.Machine.GPUs {
			if owner := owners[card.UUID]; owner == nil || !owner.locks(card.UUID) {
				owners[card.UUID] = m
			}
		}
	}
	if err := f.checkLocks(owners); err != nil {
		return err
	}
	// One after another, so that two runs that share machines do not each hold what the other waits for.
	for _, m := range f.Machines {
		var ceded []string
		for uuid, owner := range owners {
			if owner != m {
				ceded = append(ceded, uuid)
			}
		}
		if _, err := agent.Hold.On(ctx, m, ceded); err != nil {
			return err
		}
	}
	return nil
}

func (m *Machine) locks(uuid string) bool {
	return slices.Contains(slices.Concat(slices.Collect(maps.Values(m.Locked))...), uuid)
}

// checkLocks refuses a cell that needs a card's clock locked when the card's owner would not lock it.
func (f *Fleet) checkLocks(owners map[string]*Machine) error {
	for _, placement := range f.Placements {
		for index, names := range placement.Machines {
			for _, m := range f.Find(names...) {
				for _, uuid := range m.Locked[index] {
					if owner := owners[uuid]; !slices.Contains(names, owner.Name) ||
						!slices.Contains(owner.Locked[index], uuid) {
						return fmt.Errorf(
							"%s and %s are one computer, and each locks the clock of %s; make them one host", m.Name,
							owner.Name, uuid)
					}
				}
			}
		}
	}
	return nil
}
