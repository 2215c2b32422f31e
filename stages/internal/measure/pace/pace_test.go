package pace

import (
	"context"
	"math"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/stages/internal/measure/clock"
)

func offsets(t *testing.T, load plan.Load, seed uint64, count int) []int64 {
	t.Helper()
	schedule, err := Arrivals(load, seed)
	if err != nil {
		t.Fatal(err)
	}
	all := make([]int64, count)
	for i := range all {
		all[i] = schedule()
	}
	if !slices.IsSorted(all) || all[0] < 0 {
		t.Fatalf("%+v goes back in time", load)
	}
	return all
}

func TestConstantArrivalsDoNotDrift(t *testing.T) {
	all := offsets(t, plan.Load{Rate: 3}, 0, 300_001)
	if all[0] != 0 || all[1] != 333_333_333 || all[300_000] != 100_000e9 {
		t.Errorf("got %d, %d and %d", all[0], all[1], all[300_000])
	}
}

var randomLoads = map[float64]plan.Load{ // by shape
	1:    {Rate: 50, Arrivals: plan.ArrivalsPoisson},
	0.25: {Rate: 50, Arrivals: plan.ArrivalsGamma, Burstiness: 0.25},
	4:    {Rate: 50, Arrivals: plan.ArrivalsGamma, Burstiness: 4},
}

func TestRandomGapsHaveTheirDistribution(t *testing.T) {
	const count = 50_000
	for shape, load := range randomLoads {
		all := offsets(t, load, 7, count+1)
		gaps := make([]float64, count)
		for i := range gaps {
			gaps[i] = float64(all[i+1]-all[i]) / 1e9
		}
		mean, deviation := stat.MeanStdDev(gaps, nil)
		if math.Abs(mean*50-1) > 0.03 || math.Abs(deviation/mean*math.Sqrt(shape)-1) > 0.03 {
			t.Errorf("shape %v: gaps of %v ± %v s", shape, mean, deviation)
		}
		slices.Sort(gaps)
		for _, share := range []float64{0.25, 0.5, 0.9, 0.99} {
			if got := (distuv.Gamma{Alpha: shape, Beta: shape * 50}).CDF(
				gaps[int(share*count)]); math.Abs(got-share) > 0.01 {
				t.Errorf("shape %v: the %v quantile lies at %v", shape, share, got)
			}
		}
	}
}

func TestAShortWindowGetsTheRateOnAverage(t *testing.T) {
	const seeds, window = 10_000, 40e6 // two arrivals expected
	for shape, load := range randomLoads {
		arrivals := 0
		for seed := range uint64(seeds) {
			inside, _ := slices.BinarySearch(offsets(t, load, seed, 30), window)
			arrivals += inside
		}
		if mean := float64(arrivals) / seeds; math.Abs(mean-2) > 0.08 {
			t.Errorf("shape %v: %v arrivals a window", shape, mean)
		}
	}
}

func TestExtremeSettingsStayInOrder(t *testing.T) {
	for _, rate := range []float64{1e-300, 1e300} {
		offsets(t, plan.Load{Rate: rate}, 1, 100)
		for _, burstiness := range []float64{1e-6, 1e6} {
			offsets(t, plan.Load{Rate: rate, Arrivals: plan.ArrivalsGamma, Burstiness: burstiness}, 1, 100)
		}
	}
}

func TestImpossibleSchedulesAreRefused(t *testing.T) {
	for _, load := range []plan.Load{
		{}, {Rate: -1}, {Rate: math.NaN()}, {Rate: math.Inf(1)}, {Rate: 1, Arrivals: "bursts"},
		{Rate: 1, Arrivals: plan.ArrivalsGamma},
		{Rate: 1e-300, Arrivals: plan.ArrivalsGamma, Burstiness: 1e-300},
	} {
		if _, err := Arrivals(load, 0); !fault.IsBadInput(err) {
			t.Errorf("%+v: error %v", load, err)
		}
	}
}

func TestTimersAreNeverEarlyAndCanBeStopped(t *testing.T) {
	for name, newTimer := range map[string]func(context.Context, clock.Clock) Timer{
		"best": NewTimer, "runtime": NewRuntimeTimer,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		c := clock.Start()
		timer := newTimer(ctx, c)
		for wait := int64(-1000); wait < 300_000; wait += 3001 {
			if until := c.Now() + wait; !timer.SleepUntil(until) || c.Now() < until {
				t.Errorf("%s: woke early from a sleep of %d ns", name, wait)
			}
		}
		time.AfterFunc(time.Millisecond, cancel)
		if timer.SleepUntil(int64(time.Hour)) || timer.SleepUntil(0) {
			t.Errorf("%s: did not report the stop", name)
		}
		timer.Close()
	}
}

func TestAFittedScheduleEndsAtItsRateAndKeepsItsShape(t *testing.T) {
	const requests, rate = 50, 10
	for seed := range uint64(20) {
		plain, fitted := gamma(rate, 1, seed), gamma(rate, 1, seed).Fit(gamma(rate, 1, seed), requests, rate)
		scale := float64(fitted()) / float64(plain())
		var last int64
		for range requests - 1 {
			last = fitted()
			if own := float64(last) / float64(plain()); math.Abs(own/scale-1) > 1e-4 {
				t.Fatalf("seed %d: one time is scaled by %v, and another by %v", seed, scale, own)
			}
		}
		if math.Abs(float64(last)-5e9) > 1 {
			t.Errorf("seed %d: the last is due at %d ns", seed, last)
		}
	}
}
