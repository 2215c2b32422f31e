//go:build linux

package agent

import (
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"assay/internal/record"
	"assay/stages/internal/measure/clock"
)

const (
	heartbeat = 250 * time.Millisecond
	// longestStall is far beyond what a busy machine delays a timer by.
	longestStall = 3 * time.Second
	// anyStall is for a server's machine: one that its server brings to a halt is a result.
	anyStall = time.Duration(math.MaxInt64)
)

// watchForPauses notices when this process does not run for a while, as after Ctrl-Z or in a frozen
// container: that time would pass for the server's.
// stop gives an event if it was continued, or stalled for longer than stall.
func watchForPauses(c clock.Clock, subject string, stall time.Duration) (stop func() []record.Event) {
	continued, done, result := make(chan os.Signal, 1), make(chan struct{}), make(chan []record.Event)
	signal.Notify(continued, syscall.SIGCONT)
	last := c.Now()
	go func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		var events []record.Event
		for ended := false; !ended; last = c.Now() {
			paused := false
			select {
			case <-ticker.C:
			case <-continued:
				paused = true
			case <-done:
				// Stop returns only once signals that are on their way have arrived.
				signal.Stop(continued)
				paused, ended = len(continued) > 0, true
			}
			if now := c.Now(); events == nil && (paused || now-last > int64(stall)) {
				events = []record.Event{{
					Time: last, End: now, Kind: record.EventPause, Subject: subject, Detail: "a pause",
				}}
			}
		}
		result <- events
	}()
	return func() []record.Event {
		close(done)
		return <-result
	}
}
