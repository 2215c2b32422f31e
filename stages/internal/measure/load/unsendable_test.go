package load

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/record"
)

func TestARateThatCannotBeSentStopsSoon(t *testing.T) {
	for name, c := range map[string]struct {
		rate    float64
		phase   Phase
		stopped bool
	}{
		"for an hour":   {1e8, Phase{Phase: record.PhaseMeasure, Duration: time.Hour}, true},
		"by count":      {1e8, Phase{Phase: record.PhaseMeasure, Requests: 1e10}, true},
		"in a warm-up":  {1e8, Phase{Duration: time.Second}, true},
		"a burst":       {1e8, Phase{Phase: record.PhaseMeasure, Requests: 1000}, false},
		"only too much": {1000, Phase{Phase: record.PhaseMeasure, Duration: 5 * time.Second}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := simulate(t, Config{Config: sending(openCell(c.rate, 2))},
					simulated{service: always(10 * time.Millisecond)})
				_, err := r.try(t.Context(), c.phase)
				equal(t, "stopped", errors.As(err, new(Hopeless)), c.stopped)
				if c.stopped {
					equal(t, "the cause is named", strings.Contains(err.Error(), "1e+08 a second cannot be sent"), true)
					equal(t, "soon", between(0, r.config.Clock.Now()) < 3*time.Second && len(r.rows) < 1000, true)
				}
			})
		})
	}
}
