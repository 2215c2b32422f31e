// Package scrape reads a server's own figures before, during and after a window.
package scrape

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/provision"
)

// replyWait is how long a scrape may take before it is recorded as failed.
const replyWait = 10 * time.Second

var parsers = map[string]func([]byte) ([]record.Counter, error){
	plan.ScrapeJSON: parseJSON, plan.ScrapePrometheus: parsePrometheus, plan.ScrapeTriton: parseTriton,
}

// Around scrapes once before and once after the window, and at each scrape's interval while it runs.
// A scrape that fails is stored as such, and is no error. It gives an event for each server that restarted meanwhile.
func Around(
	ctx context.Context, scrapes []plan.Scrape, pool *provision.Pool, store func([]record.Counter) error,
	window func() error,
) (restarts []record.Event, err error) {
	var sources []*source
	for _, scrape := range scrapes {
		server := pool.Server(scrape.From)
		for replica := range server.URLs {
			sources = append(sources,
				&source{Scrape: scrape, server: server, replica: replica, pool: pool, store: store})
		}
	}
	readAll := func(moment string) error {
		var group errgroup.Group
		for _, s := range sources {
			group.Go(func() error {
				pool.Progress.Step("reading the server's counters")
				return s.readIdle(ctx, moment)
			})
		}
		return group.Wait()
	}
	if err := readAll(record.MomentBefore); err != nil {
		return nil, err
	}
	during, stop := context.WithCancel(ctx)
	var polling errgroup.Group
	for _, s := range sources {
		polling.Go(func() error { return s.poll(during) })
	}
	err = window()
	stop()
	err = errors.Join(err, polling.Wait())
	if err == nil {
		err = readAll(record.MomentAfter)
	}
	for _, s := range sources {
		restarts = append(restarts, s.restarts...)
	}
	return restarts, err
}

// sleep reports whether the whole time passed.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}

// source is one scrape block on one replica.
type source struct {
	plan.Scrape
	server  *provision.Instance
	replica int
	pool    *provision.Pool
	store   func([]record.Counter) error

	startedAt float64 // as the server last said
	restarts  []record.Event
}

// readIdle reads at an edge of the window. Triton is read twice, since what it counts in between is not the run's.
func (s *source) readIdle(ctx context.Context, moment string) error {
	for again := s.Kind == plan.ScrapeTriton; ; again = false {
		if !sleep(ctx, s.Settle.Std()) {
			return context.Cause(ctx)
		}
		if err := s.read(ctx, moment); err != nil || !again {
			return err
		}
	}
}

// poll reads in the middle of each interval,
// so that the readings stand for the whole window and none falls on its edge.
func (s *source) poll(ctx context.Context) error {
	interval := s.Interval.Std()
	for next := time.Now().Add(interval / 2); ; next = next.Add(interval +
		max(0, time.Since(next)).Truncate(interval)) {
		if !sleep(ctx, time.Until(next)) {
			return nil
		}
		if err := s.read(ctx, record.MomentDuring); err != nil {
			return err
		}
	}
}

func (s *source) read(ctx context.Context, moment string) error {
	limited, cancel := context.WithTimeout(ctx, replyWait)
	defer cancel()
	var rows []record.Counter
	document, err := s.server.Call(limited, s.server.URLs[s.replica],
		provision.Call{Method: http.MethodGet, Path: s.Path})
	now := s.pool.Clock.Now()
	if err == nil {
		rows, err = parsers[s.Kind](document)
	}
	scrubber := s.pool.Executor.Scrubber
	switch {
	case fault.IsBadInput(err):
		return fmt.Errorf("scrape %q: %w", s.Name, err)
	case err != nil && ctx.Err() != nil:
		return nil // the window ended first, which is no failure of the server
	case err != nil:
		rows = []record.Counter{{Missing: scrubber.String(fmt.Sprintf("scrape %s failed: %v", s.Name, err))}}
	}
	for i := range rows {
		row := &rows[i]
		row.Time, row.Scrape, row.Replica, row.Moment, row.Series = now, s.Name, int32(s.replica), moment,
			scrubber.String(row.Series)
		if s.Kind == plan.ScrapePrometheus && row.Series == record.ProcessStartSeries && row.Missing == "" {
			if s.startedAt != 0 && s.startedAt != row.Value {
				s.restarts = append(s.restarts, record.Event{
					Time: now, End: record.Never, Kind: record.EventServerRestart, Subject: s.From, Detail: "a restart",
				})
			}
			s.startedAt = row.Value
		}
	}
	return s.store(rows)
}
