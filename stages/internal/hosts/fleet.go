//go:build linux

// Package hosts reaches a plan's machines, through a Launcher for each kind of host, and serves an agent on each.
package hosts

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"assay/internal/plan"
	"assay/stages/internal/hosts/agent"
)

// Fleet is the machines of a run.
type Fleet struct {
	Plan       *plan.Plan
	Placements []plan.Placement // by cell
	// Machines has the runner's first, and then those that any cell uses.
	Machines []*Machine

	launchers map[string]Launcher
}

// Machine is one of a host's machines or the runner's, with its agent once the fleet is open.
type Machine struct {
	Name string
	// Address is where the other machines reach it, if that is known.
	Address string
	Connection
	agent.Description

	host  *plan.Host // one with no settings for the runner's
	index int        // among the host's machines
	peer  string     // the runner's address, as the machine sees it
	// These are a scheduler's.
	node, job string
	queued    *plan.Duration
}

// New makes the fleet of a plan. It reaches no machine yet.
func New(p *plan.Plan, launchers map[string]Launcher) *Fleet {
	own := &plan.Host{}
	if p.Address != "" {
		own.Addresses = []string{p.Address}
	}
	f := &Fleet{Plan: p, Placements: p.Placements(), launchers: launchers}
	f.Machines = []*Machine{{Name: plan.Local, Address: p.Address, host: own}}
	used := map[string]bool{}
	for i := range p.Cells {
		for _, name := range f.Placements[i].All(&p.Cells[i]) {
			used[name] = true
		}
	}
	for i := range p.Hosts {
		host := &p.Hosts[i]
		for k, name := range host.Machines() {
			m := &Machine{Name: name, host: host, index: k}
			if host.Addresses != nil {
				m.Address = host.Addresses[k]
			}
			if used[name] {
				f.Machines = append(f.Machines, m)
			}
		}
	}
	return f
}

// Find gives each of the named machines once.
func (f *Fleet) Find(names ...string) (machines []*Machine) {
	for _, name := range plan.Distinct(names) {
		machines = append(machines, f.Machines[slices.IndexFunc(f.Machines, func(m *Machine) bool {
			return m.Name == name
		})])
	}
	return machines
}

// Each does something on all the machines at once. The first error stops the others, and is the one returned.
func Each(ctx context.Context, machines []*Machine, do func(ctx context.Context, i int, m *Machine) error) error {
	if len(machines) == 1 {
		return do(ctx, 0, machines[0])
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, m := range machines {
		group.Go(func() error { return do(ctx, i, m) })
	}
	return group.Wait()
}

// Ask has all the machines do an Op at once, and gives their replies in order.
func Ask[A, R any](ctx context.Context, machines []*Machine, op agent.Op[A, R], args A) ([]R, error) {
	replies := make([]R, len(machines))
	err := Each(ctx, machines, func(ctx context.Context, i int, m *Machine) (err error) {
		replies[i], err = op.On(ctx, m, args)
		return err
	})
	return replies, err
}

// Tell is Ask for an Op with no reply.
func Tell[A any](ctx context.Context, machines []*Machine, op agent.Op[A, agent.None], args A) error {
	_, err := Ask(ctx, machines, op, args)
	return err
}

// connectingAtOnce stays below the unauthenticated connections that sshd allows by default, for a jump host's sake.
const connectingAtOnce = 8

// Open starts every machine's agent, which reads its inputs, chooses its cards and pins its programs.
// What the runner's own machine can refuse is refused before any other is waited for.
func (f *Fleet) Open(ctx context.Context) error {
	for _, machines := range [][]*Machine{f.Machines[:1], f.Machines[1:]} {
		err := f.launch(ctx, machines)
		if err == nil {
			err = Each(ctx, machines, func(ctx context.Context, _ int, m *Machine) (err error) {
				m.Description, err = agent.Open.On(ctx, m, agent.None{})
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	f.findRunnersAddress()
	return nil
}

// launch gets the machines, starts an agent on each, and gives it the plan and its files.
func (f *Fleet) launch(ctx context.Context, machines []*Machine) error {
	if len(machines) == 0 {
		return nil
	}
	byKind := map[string][]*Machine{}
	for _, m := range machines {
		kind := m.host.Reach().Kind
		byKind[kind] = append(byKind[kind], m)
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		if err := f.launchers[kind].Allocate(ctx, byKind[kind]); err != nil {
			return err
		}
	}
	slots, pack := make(chan struct{}, connectingAtOnce), sync.OnceValues(f.Plan.Pack)
	launch := func(ctx context.Context, _ int, m *Machine) (err error) {
		slots <- struct{}{}
		defer func() { <-slots }()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		m.Connection, err = f.launchers[m.host.Reach().Kind].Launch(ctx, m)
		if err != nil {
			return err
		}
		return m.assign(ctx, f.Plan, pack)
	}
	// One goes first: where home folders are shared, the others then find the binary there.
	if err := launch(ctx, 0, machines[0]); err != nil {
		return err
	}
	return Each(ctx, machines[1:], launch)
}

// Close has every machine clean up, and gives up the allocations. It may be called again.
func (f *Fleet) Close() error {
	errs := make([]error, len(f.Machines))
	_ = Each(context.Background(), f.Machines, func(_ context.Context, i int, m *Machine) error {
		if m.Connection != nil {
			errs[i] = m.Close()
		}
		return nil
	})
	for _, launcher := range f.launchers {
		errs = append(errs, launcher.Release())
	}
	return errors.Join(errs...)
}
