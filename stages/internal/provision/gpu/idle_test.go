//go:build linux && cgo

package gpu

import (
	"testing"

	"assay/internal/nvmltest"
)

func TestAReservedCardIsNotToBeHad(t *testing.T) {
	_, driver := load(t, 1)
	run := hold(t, driver.cards[0])
	_, err := TryHold(driver.cards[0])
	wantText(t, err, "reserved by process")
	must(t, run.Release())
	release, err := TryHold(driver.cards[0])
	must(t, err)
	defer release()
	_, err = TryHold(driver.cards[0])
	wantText(t, err, "reserved by process")
}

func TestWhatHindersACard(t *testing.T) {
	doubles, driver := load(t, 1)
	double, card := doubles[0], driver.cards[0]
	double.Set(nvmltest.Utilisation, 0)
	must(t, card.Busy(t.Context(), false))
	must(t, card.WatchClock(t.Context())())
	double.SetLockedMHz(915)
	wantText(t, card.WatchClock(t.Context())(), "seems locked", "915 of 2040 MHz")
	double.Set(nvmltest.ClockEvents, 0x4) // a power cap is the card's own limit
	must(t, card.WatchClock(t.Context())())
	double.SetLockedMHz(1800)
	double.Set(nvmltest.ClockEvents, clocksSet)
	wantText(t, card.WatchClock(t.Context())(), "seems locked")
	double.AddGraphicsProcess(1)
	wantText(t, card.Busy(t.Context(), false), "process 1")
	must(t, card.Busy(t.Context(), true))
	double.Set(nvmltest.Utilisation, 60)
	wantText(t, card.Busy(t.Context(), true), "60%")
}
