//go:build linux

package measure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"assay/internal/record"
	"assay/stages/internal/hosts"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/warmup"
)

// warmUp takes the steps of the cell's warmup block. There is no traffic before a cold start or another tool's load.
func (o *observation) warmUp(ctx context.Context, withTraffic bool) error {
	settings := o.cell.Warmup
	if settings == nil {
		return nil
	}
	act := func(kind string) func() (string, error) {
		return func() (string, error) {
			o.Progress.Step("%s", kind)
			return "", hosts.Tell(ctx, o.Fleet.Find(o.placement.Target...), agent.Act, kind)
		}
	}
	traffic := func() (string, error) {
		o.Progress.Step("warming up")
		err := hosts.Tell(ctx, o.generators, agent.Connect, agent.None{})
		if err == nil {
			_, err = o.send(ctx, o.phase(record.PhaseWarmup, settings.Requests, settings.Duration), 0)
		}
		return "", err
	}
	for _, step := range []struct {
		kind   string
		wanted bool
		run    func() (detail string, err error)
	}{
		{record.EventBefore, settings.Before != nil, act(record.EventBefore)},
		{record.EventCoolDown, settings.CoolBelowC > 0, func() (string, error) { return o.coolDown(ctx) }},
		{record.EventWarmup, withTraffic && (settings.Requests > 0 || settings.Duration > 0), traffic},
		{record.EventReset, settings.Reset != nil, act(record.EventReset)},
	} {
		if !step.wanted {
			continue
		}
		started := o.Clock.Now()
		detail, err := step.run()
		if err != nil {
			return fmt.Errorf("warmup %q, %s: %w", settings.Name, step.kind, err)
		}
		if err := o.draft.AddEvents(
			[]record.Event{{
				Time: started, End: o.Clock.Now(), Kind: step.kind, Subject: o.cell.Target, Detail: detail,
			}}); err != nil {
			return err
		}
	}
	return nil
}

func (o *observation) coolDown(ctx context.Context) (detail string, err error) {
	all := []warmup.Cooled{warmup.Skipped(o.noGPU)}
	if len(o.watching) > 0 {
		all, err = hosts.Ask(ctx, o.watching, agent.CoolDown, agent.None{})
	}
	var details []string
	for i, cooled := range all {
		if cooled.Note != "" && !slices.Contains(o.attempt.Notes, cooled.Note) {
			o.attempt.Notes = append(o.attempt.Notes, cooled.Note)
		}
		details = append(details, cooled.Detail)
		if len(all) > 1 {
			details[i] += " on " + o.watching[i].Name
		}
	}
	return strings.Join(details, ", "), err
}
