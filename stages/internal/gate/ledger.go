package gate

import (
	"slices"
	"sync"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/search"
)

// Ledger has a run's attempts so far, and says from them which trials are still wanted. Lanes may share it.
type Ledger struct {
	plan *plan.Plan

	mutex    sync.Mutex
	attempts map[plan.Trial][]record.Attempt
	progress *artifacts.Progress
	// abandoned has the cells that this process has given up. Those of an earlier one get another chance.
	abandoned map[int]bool
}

// NewLedger starts from the attempts that a resumed run has stored.
func NewLedger(p *plan.Plan, progress *artifacts.Progress, stored []record.Attempt) *Ledger {
	l := &Ledger{
		plan: p, attempts: map[plan.Trial][]record.Attempt{},
		progress: progress, abandoned: map[int]bool{},
	}
	for _, attempt := range stored {
		l.Add(attempt)
	}
	clear(l.abandoned)
	return l
}

func trialOf(attempt *record.Attempt) plan.Trial {
	return plan.Trial{Cell: attempt.Cell, Repeat: attempt.Repeat}
}

// Add takes in an attempt that has been stored.
func (l *Ledger) Add(attempt record.Attempt) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	trial := trialOf(&attempt)
	l.progress.Add(attempt)
	if attempt.Abandoned != "" {
		l.abandoned[trial.Cell] = true
	}
	l.attempts[trial] = append(l.attempts[trial], attempt)
}

// Attempts gives those of a trial so far.
func (l *Ledger) Attempts(trial plan.Trial) []record.Attempt {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.attempts[trial]
}

// Ended reports whether a cell gets no further attempt: it has enough trials by its rule, or it was abandoned.
func (l *Ledger) Ended(cell int) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.abandoned[cell] || l.progress.Finished(cell)
}

// Done reports whether a trial gets no further attempt.
func (l *Ledger) Done(trial plan.Trial) bool {
	final := func(attempt record.Attempt) bool { return attempt.Final }
	return l.Ended(trial.Cell) || slices.ContainsFunc(l.Attempts(trial), final)
}

// Judge decides whether an attempt stands, once its gates have their verdicts.
func (l *Ledger) Judge(attempt *record.Attempt, faults []record.Event) {
	Settle(attempt, l.Attempts(trialOf(attempt)), l.plan.TrialGates(attempt.Cell), faults)
	if attempt.Probe != nil {
		search.Settle(l.plan.Cells[attempt.Cell].Load.Search, attempt)
	}
}
