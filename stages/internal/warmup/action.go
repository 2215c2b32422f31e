package warmup

import (
	"context"
	"fmt"
	"strings"

	"assay/internal/plan"
	"assay/stages/internal/provision"
)

// Act runs a before or reset block:
// its command once, with output to the named log, or its call on each replica of the target.
// Before a cold start there is no target yet, and only a command can be run.
func Act(
	ctx context.Context, action *plan.Action, pool *provision.Pool, target *provision.Instance, logName string,
) error {
	expand := pool.Expand
	if target != nil {
		expand = func(text string) string {
			return strings.ReplaceAll(pool.Expand(text), plan.TargetURL, target.URLs[0])
		}
	}
	if len(action.Command) > 0 {
		log, err := pool.OpenLog(logName)
		if err == nil {
			_, err = pool.Executor.Run(ctx, provision.RevealAll(action.Command, expand), nil, action.Timeout.Std(), log)
		}
		return err
	}
	call := provision.Call{
		Method: action.Method, Path: expand(action.Path.Reveal()), Body: expand(action.Body.Reveal()),
		Headers: provision.Reveal(action.Headers, expand),
	}
	ctx, cancel := context.WithTimeout(ctx, action.Timeout.Std())
	defer cancel()
	for _, address := range target.URLs {
		if _, err := target.Call(ctx, address, call); err != nil {
			return fmt.Errorf("%s %s on %s: %w", action.Method, action.Path, target.Name(), err)
		}
	}
	return nil
}
