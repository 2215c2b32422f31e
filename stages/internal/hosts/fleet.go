//go:build linux

// Package hosts reaches a plan's machines through OpenSSH and Slurm, and serves an agent on each.
package hosts

import (
	"context"
	"errors"
	"slices"
	"sync"

	"assay/internal/plan"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/measure/progress"
)

// Fleet is the machines of a run.
type Fleet struct {
	Plan       *plan.Plan
	Placements []plan.Placement // by cell
	// Machines has the runner's first, and then those that any cell uses.
	Machines []*Machine

	mutex    sync.Mutex
	releases []func() error // of Slurm's jobs
}

// New makes the fleet of a plan, with the runner's agent as its first machine. It reaches no other yet.
func New(p *plan.Plan, local *agent.Agent) *Fleet {
	local.Adopt(p, plan.Local)
	f := &Fleet{
		Plan: p, Placements: p.Placements(), Machines: []*Machine{{Name: plan.Local, Address: p.Address, local: local}},
	}
	used := map[string]bool{}
	for i := range p.Cells {
		for _, name := range f.Placements[i].All(&p.Cells[i]) {
			used[name] = true
		}
	}
	for i := range p.Hosts {
		host := &p.Hosts[i]
		for k, name := range host.Machines() {
			if m := (&Machine{Name: name, host: host}); used[name] {
				f.Machines = append(f.Machines, m)
				if host.Addresses != nil {
					m.Address = host.Addresses[k]
				}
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
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var (
		group sync.WaitGroup
		once  sync.Once
		first error
	)
	for i, m := range machines {
		group.Go(func() {
			if err := do(ctx, i, m); err != nil {
				once.Do(func() { first = err })
				cancel(err)
			}
		})
	}
	group.Wait()
	return first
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

// Options is what reaching other machines takes.
type Options struct {
	Binary     Binary
	Supervisor []string
	Progress   progress.Teller
	// Lost is told of a machine that goes away, whenever that is.
	Lost func(error)
}

// connectingAtOnce stays below the unauthenticated connections that sshd allows by default, for a jump host's sake.
const connectingAtOnce = 8

// Connect gets the allocations, starts an agent on every other machine, and gives each the plan and its files.
func (f *Fleet) Connect(ctx context.Context, options Options) error {
	others := f.Machines[1:]
	if len(others) == 0 {
		return nil
	}
	if err := f.allocate(ctx, options); err != nil {
		return err
	}
	parcel, err := f.Plan.Pack()
	if err != nil {
		return err
	}
	slots := make(chan struct{}, connectingAtOnce)
	connect := func(ctx context.Context, _ int, m *Machine) error {
		slots <- struct{}{}
		defer func() { <-slots }()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := m.connect(ctx, m.command, options.Binary, options.Progress); err != nil {
			return err
		}
		go func() {
			<-m.link.Done()
			if !m.leaving.Load() {
				options.Lost(m.lost())
			}
		}()
		return m.assign(ctx, f.Plan, parcel)
	}
	// One goes first: where home folders are shared, the others then find the binary there.
	if err := connect(ctx, 0, others[0]); err != nil {
		return err
	}
	if err := Each(ctx, others[1:], connect); err != nil {
		return err
	}
	f.findAddresses()
	return nil
}

// command gives the command line that runs a script on the machine.
func (m *Machine) command(script string) []string {
	if m.host.Slurm != nil {
		return append(plan.StepCommand(m.job, m.node), "sh", "-c", script)
	}
	return append(m.host.SSHCommand(m.index()), "exec sh -c '"+script+"'")
}

func (m *Machine) index() int { return slices.Index(m.host.Machines(), m.Name) }

// Close has every machine clean up, and gives up the allocations. It may be called again.
func (f *Fleet) Close() error {
	errs := make([]error, len(f.Machines))
	_ = Each(context.Background(), f.Machines, func(_ context.Context, i int, m *Machine) error {
		if !m.leaving.Swap(true) {
			errs[i] = m.close()
		}
		return nil
	})
	for _, release := range f.releases {
		errs = append(errs, release())
	}
	f.releases = nil
	return errors.Join(errs...)
}
