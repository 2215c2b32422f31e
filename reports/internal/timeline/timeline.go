// Package timeline turns a run's telemetry into a chart of the run over time.
package timeline

import (
	"cmp"
	"fmt"
	"slices"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/chart"
)

// Rows reads an attempt's observations.
type Rows interface {
	Samples(attempt int) ([]record.Sample, error)
	Events(attempt int) ([]record.Event, error)
}

// Recording is what a timeline is drawn from.
type Recording struct {
	Plan     *plan.Plan
	Attempts []record.Attempt
	Cards    []record.Card
	Rows
	WithGPU bool // false leaves out cards that did none of the work
}

// stretch is the part of the time axis that belongs to one clock. Stretches lie end to end, since
// the time between two clocks is unknown.
type stretch struct {
	first, last int64   // on its clock
	offset      float64 // seconds along the axis
}

func (s *stretch) holds(time int64) bool { return s.first <= time && time <= s.last }

func (s *stretch) place(time int64) float64 {
	return s.offset + (float64(min(max(time, s.first), s.last))-float64(s.first))/1e9
}

type builder struct {
	Recording
	*chart.Timeline
	traces map[traceID]*chart.Trace
}

// Build reads one attempt at a time. It gives no timeline if there is nothing to draw. Attempts
// that cannot be read are left out and listed, with the first one's error.
func Build(recording Recording) (timeline *chart.Timeline, unread []int, err error) {
	b := &builder{Recording: recording, Timeline: &chart.Timeline{}, traces: map[traceID]*chart.Trace{}}
	stretches := b.layOut()
	if b.Length <= 0 {
		return nil, nil, nil
	}
	for i := range b.Attempts {
		attempt := &b.Attempts[i]
		if i > 0 && stretches[i] != stretches[i-1] {
			for _, trace := range b.traces {
				trace.Break()
			}
		}
		if failure := b.add(attempt, stretches[i]); failure != nil {
			unread, err = append(unread, attempt.ID), cmp.Or(err, failure)
		}
	}
	b.Panels = b.panels()
	if len(b.Panels) == 0 {
		return nil, unread, err
	}
	return b.Timeline, unread, err
}

// layOut gives each attempt's stretch, and sets the timeline's length and breaks.
func (b *builder) layOut() []*stretch {
	var stretches, distinct []*stretch
	for i := range b.Attempts {
		attempt := &b.Attempts[i]
		if i == 0 || attempt.Clock != b.Attempts[i-1].Clock || attempt.Host != b.Attempts[i-1].Host {
			distinct = append(distinct, &stretch{first: attempt.Started, last: attempt.Started})
		}
		s := distinct[len(distinct)-1]
		s.first, s.last = min(s.first, attempt.Started), max(s.last, b.end(attempt))
		stretches = append(stretches, s)
	}
	var total float64
	for _, s := range distinct {
		total += s.place(s.last)
	}
	gap := total * min(0.012, 0.1/float64(len(distinct)))
	for i, s := range distinct {
		if i > 0 {
			b.Breaks, s.offset = append(b.Breaks, b.Length+gap/2), b.Length+gap
		}
		b.Length = s.place(s.last)
	}
	return stretches
}

// end is when an attempt ended or, if the runner died during it, when it was last observed.
func (b *builder) end(attempt *record.Attempt) int64 {
	end := max(attempt.Ended, attempt.Started)
	if end == attempt.Started {
		samples, _ := b.Samples(attempt.ID) // add meets the same error, and reports it
		for _, sample := range samples {
			end = max(end, sample.Time)
		}
	}
	return end
}

func (b *builder) add(attempt *record.Attempt, s *stretch) error {
	if record.IsSetAside(attempt) {
		span := chart.Span{From: s.place(attempt.Started), To: s.place(b.end(attempt)), Label: fmt.Sprint(attempt.ID)}
		if attempt.Window != nil {
			span.From, span.To = s.place(attempt.Window.Start), s.place(attempt.Window.End)
		}
		b.Shade(chart.SetAside, span)
	} else if attempt.Window != nil {
		b.Shade(chart.Window, chart.Span{From: s.place(attempt.Window.Start), To: s.place(attempt.Window.End)})
	}
	events, err := b.Events(attempt.ID)
	if err != nil {
		return err
	}
	for _, event := range events {
		if event.Kind == record.EventCoolDown && event.End > event.Time &&
			s.place(event.End)-s.place(event.Time) > b.interval() {
			b.Shade(chart.CoolDown, chart.Span{From: s.place(event.Time), To: s.place(event.End)})
		}
	}
	samples, err := b.Samples(attempt.ID)
	if err != nil {
		return err
	}
	samples = slices.DeleteFunc(slices.Clone(samples), func(sample record.Sample) bool { return !s.holds(sample.Time) })
	slices.SortStableFunc(samples, func(x, y record.Sample) int { return cmp.Compare(x.Time, y.Time) })
	if b.WithGPU {
		b.addCards(samples, s)
	}
	b.addCPU(samples, s)
	return nil
}

func (b *builder) interval() float64 { return b.Plan.TelemetryInterval.Std().Seconds() }
