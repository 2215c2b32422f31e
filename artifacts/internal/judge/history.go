package judge

import (
	"fmt"
	"slices"

	"assay/internal/plan"
	"assay/internal/record"
)

// History checks that attempts were kept and set aside as their gates decided. It never chooses among them.
type History struct {
	plan     *plan.Plan
	trials   map[plan.Trial]*trialSoFar
	progress *Progress
}

type trialSoFar struct {
	attempts   int
	settledBy  int
	rejections map[string]int // by gate
}

// NewHistory starts before the first attempt.
func NewHistory(lock *record.Lock) *History {
	return &History{lock.Plan, map[plan.Trial]*trialSoFar{}, NewProgress(lock)}
}

func (h *History) trialOf(attempt *record.Attempt) *trialSoFar {
	key := plan.Trial{Cell: attempt.Cell, Repeat: attempt.Repeat}
	if h.trials[key] == nil {
		h.trials[key] = &trialSoFar{rejections: map[string]int{}}
	}
	return h.trials[key]
}

func (h *History) rejectors(attempt *record.Attempt) []*plan.Gate {
	return slices.DeleteFunc(h.plan.TrialGates(attempt.Cell), func(gate *plan.Gate) bool {
		return gate.OnFail != plan.OnRetry ||
			!slices.ContainsFunc(attempt.Gates, func(d record.Decision) bool {
				return d.Gate == gate.Name && d.Verdict == record.Fail
			})
	})
}

// Add takes the next attempt.
func (h *History) Add(attempt *record.Attempt) {
	trial := h.trialOf(attempt)
	trial.attempts++
	h.progress.Add(*attempt)
	if attempt.Final {
		trial.settledBy = attempt.ID
	}
	for _, gate := range h.rejectors(attempt) {
		if !attempt.Interrupted {
			trial.rejections[gate.Name]++
		}
	}
}

// Check says what cannot be true of the next attempt. faulted is whether its events hold a fault.
func (h *History) Check(attempt *record.Attempt, faulted bool) (complaints []string) {
	complain := func(wrong bool, format string, args ...any) {
		if wrong {
			complaints = append(complaints, fmt.Sprintf(format, args...))
		}
	}
	cell, trial, rejectors := &h.plan.Cells[attempt.Cell], h.trialOf(attempt), h.rejectors(attempt)
	repeats := h.plan.Measure(cell.Measure).StoppingRule().MostTrials()
	complain(attempt.Repeat < 1 || attempt.Repeat > repeats, "it is of round %d, and the plan has %s", attempt.Repeat,
		count(repeats, "round"))
	complain(attempt.Repeat <= repeats && trial.settledBy == 0 && h.progress.Finished(attempt.Cell),
		"it was measured after a look had settled its cell")
	complain(attempt.Try != trial.attempts+1, "it is try %d of its trial, which has %s before it", attempt.Try,
		count(trial.attempts, "attempt"))
	complain(trial.settledBy != 0, "it repeats a trial that attempt %d had settled", trial.settledBy)
	complain(attempt.Probe != nil && cell.Load.Search == nil, "it is a probe, and its cell has no search")
	complain(attempt.Final && attempt.Interrupted, "it settles its trial, though it was cut short")
	for _, gate := range h.plan.TrialGates(attempt.Cell) {
		complain(trial.rejections[gate.Name] > gate.Retries && attempt.Probe == nil,
			"gate %s had no retry left", gate.Name)
	}
	searchGoesOn := false
	if probe := attempt.Probe; probe != nil && cell.Load.Search != nil {
		holds := probe.Decision.Verdict == record.Pass
		searchGoesOn = (holds && !probe.Confirms) || (!holds && probe.Value > cell.Load.Search.Min)
	}
	if !attempt.Valid {
		complain(len(rejectors) == 0 && !faulted && !attempt.Interrupted && !searchGoesOn,
			"it is set aside, though no gate rejects it and no fault is recorded")
		return complaints
	}
	complain(!attempt.Final || attempt.Window == nil || len(attempt.Reasons) > 0,
		"it counts as valid, though it is not final, has no window, or has a reason to be set aside")
	complain(searchGoesOn, "it counts as valid, though it does not end its search")
	complain(faulted, "it counts as valid, though a fault is recorded")
	for _, gate := range rejectors {
		complain(true, "it counts as valid, though gate %s rejects it", gate.Name)
	}
	return complaints
}
