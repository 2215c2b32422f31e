package artifacts

import (
	"assay/artifacts/internal/judge"
	"assay/internal/record"
)

// Progress follows a run attempt by attempt, and says which cells have enough trials.
type Progress = judge.Progress

// NewProgress starts before the first attempt of a run with that lock.
func NewProgress(lock *record.Lock) *Progress { return judge.NewProgress(lock) }

// NewProgress starts before the first attempt of the writer's run.
func (w *Writer) NewProgress() *Progress { return NewProgress(w.lock) }
