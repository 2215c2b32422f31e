package provision

import (
	"context"
	"fmt"
	"time"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision/gpu"
	"assay/stages/internal/provision/process"
)

// Server is what one kind of server does on a machine. What other areas may ask of the kind is in plan.Provision.
type Server interface {
	// pin identifies what the machine will execute or serve.
	pin(context.Context, pinner) ([]record.Program, error)
	// observe adds what the machine gives the server, beyond what the plan says.
	observe(*survey)
	// computes is false if the server only passes requests on. An idle card beside it would pass for the one at work.
	computes() bool
	// defaultCards are the cards to watch if the pipeline names none.
	defaultCards(*Cards) []*gpu.Card

	// Start starts one replica. It is asked only if the provision is Started.
	Start(Launch) (Process, error)
	// attach fills in how a server is called, where no start says so.
	attach(*Pool, *Instance) error
	// opened says why a replica is not worth a call yet, where a connection does not tell.
	opened(server *Instance, replica int) error
	// accepts says why a server with no ready path is not ready.
	accepts(ctx context.Context, address string) error
	// diagnose adds the likely cause to the error of a replica that did not become ready.
	diagnose(*Instance, error) error
	// readAbout keeps what a server that is ready says of itself.
	readAbout(context.Context, *Instance) error
	// locate looks for the cards that the server uses.
	locate(*Cards, *Instance) whereabouts
}

// ServerOf gives the Server of a provision's kind.
func ServerOf(provision *plan.Provision) Server {
	plain := plainServer{provision}
	switch provision.Class() {
	case plan.KindProcess:
		return processServer{plain}
	case plan.KindContainer:
		return containerServer{plain}
	case plan.KindEngine:
		return engineServer{plain}
	case plan.KindEndpoint:
		return endpointServer{plain}
	}
	return plain
}

// Launch asks for one replica.
type Launch struct {
	// IP and Port are where it must listen.
	IP   string
	Port int
	// Spec has all but the command: the folder, the log, and an environment that shows the server's cards.
	Spec process.Spec

	pool  *Pool
	cards []*gpu.Card
}

// Process is a replica that was started, as a *process.Tree is.
type Process interface {
	Exited() <-chan struct{}
	Err() error
	Stop(grace time.Duration) error
	PIDs() []int
	CPUTime() (time.Duration, error)
	Listens(port int) (bool, error)
}

// plainServer does what most kinds do. Each kind embeds it, and replaces what differs.
type plainServer struct{ provision *plan.Provision }

func (plainServer) pin(context.Context, pinner) ([]record.Program, error) { return nil, nil }
func (plainServer) observe(*survey)                                       {}
func (plainServer) computes() bool                                        { return true }
func (plainServer) defaultCards(c *Cards) []*gpu.Card                     { return c.byDefault }
func (plainServer) attach(*Pool, *Instance) error                         { return nil }
func (plainServer) opened(*Instance, int) error                           { return nil }
func (plainServer) diagnose(_ *Instance, err error) error                 { return err }
func (plainServer) readAbout(context.Context, *Instance) error            { return nil }

func (plainServer) accepts(ctx context.Context, address string) error { return connects(ctx, address) }

func (s plainServer) Start(Launch) (Process, error) {
	return nil, fmt.Errorf("a run does not start a provision of kind %q", s.provision.Kind)
}

func (plainServer) locate(c *Cards, server *Instance) whereabouts {
	var pids []int
	for _, r := range server.replicas {
		if !r.delegated.Load() {
			pids = append(pids, r.tree.PIDs()...)
		}
	}
	return c.locate(pids, pids)
}
