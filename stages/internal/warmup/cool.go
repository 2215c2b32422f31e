package warmup

import (
	"context"
	"fmt"
	"sync"
	"time"

	"assay/internal/plan"
	"assay/stages/internal/measure/progress"
	"assay/stages/internal/provision/gpu"
)

// Thermometer reads a card's temperature in °C.
type Thermometer func() (float64, error)

// Cooled is how a cool-down went.
type Cooled struct {
	Machine string
	// Detail gives the temperatures, for the attempt's events.
	Detail string
	// Note is set if the window goes ahead on cards that are not known to be cool.
	Note string
}

// The first readings come quickly, so that a card that is nearly cool costs little time.
const (
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
)

// CoolCards is the cool-down of one machine's cards.
func CoolCards(ctx context.Context, cards []*gpu.Card, settings *plan.Warmup, teller progress.Teller) (Cooled, error) {
	var thermometers []Thermometer
	for _, card := range cards {
		thermometers = append(thermometers, card.Temperature)
	}
	var announce sync.Once
	return CoolDown(ctx, thermometers, settings.CoolBelowC, settings.MaxWait.Std(), func(now float64) {
		announce.Do(func() { teller.Line("cooling the GPU from %.0f °C to below %g °C", now, settings.CoolBelowC) })
		teller.Step("cooling, at %.0f °C", now)
	})
}

// CoolDown waits until every card is below the limit or maxWait has passed, and shows the hottest reading as it goes.
func CoolDown(
	ctx context.Context, cards []Thermometer, belowC float64, maxWait time.Duration, show func(float64),
) (Cooled, error) {
	deadline := time.Now().Add(maxWait)
	var first *float64
	for pause := firstPause; ; pause = min(pause*5/4, longestPause) {
		now, err := hottest(cards)
		if err != nil {
			return Skipped(fmt.Sprint(err)), nil // the attempt goes on, and its note says why
		}
		if first == nil {
			first = &now
		}
		cooled := Cooled{Detail: fmt.Sprintf("from %.0f °C to %.0f °C", *first, now)}
		if now < belowC {
			return cooled, nil
		}
		left := time.Until(deadline)
		if left <= 0 {
			cooled.Note = fmt.Sprintf("The GPU did not cool below %g °C within %s.", belowC, maxWait)
			return cooled, nil
		}
		show(now)
		select {
		case <-ctx.Done():
			return cooled, context.Cause(ctx)
		case <-time.After(min(pause, left)):
		}
	}
}

// Skipped is the cool-down of cards whose temperature cannot be read.
func Skipped(reason string) Cooled {
	return Cooled{
		Detail: "no temperature: " + reason,
		Note:   fmt.Sprintf("There was no cool-down, for want of a temperature (%s).", reason),
	}
}

func hottest(cards []Thermometer) (hottest float64, err error) {
	for i, read := range cards {
		temperature, err := read()
		if err != nil {
			return 0, err
		}
		if i == 0 || temperature > hottest {
			hottest = temperature
		}
	}
	return hottest, nil
}
