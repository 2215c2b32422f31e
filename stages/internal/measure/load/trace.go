package load

import (
	"errors"

	"assay/internal/plan"
	"assay/stages/internal/measure/pace"
	"assay/stages/internal/measure/workload"
)

// trace sends requests at the recorded times of the phase's inputs.
type trace struct{ paced }

func newTrace(load plan.Load, replicas int) (model, error) {
	t := trace{paced{load, replicas}}
	return t, t.check()
}

// fit ends the phase with the trace, since a window that outlasted it would count idle time against the server.
func (trace) fit(p Phase) (Phase, error) {
	rows, ok := p.Inputs.(workload.Trace)
	if !ok || rows.Len() == 0 {
		return p, errors.New("the phase has no trace to play")
	}
	outlasts := int64(p.Duration) > rows.Offset(rows.Len()-1)
	if p.Requests > rows.Len() || (p.Requests == 0 && (p.Duration == 0 || outlasts)) {
		p.Requests, p.Duration = rows.Len(), 0
	}
	return p, nil
}

func (t trace) drive(r *run) {
	rows := r.phase.Inputs.(workload.Trace)
	t.follow(r, pace.Replay(rows.Len(), rows.Offset))
}
