//go:build linux

package agent

import (
	"context"
	"fmt"
	"strings"
	"time"

	"assay/internal/record"
	"assay/stages/internal/measure/load"
)

const longestComplaint = 200

// quote gives a class of error with the start of a server's own words, which must hold no secret.
func quote(class, words string) string {
	if words == "" {
		return ""
	}
	return fmt.Sprintf("%s, %q", class, strings.ToValidUTF8(words[:min(len(words), longestComplaint)], ""))
}

// Complaint gives a failed request's class of error with the server's own words, if it had any.
func Complaint(row *record.Request) string {
	if row.Exchange == nil {
		return ""
	}
	return quote(row.Error, row.Exchange.ServerError)
}

// troubleOf gives what a generator's last phase met, with the server's words as a Complaint.
// It notes any wait that is not yet over.
func (s *Agent) troubleOf(generator *load.Generator) load.Trouble {
	trouble := generator.Trouble()
	trouble.Words = quote(fmt.Sprint("status ", trouble.Status), s.pool.Executor.Scrubber.String(trouble.Words))
	if until := generator.NotBefore(); until != record.Never {
		s.notBefore[s.attempt.target()] = until - s.pool.Clock.Now() + s.config.Clock.Now()
	}
	return trouble
}

// holdOff sees out a wait that the target asked for in an earlier phase or attempt, so that it falls in no window.
func (s *Agent) holdOff(ctx context.Context) error {
	wait := time.Duration(s.notBefore[s.attempt.target()] - s.config.Clock.Now())
	if wait <= 0 {
		return nil
	}
	s.pool.Progress.Step("waiting %s for the target's rate limit", wait.Round(100*time.Millisecond))
	return s.config.Clock.Sleep(ctx, wait)
}
