//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/scrape"
)

var errCutShort = errors.New("the window was cut short")

// StartScrapes reads the servers on this machine before the window, and goes on reading them until StopScrapes.
var StartScrapes = order("start scrapes", func(s *Agent, ctx context.Context, _ None) error {
	a := s.attempt
	scraping, cancel := context.WithCancel(context.Background())
	opened, closed, done := make(chan struct{}), make(chan error, 1), make(chan error, 1)
	go func() {
		restarts, err := scrape.Around(scraping, s.scrapesHere(), s.pool, s.numberReplicas, func() error {
			close(opened)
			return <-closed
		})
		a.restarts = append(a.restarts, restarts...)
		done <- err
	}()
	defer context.AfterFunc(ctx, cancel)()
	select {
	case err := <-done:
		cancel()
		return err
	case <-opened:
	}
	a.stopScraping, a.cancelScrapes = func(windowErr error) error {
		defer cancel()
		a.stopScraping = nil
		closed <- windowErr
		return <-done
	}, cancel
	return nil
})

// StopScrapes reads them once more, after the window.
var StopScrapes = order("stop scrapes", func(s *Agent, ctx context.Context, _ None) error {
	defer context.AfterFunc(ctx, s.attempt.cancelScrapes)()
	return s.attempt.stopScraping(nil)
})

func (s *Agent) scrapesHere() (scrapes []plan.Scrape) {
	for _, scrape := range s.attempt.cell.Scrapes {
		if s.pool.Server(scrape.From) != nil {
			scrapes = append(scrapes, scrape)
		}
	}
	return scrapes
}

func (s *Agent) numberReplicas(rows []record.Counter) error {
	for i := range rows {
		at := slices.IndexFunc(s.attempt.cell.Scrapes, func(scrape plan.Scrape) bool {
			return scrape.Name == rows[i].Scrape
		})
		if at < 0 {
			return fmt.Errorf("the cell has no scrape %q", rows[i].Scrape)
		}
		rows[i].Replica = int32(s.pool.Server(s.attempt.cell.Scrapes[at].From).Replica(int(rows[i].Replica)))
	}
	return s.rows.AddCounters(rows)
}
