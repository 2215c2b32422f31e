package warmup

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// falling loses a degree each second, down to floor.
func falling(from, floor float64) Thermometer {
	start := time.Now()
	return func() (float64, error) { return max(floor, from-float64(time.Since(start)/time.Second)), nil }
}

func TestCoolDownWaitsForTheHottestCardAndShowsItFall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown []float64
		cooled, err := CoolDown(t.Context(), []Thermometer{falling(60, 30), falling(76, 30)}, 72, time.Minute,
			func(c float64) { shown = append(shown, c) })
		if err != nil || cooled != (Cooled{Detail: "from 76 °C to 71 °C"}) ||
			!slices.Equal(slices.Compact(shown), []float64{76, 75, 74, 73, 72}) {
			t.Errorf("%+v, %v, after showing %v", cooled, err, shown)
		}
	})
}

func TestCoolDownGivesUpAtMaxWaitAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		cooled, err := CoolDown(t.Context(), []Thermometer{falling(87, 75)}, 72, 900*time.Second, func(float64) {})
		if err != nil || cooled.Note != "The GPU did not cool below 72 °C within 15m0s." ||
			time.Since(start) != 900*time.Second {
			t.Errorf("%+v, %v, after %s", cooled, err, time.Since(start))
		}
	})
}

func TestCoolDownCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := CoolDown(ctx, []Thermometer{falling(87, 87)}, 72, time.Hour,
		func(float64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestACardWithNoTemperatureIsNotCalledCool(t *testing.T) {
	unreadable := func() (float64, error) { return 0, errors.New("not supported") }
	if cooled, err := CoolDown(t.Context(), []Thermometer{unreadable}, 72, time.Hour, nil); err != nil ||
		cooled != Skipped("not supported") {
		t.Errorf("%+v, %v", cooled, err)
	}
}
