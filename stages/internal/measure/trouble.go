//go:build linux

package measure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/internal/record"
	"assay/stages/internal/gate"
	"assay/stages/internal/hosts"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/provision"
	"assay/stages/internal/provision/secret"
)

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
		if hopeless := gate.Refused(o.cell, o.attempt, phase, reason, err == nil); hopeless != nil {
			return hopeless
		}
		o.remarks.refusal = trouble.Words
	}
	return err
}

// notStarted judges a provision's failure to come up. A server that other cells do without ends only its own.
func (o *observation) notStarted(ctx context.Context, d *deployed, cause error) error {
	d.failed = true
	err := fmt.Errorf("provision %q: %w", d.provision.Name, cause)
	if ctx.Err() != nil || !d.provision.Serves() || slices.ContainsFunc(o.machines, (*hosts.Machine).Lost) {
		return err
	}
	message := secret.For(o.Fleet.Plan).String(cause.Error())
	reason := fmt.Sprintf("provision %q could not start: %s", d.provision.Name, provision.InOneLine(message))
	ended := gate.Hopeless{Reason: reason}
	o.Outages.Add(o.cell, d.index, ended)
	if o.Outages.StopAll() {
		return err
	}
	for line := range strings.Lines(fmt.Sprintf("provision %q: %s", d.provision.Name, message)) {
		o.Progress.Line("%s", strings.TrimSuffix(line, "\n"))
	}
	return ended
}
