package reports_test

import (
	"slices"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

// enlist gives an attempt its machines, and their telemetry: one core each, used by its one program.
func (c *campaign) enlist(cell *plan.Cell, a *record.Attempt) (rows []record.Sample) {
	placed := c.plan.Placements()[cell.ID]
	for _, name := range placed.All(cell) {
		p := record.Participant{
			Name: name, Generator: slices.Contains(placed.Generators, name),
			Target: slices.Contains(placed.Target, name), ClockUncertainty: 4e4, ClockDrift: new(int64(-1e4)),
		}
		if strings.HasPrefix(name, "workers.") {
			p.Job = "77"
		}
		device := record.DeviceClient
		for _, i := range cell.Provisions {
			if slices.Contains(placed.Machines[i], name) {
				p.Provisions, device = append(p.Provisions, c.plan.Provisions[i].Name), record.DeviceServer
			}
		}
		a.Hosts = append(a.Hosts, p)
		for now := a.Started; now <= a.Ended; now += 25e7 {
			elapsed := float64(now-a.Started) / 1e9
			busy := elapsed * c.busy(cell, name) / 100
			for _, row := range []record.Sample{
				{Device: "cpu0", Field: record.FieldCPUBusyS, Value: busy},
				{Device: "cpu0", Field: record.FieldCPUTotalS, Value: elapsed},
				{Device: device, Field: record.FieldCPUBusyS, Value: busy},
				{Device: device, Field: record.FieldCPUCores, Value: 1},
			} {
				row.Host, row.Time = name, now
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// fleet sends jobs from one machine to gateways on a Slurm allocation, which share an encoder on a third.
func fleet(nodes int, clients ...any) *campaign {
	p := newPlan(2, []string{"clients"}, sweep(nil, "clients", clients...)...)
	p.Hosts = []plan.Host{
		{Name: "load", SSH: []string{"a"}}, {Name: "workers", Slurm: &plan.Slurm{Nodes: nodes}},
		{Name: "model", SSH: []string{"b"}},
	}
	p.Provisions = []plan.Provision{
		{Kind: "encoder", Name: "scorer", Host: "model", Replicas: 1, Engine: map[string]string{"backend": "cpu"}},
		{
			Kind: "gateway", Name: "ours", Host: "workers", Replicas: nodes, Needs: []int{0},
			Engine: map[string]string{"workers": "3"},
		},
	}
	p.Measures[0].Restart = plan.RestartRolling
	for i := range p.Cells {
		cell := &p.Cells[i]
		cell.Provisions, cell.Generators, cell.Request.Kind = []int{0, 1}, []string{"load"}, plan.RequestJob
		cell.Request.Poll = &plan.Poll{
			Path: plan.Expr{Source: "reply.json.url"}, Until: plan.Expr{Source: "reply.json.done"},
		}
		cell.Probes = []plan.Probe{{
			Name: "locked", Anonymous: true,
			Request: plan.Request{HTTPCall: plan.HTTPCall{Method: "POST", Path: plan.NewText("/scan")}},
		}}
	}
	c := brief(p, func(*plan.Cell) behaviour { return behaviour{backend: "cpu"} })
	c.worker = "scorer"
	c.amend = func(lock *record.Lock) {
		like := lock.Machines[0]
		lock.Machines[0].Roles, like.NoGPU = []string{record.RoleRunner}, ""
		for _, host := range p.Hosts {
			for i, name := range host.Machines() {
				m := like
				m.Name, m.Host, m.Reach, m.CPU, m.Roles = name, host.Name, plan.ReachSSH, "CPU of "+
					host.Name, []string{record.RoleServer}
				switch host.Name {
				case "load":
					m.Roles = []string{record.RoleGenerator}
				case "model":
					m.Provisions = []string{"scorer"}
				default:
					m.Reach, m.Node, m.Job, m.Queued, m.Provisions = plan.ReachSlurm, "node"+
						name[len("workers."):], "77", new(seconds(42.5)), []string{"ours"}
					lock.RoundTrips = append(lock.RoundTrips,
						record.RoundTrip{From: "load", To: name, Median: 2e5 + 1e4*int64(i), Samples: 21})
				}
				lock.Machines = append(lock.Machines, m)
			}
		}
	}
	c.busy = func(cell *plan.Cell, machine string) float64 {
		if machine == "workers.2" && cell.Params["clients"] == 144.0 {
			return 97
		}
		return float64(10 * len(machine) / 2)
	}
	return c
}

func TestAFleetsPageTellsItsMachinesApart(t *testing.T) {
	files := wellMade(t, fleet(3, 36.0, 144.0).run(t))
	page := files["report.md"]
	golden(t, "fleet.md", page)
	matches(t, page, "Slurm gave node1, node2 and node3 to job 77, after 42.5 s in the queue",
		`load → workers: \*\*0.200–0.220 ms\*\* over 3 pairs`,
		"to within 0.0500 ms", `limit.*\*\*the servers on the host “workers”\*\* for clients=144\.`,
		"`probe.locked`: `POST /scan`, without the endpoint’s headers")
	lacks(t, page, "loopback", "shares its machine", "on CPU of (load|workers)")
	matches(t, page, `cpu back end \(no GPU\) on CPU of model`)
	matches(t, files["path.svg"], ">on the machine “load”<", ">RTT 0.200–0.220 ms<", ">on 3 machines of “workers”<",
		">scorer<", ">on the machine “model”<")
	matches(t, files["telemetry.svg"], "CPU of “load”", "CPU of “model”", ">workers.3<")

	apart := tablesOf(t, files["index.html"])[2]
	matches(t, apart.at(t, "144 workers.2", "Server CPU"), `^97`)
	matches(t, apart.at(t, "144 workers.1", "Server CPU"), `^45`)
	matches(t, apart.at(t, "144 load", "Load generator CPU"), `^20`)
	matches(t, apart.at(t, "144 model", "Load generator CPU"), `^$`)
}

func TestALargeFleetShowsTheBusiestOfEachHost(t *testing.T) {
	files := render(t, fleet(30, 36.0, 144.0).run(t))
	apart := tablesOf(t, files["index.html"])[2]
	matches(t, apart.at(t, "144 workers", "Machine"), "^workers.2 ours; the busiest of 30$")
	if len(apart) != 1+2*3 || strings.Count(files["report.md"], "each a server") != 1 {
		t.Errorf("the machines are not grouped: %q", apart)
	}
}

func TestAFleetWithCPUToSpareNamesNoLimit(t *testing.T) {
	page := render(t, fleet(2, 36.0).run(t))["report.md"]
	matches(t, page, `No machine ran out of CPU: the most was 45(\.0)?%, on “workers.1”`)
}
