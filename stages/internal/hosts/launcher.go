//go:build linux

package hosts

import (
	"context"

	"assay/internal/plan"
	"assay/stages/internal/hosts/agent"
)

// Launcher gets the machines of one kind of host, and starts an agent on each.
// One serves all of a run's hosts of its kind.
type Launcher interface {
	// Allocate waits until the run may use the machines. Those of one host follow one another.
	Allocate(context.Context, []*Machine) error
	// Launch starts a machine's agent, and fills in what it learns of the machine's Address. Several may run at once.
	Launch(context.Context, *Machine) (Connection, error)
	// Release gives up whatever Allocate got, even if that failed. It may be called again.
	Release() error
}

// Connection leads to an agent.
type Connection interface {
	agent.Site
	// Lost reports whether the agent can no longer be reached.
	Lost() bool
	// Close waits for the agent to clean up and go. It may be called again.
	Close() error
}

// Options is what launching agents takes.
type Options struct {
	// Agent is that of the runner's own machine. Its Progress and Supervisor serve every Launcher.
	Agent  agent.Config
	Binary Binary
	// Lost is told of a machine that goes away, whenever that is.
	Lost func(error)
}

// Launchers gives those of one run, by the Kind of a host's plan.Reach.
func Launchers(options Options) map[string]Launcher {
	return map[string]Launcher{
		plan.ReachLocal: localLauncher{config: options.Agent},
		plan.ReachSSH:   sshLauncher{options: options},
		plan.ReachSlurm: &slurmLauncher{options: options},
	}
}

// alwaysThere is embedded by a Launcher whose machines need no allocation.
type alwaysThere struct{}

func (alwaysThere) Allocate(context.Context, []*Machine) error { return nil }
func (alwaysThere) Release() error                             { return nil }
