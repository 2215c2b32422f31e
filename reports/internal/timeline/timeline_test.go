package timeline_test

import (
	"errors"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/chart"
	"assay/reports/internal/timeline"
)

type rows map[int][]record.Sample

var errDamaged = errors.New("damaged")

func (rows) Events(int) ([]record.Event, error) { return nil, nil }

func (r rows) Samples(attempt int) ([]record.Sample, error) {
	if r[attempt] == nil {
		return nil, errDamaged
	}
	return r[attempt], nil
}

// each gives a sample a second, from start. NaN is a missing reading.
func each(start int64, device, field string, values ...float64) []record.Sample {
	var samples []record.Sample
	for i, value := range values {
		sample := record.Sample{Time: start + int64(i)*1e9, Device: device, Field: field, Value: value}
		if math.IsNaN(value) {
			sample.Value, sample.Missing = 0, "not supported"
		}
		samples = append(samples, sample)
	}
	return samples
}

func recording(r rows, attempts ...record.Attempt) timeline.Recording {
	return timeline.Recording{Plan: &plan.Plan{TelemetryInterval: 1e9}, Attempts: attempts, Rows: r, WithGPU: true}
}

func build(t *testing.T, r timeline.Recording) *chart.Timeline {
	t.Helper()
	drawing, _, err := timeline.Build(r)
	if err != nil || drawing == nil {
		t.Fatalf("got %v, %v", drawing, err)
	}
	return drawing
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Error(diff)
	}
}

func at(time, value float64) chart.Reading { return chart.Reading{Time: time, Value: value} }

func TestClocksLieEndToEndWhateverTheirZero(t *testing.T) {
	for _, zero := range []int64{0, 5e9, 9e15} {
		drawing := build(t, recording(
			rows{
				1: each(5e9, "GPU-a", record.FieldSMMHz, 900, 901), 2: each(zero, "GPU-a", record.FieldSMMHz, 360, 361),
			},
			record.Attempt{
				ID: 1, Clock: "a", Started: 5e9, Ended: 6e9, Valid: true, Window: &record.Window{Start: 5e9, End: 6e9},
			},
			record.Attempt{ID: 2, Clock: "b", Started: zero, Ended: zero}, // the runner was killed
		))
		same(t, [][]chart.Reading{
			{at(0, 900), at(1, 901)}, {at(1.024, 360), at(2.024, 361)},
		}, drawing.Panels[0].Traces[0].Runs())
		same(t, []float64{1.012}, drawing.Breaks)
		same(t, []chart.Span{{From: 0, To: 1}}, drawing.Spans[chart.Window])
		same(t, []chart.Span{{From: 1.024, To: 2.024, Label: "2"}}, drawing.Spans[chart.SetAside])
	}
}

func TestAMissingReadingIsAGapAndOnlyHeatIsThrottling(t *testing.T) {
	const idle, powerCap, thermal = 0x1, 0x4, 0x20
	samples := append(each(0, "GPU-a", record.FieldSMMHz, 210, math.NaN(), 360, 900),
		each(0, "GPU-a", record.FieldClockEvents, idle, powerCap, thermal, 0)...)
	drawing := build(t, recording(rows{1: samples}, record.Attempt{ID: 1, Ended: 3e9, Valid: true}))
	same(t, [][]chart.Reading{{at(0, 210)}, {at(2, 360), at(3, 900)}}, drawing.Panels[0].Traces[0].Runs())
	same(t, []chart.Span{{From: 2, To: 3}}, drawing.Spans[chart.Throttled])
}

func TestCPUCountersBecomeShares(t *testing.T) {
	var samples []record.Sample
	for _, part := range [][]record.Sample{
		each(0, "cpu0", record.FieldCPUBusyS, 10, 11, 12), each(0, "cpu0", record.FieldCPUTotalS, 50, 51, 52),
		each(0, "cpu1", record.FieldCPUBusyS, 20, 20, 20.5), each(0, "cpu1", record.FieldCPUTotalS, 50, 51, 52),
		each(0, record.DeviceServer, record.FieldCPUBusyS, 7, 0, 1),
		each(0, record.DeviceServer, record.FieldCPUCores, 4, 4, 4),
	} {
		samples = append(samples, part...)
	}
	traces := build(t, recording(rows{1: samples}, record.Attempt{ID: 1, Ended: 2e9, Valid: true})).Panels[0].Traces
	same(t, [][]chart.Reading{{at(0.5, 50), at(1.5, 75)}}, traces[0].Runs())
	same(t, [][]chart.Reading{{at(1.5, 25)}}, traces[1].Runs()) // a restart is no negative share
}

func TestAnUnreadableAttemptIsListed(t *testing.T) {
	drawing, unread, err := timeline.Build(recording(rows{1: each(0, "GPU-a", record.FieldTempC, 60, 70)},
		record.Attempt{ID: 1, Ended: 1e9}, record.Attempt{ID: 2, Started: 1e9, Ended: 2e9}))
	if drawing == nil || !errors.Is(err, errDamaged) {
		t.Errorf("got %v, %v", drawing, err)
	}
	same(t, []int{2}, unread)
}
