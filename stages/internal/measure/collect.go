//go:build linux

package measure

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"assay/internal/record"
	"assay/stages/internal/hosts"
	"assay/stages/internal/hosts/agent"
	"assay/stages/internal/provision"
)

// rowsInFlight is how many rows are asked for at once, of all machines together,
// so that more of them take no more memory.
const rowsInFlight = 8192

// rowHost gives the Host of a machine's rows.
func rowHost(m *hosts.Machine) string {
	if m.Agent() != nil {
		return ""
	}
	return m.Name
}

// collect moves the rows that the machines have kept into the run.
// Those of a lost machine are gone, and that is an error.
func (o *observation) collect(ctx context.Context) error {
	if len(o.spooling) == 0 {
		return nil
	}
	o.Progress.Step("collecting rows")
	var sources []func() ([]record.Request, error)
	var errs []error
	for _, m := range o.spooling {
		if slices.Contains(o.generators, m) {
			sources = append(sources, func() ([]record.Request, error) {
				rows, err := agent.Requests.On(ctx, m, rowsInFlight/len(o.generators))
				for i := range rows {
					rows[i].Host = rowHost(m)
				}
				return rows, err
			})
		}
	}
	errs = append(errs, mergeByEnd(sources, o.store))
	err := hosts.Each(ctx, o.spooling, func(_ context.Context, _ int, m *hosts.Machine) error {
		limit := rowsInFlight / len(o.spooling)
		return cmp.Or(
			copyRows(ctx, m, agent.Samples, limit, func(r *record.Sample) *string {
				return &r.Host
			}, o.draft.AddSamples),
			copyRows(ctx, m, agent.Counters, limit, func(r *record.Counter) *string {
				return &r.Host
			}, o.draft.AddCounters),
			copyRows(ctx, m, agent.Events, limit, func(r *record.Event) *string { return &r.Host }, o.draft.AddEvents),
		)
	})
	return cmp.Or(append(errs, err)...)
}

// CollectLogs follows the commit of an attempt, whose ID may then differ from the one that its logs were named after.
func (b *Bench) CollectLogs(attempt *record.Attempt, begunAs int) error {
	if b.renamed == nil {
		b.renamed = map[string]string{}
	}
	b.renamed[provision.LogPrefix(begunAs)] = provision.LogPrefix(attempt.ID)
	machines := b.Fleet.Find(b.Fleet.Placements[attempt.Cell].All(&b.Fleet.Plan.Cells[attempt.Cell])...)
	return hosts.CollectLogs(context.Background(), machines, b.openLog)
}

func (b *Bench) openLog(name string) (io.WriteCloser, error) {
	prefix, rest, _ := strings.Cut(name, "-")
	return b.OpenLog(cmp.Or(b.renamed[prefix], prefix) + "-" + rest)
}

func copyRows[R any](
	ctx context.Context, m *hosts.Machine, op agent.Op[int, []R], limit int, host func(*R) *string, add func([]R) error,
) error {
	for {
		rows, err := op.On(ctx, m, limit)
		if err != nil || len(rows) == 0 {
			return err
		}
		for i := range rows {
			*host(&rows[i]) = rowHost(m)
		}
		if err := add(rows); err != nil {
			return err
		}
	}
}

// mergeByEnd gives the rows of several sources, each in the order of their ends, in that order.
// A source ends with an empty batch.
// One that fails does not keep the others' rows from being stored.
func mergeByEnd(sources []func() ([]record.Request, error), store func([]record.Request) error) error {
	type stream struct {
		rows  []record.Request
		ahead chan []record.Request
	}
	var (
		streams  []*stream
		fetching sync.WaitGroup
		quit     = make(chan struct{})
		errs     = make([]error, len(sources)+1)
	)
	for i, source := range sources {
		s := &stream{ahead: make(chan []record.Request)}
		streams = append(streams, s)
		fetching.Go(func() {
			defer close(s.ahead)
			for {
				var rows []record.Request
				rows, errs[i] = source()
				if errs[i] != nil || len(rows) == 0 {
					return
				}
				select {
				case s.ahead <- rows:
				case <-quit:
					return
				}
			}
		})
	}
	var merged []record.Request
	for stored := &errs[len(sources)]; len(streams) > 0 && *stored == nil; {
		// A request that never ended has the lowest of times, and so stays where it is.
		var first *stream
		refilled := false
		streams = slices.DeleteFunc(streams, func(s *stream) bool {
			if len(s.rows) == 0 {
				s.rows, refilled = <-s.ahead, true
			}
			if len(s.rows) > 0 && (first == nil || s.rows[0].End < first.rows[0].End) {
				first = s
			}
			return len(s.rows) == 0
		})
		if refilled && len(merged) > 0 {
			*stored, merged = store(merged), merged[:0]
		}
		if first != nil {
			merged, first.rows = append(merged, first.rows[0]), first.rows[1:]
		}
	}
	close(quit)
	fetching.Wait()
	return errors.Join(errs...)
}
