//go:build linux

package hosts

import (
	"fmt"
	"slices"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision"
)

// Participant gives what an attempt records of the machine itself.
func (m *Machine) Participant() record.Participant {
	return record.Participant{Name: m.Name, Node: m.node, Job: m.job}
}

// Pin adds the machines and their programs to a lock.
func (f *Fleet) Pin(lock *record.Lock) error {
	for _, m := range f.Machines {
		lock.Machines, lock.Programs = append(lock.Machines,
			f.describe(m)), provision.MergePrograms(lock.Programs, m.Programs)
	}
	for i, program := range lock.Programs {
		for _, other := range lock.Programs[:i] {
			if program.Model != "" && other.Model == program.Model && other.Host == program.Host &&
				!slices.Equal(other.Files, program.Files) {
				return fmt.Errorf("the model %s is not the same on all machines of host %s", program.Model,
					program.Host)
			}
			if other.Provision == program.Provision && other.Image == program.Image && other.Digest != program.Digest {
				return fmt.Errorf("the image %s is both %s and %s on host %s; add one of those to its name, after an @",
					program.Image, other.Digest, program.Digest, program.Host)
			}
		}
	}
	return nil
}

func (f *Fleet) describe(m *Machine) record.Machine {
	machine := m.Machine
	machine.Name, machine.Node, machine.Job, machine.Queued = m.Name, m.node, m.job, m.queued
	machine.Host, machine.Reach = m.host.Name, m.host.Reach().Kind
	if m == f.Machines[0] {
		machine.Roles = []string{record.RoleRunner}
	}
	if slices.ContainsFunc(f.Placements,
		func(pl plan.Placement) bool { return slices.Contains(pl.Generators, m.Name) }) {
		machine.Roles = append(machine.Roles, record.RoleGenerator)
	}
	var servers []string
	for cell := range f.Plan.Cells {
		servers = plan.Distinct(append(servers, f.ServersOn(m, cell)...))
	}
	if alone := len(f.Machines) == 1; !alone && servers != nil {
		machine.Roles, machine.Provisions, machine.Address = append(machine.Roles,
			record.RoleServer), servers, m.Address
	} else if slices.Contains(m.HasTarget, true) {
		machine.Roles = append(machine.Roles, record.RoleServer)
	}
	return machine
}

// ServersOn names the servers of a cell that are known to run on a machine.
func (f *Fleet) ServersOn(m *Machine, cell int) (names []string) {
	for _, index := range f.Plan.Cells[cell].Provisions {
		p := &f.Plan.Provisions[index]
		known := p.RunsWherePlaced() || p.Name == f.Plan.Cells[cell].Target && m.HasTarget[cell]
		if known && slices.Contains(f.Placements[cell].Machines[index], m.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}
