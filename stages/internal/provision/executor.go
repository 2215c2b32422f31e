package provision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"assay/internal/plan"
	"assay/stages/internal/provision/process"
	"assay/stages/internal/provision/secret"
)

// Executor runs a plan's commands, all in the same folder and environment.
type Executor struct {
	Plan *plan.Plan
	// Executable is assay itself, and Supervisor the command line that makes it call process.Supervise.
	Executable string
	Supervisor []string
	Scrubber   *secret.Scrubber

	served map[string]string         // by a model setting's value, what Pin found it to mean
	images map[[3]string]pinnedImage // by imageKey
}

func (e *Executor) spec() process.Spec {
	return process.Spec{Helper: e.Supervisor, Env: Environ(), Dir: e.Plan.Dir}
}

// Run runs a command to its end and gives the last lines that it printed.
// It stores all its output in file, if that is not nil, and closes it.
func (e *Executor) Run(
	ctx context.Context, command []string, env map[string]string, limit time.Duration, file io.WriteCloser,
) (string, error) {
	return e.run(ctx, e.spec(), command, env, limit, file)
}

func (e *Executor) run(
	ctx context.Context, spec process.Spec, command []string, env map[string]string, limit time.Duration,
	file io.WriteCloser,
) (string, error) {
	limited, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not end within %s", limit))
	defer cancel()
	output := newLog(file, e.Scrubber)
	spec.Command, spec.Output = command, output
	for name, value := range env {
		spec.Env = setEnv(spec.Env, name, value)
	}
	err := errors.Join(process.Run(limited, spec), output.Close())
	if err != nil && ctx.Err() == nil {
		err = fmt.Errorf("%s: %w%s", command[0], err, quoteOutput(output.tail()))
	}
	return output.tail(), err
}

// RevealAll gives a command as it is to be run, with its placeholders filled in.
func RevealAll(command []plan.Text, expand func(string) string) []string {
	arguments := make([]string, len(command))
	for i, text := range command {
		arguments[i] = expand(text.Reveal())
	}
	return arguments
}
