package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

func (w *writer) addMachines() {
	facts := append(format.Map(alike(w.Lock.Machines), machines), w.laterJobs(),
		doc.Fact{Label: "Not watched", Lines: w.unwatched()},
		doc.Fact{Label: "Request path", Lines: w.requestPaths()}, doc.Fact{Label: "Round trip", Lines: w.roundTrips()},
		w.clockAgreement())
	for _, fact := range describe.Provisions(w.plan) {
		fact.Lines = append(fact.Lines, w.observed(fact.Label)...)
		facts = append(facts, fact)
	}
	w.Add(doc.Heading{Level: 3, Text: "Machines and servers"})
	w.addPathDiagram()
	w.Add(describe.Stated(facts))
}

// machine finds one of the lock's machines. Of any other, only the name is known.
func (r *run) machine(name string) record.Machine {
	named := func(m record.Machine) bool { return m.Name == name }
	return lo.FindOrElse(r.Lock.Machines, record.Machine{Name: name}, named)
}

// quoted sets a name off, so that a host called gpu cannot pass for hardware.
func quoted(name string) string { return "“" + name + "”" }

// hostOf names the host block of a machine, or the runner's.
func (r *run) hostOf(machine string) string { return cmp.Or(r.machine(machine).Host, machine) }

// alike groups the neighbours in a host block of which the same would be said.
func alike(all []record.Machine) (groups [][]record.Machine) {
	for i, m := range all {
		if i == 0 || m.Host == "" || m.Host != all[i-1].Host || roleAndMake(m) != roleAndMake(all[i-1]) ||
			m.NoGPU != all[i-1].NoGPU {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], m)
	}
	return groups
}

func roleAndMake(m record.Machine) string {
	roles := slices.Clone(m.Roles)
	if i := slices.Index(roles, record.RoleServer); i >= 0 && len(m.Provisions) > 0 {
		roles[i] += " of " + format.List("and", m.Provisions)
	}
	return fmt.Sprintf("%s: %s, %s, %s GiB; %s.", cmp.Or(format.List("and", roles), "spare"),
		cmp.Or(m.CPU, "Unknown CPU"), format.Count(m.Cores, "core"),
		format.Number(float64(m.MemoryBytes)/(1<<30)),
		strings.Join(format.Distinct([]string{m.OS, m.Kernel, m.Arch}), ", "))
}

func machines(group []record.Machine) doc.Fact {
	first := group[0]
	fact := describe.Fact("Machine "+quoted(first.Name), "The ", roleAndMake(first))
	if len(group) > 1 {
		fact = describe.Fact(format.Count(len(group), "machine"), quoted(first.Name), " to ",
			quoted(group[len(group)-1].Name), ", each a ", roleAndMake(first))
	}
	if reached := reach(group); reached != "" {
		fact.Lines = append(fact.Lines, doc.Line(reached))
	}
	for _, m := range group {
		for _, card := range m.GPUs {
			line := cardOf(m, card)
			if len(group) > 1 {
				line = doc.Line(line, " in ", m.Name)
			}
			fact.Lines = append(fact.Lines, line)
		}
	}
	if first.NoGPU != "" {
		fact.Lines = append(fact.Lines, doc.Line(sentence("No GPU was watched: "+first.NoGPU)))
	}
	return fact
}

// reach says how the machines of one host block came to take part.
func reach(group []record.Machine) string {
	switch m := group[0]; m.Reach {
	case plan.ReachSSH:
		return "Reached over SSH."
	case plan.ReachSlurm:
		wait := "which was there already"
		if m.Queued != nil {
			wait = "after " + format.Number(m.Queued.Std().Seconds()) + " s in the queue"
		}
		return fmt.Sprintf("Slurm gave %s to job %s, %s.",
			format.List("and", format.Map(group, func(m record.Machine) string { return m.Node })), m.Job, wait)
	}
	return ""
}

// laterJobs names the nodes of a resumed run's later Slurm jobs. The lock describes only the first.
func (r *run) laterJobs() doc.Fact {
	var jobs []string
	nodes, trials := map[string][]string{}, 0
	for _, attempt := range r.Results.Attempts {
		later := slices.DeleteFunc(slices.Clone(attempt.Hosts), func(p record.Participant) bool {
			return !attempt.Valid || p.Job == r.machine(p.Name).Job
		})
		for _, p := range later {
			jobs, nodes[p.Job] = append(jobs, p.Job), append(nodes[p.Job], p.Node)
		}
		trials += min(len(later), 1)
	}
	if trials == 0 {
		return doc.Fact{}
	}
	places := format.Map(format.Distinct(jobs), func(job string) string {
		return "job " + job + " on " + format.List("and", format.Distinct(nodes[job]))
	})
	return describe.Fact("After resuming", format.Count(trials, "valid attempt"), " ran in ",
		strings.Join(places, "; "),
		". The kinds of CPU and card were the same. "+
			"The cards’ identifiers and the round trips shown are the first job’s.")
}

func cardOf(m record.Machine, card record.Card) doc.Text {
	parts := []string{card.Name}
	for _, part := range []struct {
		layout string
		value  float64
	}{
		{"%s MiB", float64(card.MemoryMiB)}, {"SM clock up to %s MHz", float64(card.MaxSMMHz)},
		{"power limit %s W", card.PowerLimitW},
	} {
		if part.value > 0 {
			parts = append(parts, fmt.Sprintf(part.layout, format.Number(part.value)))
		}
	}
	if m.Driver != "" {
		parts = append(parts, "driver "+m.Driver)
	}
	return doc.Line(strings.Join(parts, ", "), ": ", doc.Code(card.UUID))
}

// clockAgreement bounds the error of setting two machines' rows side by side.
func (r *run) clockAgreement() doc.Fact {
	var most int64
	for _, attempt := range r.Results.Attempts {
		for _, p := range attempt.Hosts {
			drift := *cmp.Or(p.ClockDrift, new(int64))
			most = max(most, p.ClockUncertainty+max(drift, -drift))
		}
	}
	if most == 0 {
		return doc.Fact{}
	}
	return describe.Fact("Clocks", "Each machine’s times agree with the runner’s to within ",
		format.Number(float64(most)/1e6), " ms. A request is timed on one clock, its generator’s.")
}
