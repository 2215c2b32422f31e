//go:build linux

package measure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/hosts"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/provision"
	"assay/stages/internal/provision/secret"
)

// hopeless ends an attempt and its cell, but not the run.
type hopeless struct {
	reason string
	// ofLoad is set if a lighter load might have fared better.
	ofLoad bool
}

func (h hopeless) Error() string { return h.reason }

// canBackDown reports whether the attempt is a search's probe, and there is a lighter one to try.
func (o *observation) canBackDown() bool {
	return o.attempt.Probe != nil && o.attempt.Probe.Value > o.cell.Load.Search.Min
}

// abandon records why the attempt was cut short. To a search, that is only a probe that does not hold.
func (o *observation) abandon(h hopeless) {
	reason, attempt := secret.For(o.Fleet.Plan).String(h.reason), o.attempt
	if h.ofLoad && o.canBackDown() {
		attempt.Window = nil // a part of it might meet the condition
		attempt.Probe.Decision = record.Decision{Gate: plan.LoadSearch, Verdict: record.Fail, Message: reason}
		return
	}
	attempt.Abandoned, attempt.Interrupted, attempt.Reasons = reason, true, []string{reason}
}

// heed takes in what the generators met in a phase, and gives the error that ends the attempt, if any.
func (o *observation) heed(phase record.Phase, parts []agent.Sent, err error) error {
	for _, part := range parts {
		trouble, reason := part.Trouble, string(part.Trouble.Hopeless)
		if phase == record.PhaseMeasure {
			o.attempt.RateLimited = o.attempt.RateLimited || trouble.RateLimited
			o.remarks.fileCap = max(o.remarks.fileCap, trouble.FileCap)
		}
		if reason == "" {
			continue
		}
		if trouble.Words != "" {
			reason += " (" + strings.TrimPrefix(trouble.Words, fmt.Sprintf("status %d, ", trouble.Status)) + ")"
		}
		if phase == record.PhaseWarmup {
			return hopeless{"in the warm-up, " + reason, true}
		}
		if err != nil {
			return hopeless{reason, true}
		}
		// A window that ran to its end stands, and fails its errors gate.
		o.remarks.refusal = trouble.Words
		if !o.canBackDown() {
			o.attempt.Abandoned = reason
		}
	}
	return err
}

// setting is a provision on the machines that a cell puts it on.
type setting struct {
	provision int
	machines  string
}

func (r *Run) settingOf(cell, provision int) setting {
	return setting{provision, strings.Join(r.Fleet.Placements[cell].Machines[provision], " ")}
}

// lacksServer gives the error of a server that a cell needs and that could not be started earlier, or nil.
func (r *Run) lacksServer(cell *plan.Cell) error {
	for _, index := range cell.Provisions {
		if err, failed := r.NotStarted.Load(r.settingOf(cell.ID, index)); failed {
			return err.(error)
		}
	}
	return nil
}

// notStarted judges a provision's failure to come up. A server that other cells do without ends only its own.
func (o *observation) notStarted(ctx context.Context, d *deployed, cause error) error {
	d.failed = true
	err := fmt.Errorf("provision %q: %w", d.provision.Name, cause)
	if ctx.Err() != nil || d.provision.GPU != nil || slices.ContainsFunc(o.machines, (*hosts.Machine).Lost) {
		return err
	}
	message := secret.For(o.Fleet.Plan).String(cause.Error())
	reason := fmt.Sprintf("provision %q could not start: %s", d.provision.Name, provision.InOneLine(message))
	ended := hopeless{reason: reason}
	o.NotStarted.Store(o.settingOf(o.cell.ID, d.index), ended)
	if !slices.ContainsFunc(o.Fleet.Plan.Cells, func(cell plan.Cell) bool { return o.lacksServer(&cell) == nil }) {
		return err
	}
	for line := range strings.Lines(fmt.Sprintf("provision %q: %s", d.provision.Name, message)) {
		o.Progress.Line("%s", strings.TrimSuffix(line, "\n"))
	}
	return ended
}
