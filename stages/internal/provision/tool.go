package provision

import (
	"context"
	"fmt"
	"io"
	"time"

	"assay/internal/plan"
	"assay/stages/internal/provision/process"
)

// tool is the latest program that ran as the load.
type tool struct {
	tree *process.Tree
	// before is the processor time of those before it, so that the sum never falls.
	before time.Duration
}

func (p *Pool) lastTool() tool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.tool
}

// RunTool runs a program as a cell's load, on the cards that are watched.
// It stores the output in file, and closes that.
// Unless the program or its output fails, it then calls read, whose error gets the end of the output.
func (p *Pool) RunTool(
	ctx context.Context, cell *plan.Cell, command []string, env map[string]string, file io.WriteCloser,
	read func() error,
) error {
	spec := p.Executor.spec()
	spec.Env = p.Cards.show(spec.Env, p.Cards.watched(cell), cell.Request.Command.Env)
	spec.Started = func(tree *process.Tree) {
		before, _ := p.ToolCPU() // an ended tree gives no error
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.tool = tool{tree, before}
	}
	tail, err := p.Executor.run(ctx, spec, command, env, cell.Request.Timeout.Std(), file)
	if err != nil {
		return err
	}
	if err := read(); err != nil {
		return fmt.Errorf("%s: %w%s", command[0], err, quoteOutput(tail))
	}
	return nil
}

// ToolCPU is the processor time of all the programs that have run as the load. It may be called at any time.
func (p *Pool) ToolCPU() (time.Duration, error) {
	last := p.lastTool()
	if last.tree == nil {
		return 0, nil
	}
	used, err := last.tree.CPUTime()
	return last.before + used, err
}
