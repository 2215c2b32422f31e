//go:build linux

package hosts

import (
	"context"
	"errors"

	"assay/stages/internal/hosts/agent"
)

// localLauncher keeps the agent of the runner's machine in the runner's process.
type localLauncher struct {
	alwaysThere
	config agent.Config
}

func (l localLauncher) Launch(context.Context, *Machine) (Connection, error) {
	return inProcess{agent.New(l.config)}, nil
}

// inProcess is an agent whose Ops are plain function calls, so it is never called by name.
type inProcess struct{ agent *agent.Agent }

func (c inProcess) Agent() *agent.Agent                        { return c.agent }
func (inProcess) Call(context.Context, string, any, any) error { return errors.ErrUnsupported }
func (inProcess) Lost() bool                                   { return false }
func (c inProcess) Close() error                               { return c.agent.Close() }
