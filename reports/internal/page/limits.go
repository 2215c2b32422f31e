package page

import (
	"cmp"
	"slices"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/internal/record"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// saturatedPct is the share of a CPU from which it is taken for the limit.
const saturatedPct = 90

// cpuParts are what can run out on a machine, the most telling first.
var cpuParts = []struct{ metric, name string }{
	{metric.ClientCPU, "the load generator"}, {metric.ServerCPU, "the servers"}, {metric.HostCPUMean, "all cores"},
	{metric.HostCPUHottest, "one core"},
}

// machineUse is one machine's part in one cell.
type machineUse struct {
	cell *cell
	record.Participant
	among int // how many machines of its host the row stands for, if it is only the busiest
}

func (u machineUse) figure(name string) (record.Figure, bool) {
	f, has := u.cell.figures[metric.OnMachine(name, u.Name)]
	return f, has
}

func (u machineUse) busy(name string) float64 {
	f, _ := u.figure(name)
	return lo.FromPtr(f.Median)
}

// saturated names what ran out on the machine, if anything did.
func (u machineUse) saturated() string {
	for _, part := range cpuParts {
		if u.busy(part.metric) >= saturatedPct {
			return part.name
		}
	}
	return ""
}

func (u machineUse) busiest() (most float64) {
	for _, part := range cpuParts {
		most = max(most, u.busy(part.metric))
	}
	return most
}

// mostMachineRows is how long the table may be with a row for every machine.
const mostMachineRows = 60

// machineUses lists every machine of every cell that had several or, if those are too many, the busiest of each host.
func (r *run) machineUses() (uses []machineUse) {
	for _, c := range r.steady() {
		if len(c.Trials) > 0 {
			uses = append(uses, format.Map(c.Trials[0].Hosts, func(p record.Participant) machineUse {
				return machineUse{cell: c, Participant: p}
			})...)
		}
	}
	if len(uses) <= mostMachineRows {
		return uses
	}
	type group struct {
		cell *cell
		host string
	}
	var busiest []machineUse
	rows := map[group]int{}
	for _, u := range uses {
		g := group{u.cell, r.hostOf(u.Name)}
		if _, listed := rows[g]; !listed {
			rows[g], busiest = len(busiest), append(busiest, u)
		}
		row := &busiest[rows[g]]
		row.among++
		if u.busiest() > row.busiest() {
			row.Participant = u.Participant
		}
	}
	return busiest
}

func (w *writer) addMachineUses(uses []machineUse) {
	cells := format.Map(uses, func(u machineUse) *cell { return u.cell })
	columns := append(keyColumns(w.runKeys(format.Distinct(cells)), cells),
		pinned(textColumn("Machine", uses, machineUse.entry))...)
	for _, part := range cpuParts {
		s := showBuiltin(cells, part.metric)
		s.Definition = "" // the catalogue's is of the target's machines together
		columns = append(columns, metricColumn(w, s, "", uses, func(u machineUse) entry {
			f, has := u.figure(part.metric)
			if !has {
				return entry{}
			} else if f.Median == nil {
				return missing(f.Missing)
			}
			f.Spread = nil
			e := figureEntry(s, f, "")
			e.notes = f.Caveats
			if *f.Median >= saturatedPct {
				e.main = doc.Line(doc.Styled(doc.Bad, e.main.String()))
			}
			return e
		}))
	}
	w.Add(doc.Heading{Level: 3, Text: "How busy each machine was"}, doc.Paragraph{Text: w.limit(uses)},
		doc.Caption{Text: doc.Line(
			"A generator’s or a server’s share is of the cores that it may use. " +
				"The host’s covers all cores and all programs.")})
	w.addTable(columns)
}

func (u machineUse) entry() entry {
	roles := slices.Clone(u.Provisions)
	if u.Generator {
		roles = append(roles, record.RoleGenerator)
	}
	e := entry{main: doc.Line(u.Name), detail: doc.Line(format.List("and", roles))}
	if u.among > 1 {
		e.detail = doc.Join("; ", e.detail, doc.Line("the busiest of ", u.among))
	}
	return e
}

// limit says which machine ran out of CPU, and in which cells.
func (r *run) limit(uses []machineUse) doc.Text {
	cells := format.Distinct(format.Map(uses, func(u machineUse) *cell { return u.cell }))
	keys := r.runKeys(cells)
	var limits []string
	limited := map[string][]string{}
	for _, u := range uses {
		if part := u.saturated(); part != "" {
			limit := part + " on the host " + quoted(r.hostOf(u.Name))
			limits, limited[limit] = append(limits, limit), append(limited[limit], u.cell.name(keys))
		}
	}
	if len(limits) > 0 {
		return doc.Line("The likely limit, at ", saturatedPct, "% of the CPU or more: ",
			doc.Join("; ", format.Map(format.Distinct(limits), func(limit string) doc.Text {
				return doc.Line(doc.Styled(doc.Strong, limit), " for ",
					where(format.Distinct(limited[limit]), len(cells)))
			})...), ".")
	}
	if slices.ContainsFunc(uses,
		func(u machineUse) bool { f, _ := u.figure(metric.HostCPUHottest); return f.Median == nil }) {
		return doc.Line("Not every machine’s CPU is known, so the limit cannot be named.")
	}
	busiest := slices.MaxFunc(uses, func(a, b machineUse) int { return cmp.Compare(a.busiest(), b.busiest()) })
	return doc.Line("No machine ran out of CPU: the most was ", format.Percent(busiest.busiest()/100), ", on ",
		quoted(busiest.Name),
		". If anything was at its limit, it was something else, such as a GPU, the network, "+
			"or one thread that moved between cores.")
}
