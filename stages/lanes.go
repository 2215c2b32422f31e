//go:build linux

package stages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"assay/internal/plan"
	"assay/stages/internal/measure"
)

// lane is trials that follow one another on machines that no other lane uses meanwhile.
type lane struct {
	measure.Bench
	number int   // 0 if it is the only one
	trials []int // indices in the schedule
	// tainted is set when an XID error may have damaged the servers that are up.
	tainted bool
}

// stretches cuts the schedule into stretches that follow one another:
// a parallel measure with its lanes, or other measures in one.
func (r *runner) stretches(schedule []plan.Trial) (stretches [][]*lane) {
	laneOf := r.plan.Lanes()
	measureOf := func(i int) string { return r.plan.Cells[schedule[i].Cell].Measure }
	for from, to := 0, 0; from < len(schedule); from = to {
		whole := &lane{Bench: measure.Bench{Run: r.Run}}
		byNumber := make([]*lane, plan.MaxMachines)
		for ; to < len(schedule) && measureOf(to) == measureOf(from); to++ {
			number := laneOf[schedule[to].Cell]
			if byNumber[number] == nil {
				byNumber[number] = &lane{Bench: measure.Bench{Run: r.Run}, number: number + 1}
			}
			byNumber[number].trials, whole.trials = append(byNumber[number].trials, to), append(whole.trials, to)
		}
		lanes := slices.DeleteFunc(byNumber, func(l *lane) bool { return l == nil })
		switch last := len(stretches) - 1; {
		case len(lanes) > 1 && r.apart(lanes, schedule):
			stretches = append(stretches, lanes)
		case last >= 0 && len(stretches[last]) == 1:
			stretches[last][0].trials = append(stretches[last][0].trials, whole.trials...)
		default:
			stretches = append(stretches, []*lane{whole})
		}
	}
	return stretches
}

// apart reports whether no machine is in two lanes.
func (r *runner) apart(lanes []*lane, schedule []plan.Trial) bool {
	users := map[string]*lane{}
	for _, l := range lanes {
		for _, i := range l.trials {
			cell := &r.plan.Cells[schedule[i].Cell]
			for _, machine := range r.Fleet.Placements[cell.ID].All(cell) {
				if users[machine] != nil && users[machine] != l {
					return false
				}
				users[machine] = l
			}
		}
	}
	return true
}

// measureAtOnce runs lanes to their ends, and takes their servers down. An error in one stops them all.
func (r *runner) measureAtOnce(ctx context.Context, lanes []*lane, schedule []plan.Trial) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	r.estimate.AtOnce = len(lanes)
	var (
		running sync.WaitGroup
		once    sync.Once
		errs    = make([]error, 1+len(lanes))
	)
	for i, l := range lanes {
		running.Go(func() {
			if err := r.measureLane(ctx, l, schedule); err != nil {
				once.Do(func() { errs[0] = err })
				stop(err)
			}
			r.reporter.Task("finishing")
			errs[1+i] = l.Release(nil, true)
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

func (r *runner) measureLane(ctx context.Context, l *lane, schedule []plan.Trial) error {
	for _, i := range l.trials {
		for trial := schedule[i]; !r.ledger.Done(trial); {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			task := fmt.Sprintf("[%d/%d] %s, round %d", i+1, len(schedule), r.plan.Cells[trial.Cell].Label(),
				trial.Repeat)
			r.reporter.Task(task)
			if err := r.attempt(ctx, l, trial, task); err != nil {
				return err
			}
		}
	}
	return nil
}
