package load

import (
	"assay/internal/fault"
	"assay/internal/plan"
)

// model is a kind of load. It is called once a phase, and never for a request.
type model interface {
	// slots gives how many requests may be in flight, and how many slots Connect prepares, over all shares.
	slots() (all, ahead int)
	// fit gives the phase the length that the model can fill.
	fit(Phase) (Phase, error)
	// drive begins the phase's window, and returns when every request that was due has its row.
	drive(r *run)
}

// models has each kind of load that a generator sends. A search and a cold start are made of these.
var models = map[string]func(load plan.Load, replicas int) (model, error){
	plan.LoadClosed: newClosed,
	plan.LoadOpen:   newOpen,
	plan.LoadBatch:  newBatched,
	plan.LoadTrace:  newTrace,
}

func newModel(load plan.Load, replicas int) (model, error) {
	build, known := models[load.Kind]
	if !known {
		return nil, fault.BadInputf("unknown kind of load %q", load.Kind)
	}
	return build(load, replicas)
}

// fixedClients is the part that models with a set number of clients share.
type fixedClients int

func (n fixedClients) check() error {
	if n < 1 {
		return fault.BadInputf("a load needs at least one client, not %d", n)
	}
	return nil
}

func (n fixedClients) slots() (all, ahead int) { return int(n), int(n) }

func (fixedClients) fit(p Phase) (Phase, error) { return p, nil }
