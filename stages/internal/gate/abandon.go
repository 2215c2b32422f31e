package gate

import (
	"slices"
	"strings"
	"sync"

	"assay/internal/plan"
	"assay/internal/record"
)

// Hopeless is an error that ends an attempt and its cell, but not the run.
type Hopeless struct {
	Reason string
	// OfLoad is set if a lighter load might have fared better.
	OfLoad bool
}

func (h Hopeless) Error() string { return h.Reason }

// canBackDown reports whether the attempt is a search's probe, and there is a lighter one to try.
func canBackDown(cell *plan.Cell, attempt *record.Attempt) bool {
	return attempt.Probe != nil && attempt.Probe.Value > cell.Load.Search.Min
}

// Abandon records why an attempt was cut short. To a search, that is only a probe that does not hold.
func Abandon(cell *plan.Cell, attempt *record.Attempt, h Hopeless) {
	if h.OfLoad && canBackDown(cell, attempt) {
		attempt.Window = nil // a part of it might meet the condition
		attempt.Probe.Decision = record.Decision{Gate: plan.LoadSearch, Verdict: record.Fail, Message: h.Reason}
		return
	}
	attempt.Abandoned, attempt.Interrupted, attempt.Reasons = h.Reason, true, []string{h.Reason}
}

// Refused judges a phase whose requests the target would not serve. It gives a Hopeless unless the attempt goes on.
func Refused(cell *plan.Cell, attempt *record.Attempt, phase record.Phase, reason string, ranToEnd bool) error {
	switch {
	case phase == record.PhaseWarmup:
		return Hopeless{"in the warm-up, " + reason, true}
	case !ranToEnd:
		return Hopeless{reason, true}
	case !canBackDown(cell, attempt):
		attempt.Abandoned = reason // the window stands and fails its errors gate, but no other follows
	}
	return nil
}

// Outages has the servers that could not be started, so that no other cell waits for them again. Lanes may share it.
type Outages struct {
	Plan       *plan.Plan
	Placements []plan.Placement // by cell

	errors sync.Map // by setting
}

// setting is a provision on the machines that a cell puts it on.
type setting struct {
	provision int
	machines  string
}

func (o *Outages) settingOf(cell *plan.Cell, provision int) setting {
	return setting{provision, strings.Join(o.Placements[cell.ID].Machines[provision], " ")}
}

// Add notes that a provision could not be started where the cell puts it.
func (o *Outages) Add(cell *plan.Cell, provision int, h Hopeless) {
	o.errors.Store(o.settingOf(cell, provision), h)
}

// Stops gives the error of a server that the cell needs and that could not be started, or nil.
func (o *Outages) Stops(cell *plan.Cell) error {
	for _, index := range cell.Provisions {
		if err, failed := o.errors.Load(o.settingOf(cell, index)); failed {
			return err.(error)
		}
	}
	return nil
}

// StopAll reports whether no cell is left that could be measured.
func (o *Outages) StopAll() bool {
	return !slices.ContainsFunc(o.Plan.Cells, func(cell plan.Cell) bool { return o.Stops(&cell) == nil })
}
