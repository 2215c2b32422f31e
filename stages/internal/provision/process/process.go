// Package process runs a command so that neither it nor any descendant outlives the runner.
//
// Each command runs under a helper, a second copy of this program. The helper adopts the command's
// orphans, so the tree is exactly the helper's descendants, and it ends them when the runner's pipe
// closes, which the kernel does however the runner dies.
package process

import (
	"context"
	"errors"
	"io"
	"time"
)

const (
	// startWait bounds the start of the helper and the command, which may be read from a slow disk.
	startWait = time.Minute
	// shortGrace is the time from TERM to KILL when nobody chose one.
	shortGrace = 2 * time.Second
	// killWait bounds the wait after KILL. A process that frees much GPU memory takes seconds to go.
	killWait = 30 * time.Second
	// drainWait bounds the wait for output when a process outside the tree was handed its pipe.
	drainWait = 2 * time.Second
)

// Spec says what to run.
type Spec struct {
	// Helper is the command line that makes this program call Supervise with any further arguments.
	Helper []string
	// Command is looked up in Env's PATH or, if it has a slash, from Dir.
	Command []string
	Env     []string // the whole environment
	Dir     string
	Output  io.Writer // takes standard output and error; may be nil
	// Scratch, if set, is a folder that is removed when the tree has ended or failed to start,
	// even if the runner was killed.
	Scratch string
	// Started, if set, is given the tree of a Run as soon as the command is running.
	Started func(*Tree)
}

// Run runs a command to its end, and then ends whatever it left behind.
// If ctx ends first, so does the tree, and the error is ctx's cause.
func Run(ctx context.Context, spec Spec) error {
	tree, err := start(ctx, spec, true)
	if err != nil {
		return err
	}
	if spec.Started != nil {
		spec.Started(tree)
	}
	select {
	case <-tree.Exited():
		return tree.Err()
	case <-ctx.Done():
		return errors.Join(context.Cause(ctx), tree.Stop(shortGrace))
	}
}

// Start starts a server. If the command succeeds and leaves descendants, as a daemon does, the tree
// runs on until the last has gone. If it fails, they are ended.
func Start(spec Spec) (*Tree, error) {
	return start(context.Background(), spec, false)
}
