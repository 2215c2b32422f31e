package warmup

import (
	"context"
	"fmt"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision"
)

// Act runs a cell's before or reset block, as that kind of event names it, on one machine: its command once, with
// output to the named log, or its call on each of the machine's replicas of the target.
func Act(ctx context.Context, pool *provision.Pool, cell *plan.Cell, kind, logName string) (err error) {
	index := cell.Provisions[len(cell.Provisions)-1]
	action, target := cell.Warmup.Before, pool.Here(index)
	if kind == record.EventReset {
		action = cell.Warmup.Reset
	}
	if target == nil && len(action.Command) == 0 {
		return nil // another machine of an endpoint's host makes the call
	}
	// Before a cold start, the target is up nowhere.
	if _, up := pool.Known[index]; target == nil && up {
		target, err = pool.Whole(index)
		if err != nil {
			return err
		}
	}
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
