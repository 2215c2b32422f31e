//go:build linux

package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/hosts"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/provision"
)

// deployed is a provision that is up, on however many machines.
type deployed struct {
	index      int
	provision  *plan.Provision
	placed     []string // as in plan.Placement
	machines   []*hosts.Machine
	parts      []record.Server // by machine
	about      map[string]string
	identified bool
	failed     bool // it never became ready
}

// replicasOn numbers the replicas that a machine starts.
func (d *deployed) replicasOn(m *hosts.Machine) (replicas []int) {
	for replica, name := range d.placed {
		if name == m.Name && d.provision.Started() {
			replicas = append(replicas, replica)
		}
	}
	return replicas
}

// whole joins the machines' parts.
func (d *deployed) whole() record.Server {
	whole := d.parts[0]
	whole.About = d.about
	if len(d.parts) == 1 {
		return whole
	}
	whole.URLs, whole.GPUs = make([]string, len(d.placed)), nil
	for i, part := range d.parts {
		whole.GPUs = plan.Distinct(append(whole.GPUs, part.GPUs...))
		for k, replica := range d.replicasOn(d.machines[i]) {
			whole.URLs[replica] = part.URLs[k]
		}
	}
	return whole
}

// Release takes down all that the cell does not need as it is; with no cell, everything.
// With restart, that includes every started server.
func (b *Bench) Release(cell *plan.Cell, restart bool) error {
	// A server that is half stopped is of use to nobody.
	ctx := context.Background()
	var errs []error
	stale := map[int]bool{}
	for _, d := range b.up {
		stale[d.index] = cell == nil || d.failed || !slices.Contains(cell.Provisions, d.index) ||
			!slices.Equal(d.placed, b.Fleet.Placements[cell.ID].Machines[d.index]) ||
			// A server that is started again has a new address, which those that use it must learn.
			slices.ContainsFunc(d.provision.Needs, func(needed int) bool { return stale[needed] }) ||
			d.provision.Started() && (restart || d.exited(ctx))
	}
	for _, d := range slices.Backward(b.up) {
		if stale[d.index] {
			errs = append(errs, onThoseLeft(d.machines, func(m *hosts.Machine) error {
				_, err := agent.TakeDown.On(ctx, m, d.index)
				return err
			}), hosts.CollectLogs(ctx, d.machines, b.openLog))
		}
	}
	b.up = slices.DeleteFunc(b.up, func(d *deployed) bool { return stale[d.index] })
	return errors.Join(errs...)
}

// onThoseLeft does something to its end on each machine that is not lost. A loss is reported where it is noticed first.
func onThoseLeft(machines []*hosts.Machine, do func(*hosts.Machine) error) error {
	errs := make([]error, len(machines))
	_ = hosts.Each(context.Background(), machines, func(_ context.Context, i int, m *hosts.Machine) error {
		if !m.Lost() {
			errs[i] = do(m)
		}
		return nil
	})
	return errors.Join(errs...)
}

func (d *deployed) exited(ctx context.Context) bool {
	exits, err := hosts.Ask(ctx, d.machines, agent.Exits, agent.None{})
	return err != nil ||
		slices.ContainsFunc(slices.Concat(exits...), func(e record.Event) bool { return e.Subject == d.provision.Name })
}

func (b *Bench) deployed(index int) *deployed {
	if i := slices.IndexFunc(b.up, func(d *deployed) bool { return d.index == index }); i >= 0 {
		return b.up[i]
	}
	return nil
}

// deploy notes a provision as up before it is, so that whatever comes of its start is taken down.
func (o *observation) deploy(index int) *deployed {
	d := &deployed{index: index, provision: &o.Fleet.Plan.Provisions[index], placed: o.placement.Machines[index]}
	d.machines = o.Fleet.Find(d.placed...)
	if d.provision.AlreadyUp() {
		d.machines = d.machines[:1]
	}
	d.parts, o.up = make([]record.Server, len(d.machines)), append(o.up, d)
	return d
}

func (o *observation) order(d *deployed, m *hosts.Machine) (order provision.Order, err error) {
	order = provision.Order{Index: d.index, Attempt: o.attempt.ID, Replicas: d.replicasOn(m)}
	if callers := o.callersAcross(d.index); d.provision.Started() && callers != nil {
		order.Address, err = o.Fleet.AddressFor(m, o.Fleet.Find(callers...))
	}
	return order, err
}

// callersAcross names the machines of the cells that call a server from another machine.
// With none, it stays on loopback.
func (b *Bench) callersAcross(index int) (across []string) {
	p := b.Fleet.Plan
	for i, pl := range b.Fleet.Placements {
		cell := &p.Cells[i]
		if !slices.Contains(cell.Provisions, index) {
			continue
		}
		// A warm-up's command, which may name any server, runs where the target does.
		callers := slices.Concat(pl.Machines[index], pl.Target)
		if p.Target(cell) == &p.Provisions[index] || cell.Request.Command != nil {
			callers = append(callers, pl.Generators...)
		}
		for _, other := range cell.Provisions {
			if slices.Contains(p.Provisions[other].Needs, index) {
				callers = append(callers, pl.Machines[other]...)
			}
		}
		if len(plan.Distinct(callers)) > 1 {
			across = plan.Distinct(append(across, callers...))
		}
	}
	return across
}

// announce tells machines of the servers that are up.
func (o *observation) announce(ctx context.Context, machines []*hosts.Machine) error {
	known := map[int]record.Server{}
	for _, d := range o.up {
		if d.provision.Serves() {
			known[d.index] = d.whole()
		}
	}
	return hosts.Tell(ctx, machines, agent.Learn, known)
}

// provide brings up those of the plan's provisions that are not up yet.
func (o *observation) provide(ctx context.Context, provisions []int) error {
	for _, index := range provisions {
		if o.deployed(index) != nil {
			continue
		}
		if err := o.announce(ctx, o.Fleet.Find(o.placement.Machines[index]...)); err != nil {
			return err
		}
		d := o.deploy(index)
		event := record.Event{Time: o.Clock.Now(), Kind: record.EventServerStart, Subject: d.provision.Name}
		err := hosts.Each(ctx, d.machines, func(ctx context.Context, i int, m *hosts.Machine) error {
			order, err := o.order(d, m)
			if err == nil {
				d.parts[i], err = agent.Provide.On(ctx, m, order)
			}
			return err
		})
		if err == nil {
			err = d.takeAbout()
		}
		if err != nil {
			return o.notStarted(ctx, d, err)
		}
		if mhz := d.provision.LockMHz(); mhz > 0 {
			event.Kind, event.Detail = record.EventClockLock, fmt.Sprintf("%d MHz asked of %s", mhz,
				strings.Join(d.whole().GPUs, ", "))
		}
		event.End = o.Clock.Now()
		if d.provision.Started() || event.Kind == record.EventClockLock {
			if err := o.draft.AddEvents([]record.Event{event}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *deployed) takeAbout() error {
	d.about = d.parts[0].About
	for _, part := range d.parts {
		if part.About["backend"] != d.about["backend"] {
			return fmt.Errorf("its replicas chose different back ends, %s and %s", d.about["backend"],
				part.About["backend"])
		}
	}
	return nil
}

// roll restarts a server's replicas one by one. What it uses stays up.
func (o *observation) roll(ctx context.Context, d *deployed) error {
	for replica, name := range d.placed {
		i := slices.IndexFunc(d.machines, func(m *hosts.Machine) bool { return m.Name == name })
		event := record.Event{
			Time: o.Clock.Now(), Kind: record.EventServerStart, Subject: d.provision.Name,
			Detail: fmt.Sprint("rolling restart of replica ", replica),
		}
		var err error
		d.parts[i], err = agent.Restart.On(ctx, d.machines[i],
			provision.Order{Index: d.index, Attempt: o.attempt.ID, Replicas: []int{replica}})
		if err != nil {
			return o.notStarted(ctx, d, err)
		}
		event.End, d.identified = o.Clock.Now(), false
		if err := o.draft.AddEvents([]record.Event{event}); err != nil {
			return err
		}
	}
	return nil
}

// identify asks an OpenAI-style or KServe target what it is, once for each start, and has that pinned.
// Any other is only asked about its weights. It then lists the attempt's servers.
func (o *observation) identify(ctx context.Context, target *deployed) (err error) {
	byLLMClient := slices.ContainsFunc(metric.Dialects, func(d metric.Dialect) bool {
		return d.Tool == o.cell.Request.Tool
	})
	mayBeEncoder := o.cell.Request.Traits().Tensors && !target.provision.BuiltIn()
	if (o.cell.Prompted() != nil || mayBeEncoder || byLLMClient && target.provision.Serves()) && !target.identified {
		var identity agent.Identity
		identity, err = agent.Identify.On(ctx, target.machines[0], agent.None{})
		if identity.Said != nil {
			target.about, target.identified = identity.About, true
			err = o.PinServer(*identity.Said)
			if err != nil {
				err = fmt.Errorf("provision %q: %w", target.provision.Name, err)
			}
		}
	} else if !target.identified && !target.provision.BuiltIn() && target.provision.Serves() {
		target.about, err = agent.AskWeights.On(ctx, target.machines[0], agent.None{})
	}
	for _, d := range o.up {
		if d.provision.Serves() {
			server := d.whole()
			if o.attempt.Hosts != nil && d.provision.Started() {
				server.Hosts = d.placed
			}
			o.attempt.Servers = append(o.attempt.Servers, server)
		}
	}
	return err
}
