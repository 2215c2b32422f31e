// Package warmup prepares a server and its cards for a window: the before block, the cool-down, traffic and the reset.
package warmup

import (
	"context"
	"fmt"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/clock"
	"assay/stages/internal/measure/progress"
)

// Stage is the warm-up of one attempt. Its functions reach the attempt's machines.
type Stage struct {
	Cell     *plan.Cell
	Attempt  *record.Attempt // gets the notes
	Clock    clock.Clock
	Progress progress.Teller
	Store    func([]record.Event) error

	// Act has the target's machines call the function of that name.
	Act func(ctx context.Context, kind string) error
	// Cool has each machine that watches cards call CoolCards. With no such machine, it gives one that is Skipped.
	Cool func(context.Context) ([]Cooled, error)
	// Send sends the cell's load. It is nil before a cold start or another tool's load, which get no traffic.
	Send func(ctx context.Context, requests int64, duration plan.Duration) error
}

// Run takes the steps of the cell's warmup block, and stores an event for each.
func (s Stage) Run(ctx context.Context) error {
	settings := s.Cell.Warmup
	if settings == nil {
		return nil
	}
	for _, step := range []struct {
		kind   string
		wanted bool
		run    func(context.Context, *record.Event) error
	}{
		{record.EventBefore, settings.Before != nil, s.act},
		{record.EventCoolDown, settings.CoolBelowC > 0, s.coolDown},
		{record.EventWarmup, s.Send != nil && (settings.Requests > 0 || settings.Duration > 0), s.traffic},
		{record.EventReset, settings.Reset != nil, s.act},
	} {
		if !step.wanted {
			continue
		}
		event := record.Event{Time: s.Clock.Now(), Kind: step.kind, Subject: s.Cell.Target}
		if err := step.run(ctx, &event); err != nil {
			return fmt.Errorf("warmup %q, %s: %w", settings.Name, step.kind, err)
		}
		event.End = s.Clock.Now()
		if err := s.Store([]record.Event{event}); err != nil {
			return err
		}
	}
	return nil
}

func (s Stage) act(ctx context.Context, event *record.Event) error {
	s.Progress.Step("%s", event.Kind)
	return s.Act(ctx, event.Kind)
}

func (s Stage) traffic(ctx context.Context, _ *record.Event) error {
	s.Progress.Step("warming up")
	return s.Send(ctx, s.Cell.Warmup.Requests, s.Cell.Warmup.Duration)
}

func (s Stage) coolDown(ctx context.Context, event *record.Event) error {
	all, err := s.Cool(ctx)
	var details []string
	for _, cooled := range all {
		if cooled.Note != "" {
			s.Attempt.Notes = plan.Distinct(append(s.Attempt.Notes, cooled.Note))
		}
		if len(all) > 1 {
			cooled.Detail += " on " + cooled.Machine
		}
		details = append(details, cooled.Detail)
	}
	event.Detail = strings.Join(details, ", ")
	return err
}
