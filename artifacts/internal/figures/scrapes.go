package figures

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/artifacts/internal/table"
	"assay/internal/expr"
	"assay/internal/plan"
	"assay/internal/record"
)

// scraped follows one scrape block through an attempt.
type scraped struct {
	series   map[string]map[int32]*counter // by name, then replica
	replicas map[int32]bool
	failure  string
	// labelled is set for Prometheus,
	// where a name stands for the sum of its series and a counter may appear at its first count.
	labelled   bool
	seenBefore map[int32]bool
}

// counter follows one series of one replica.
type counter struct {
	before, after, last *float64
	fell                bool
	sum, samples        float64 // in the window
	missing             string
}

// counterReader gives what expressions read of one scrape or probe.
type counterReader interface {
	add(row record.Counter, window record.Window)
	scope() map[string]any
}

// addCounters adds scrape and probe to the trial's scope, and Triton's statistics to its metrics.
func (t *Trial) addCounters(window record.Window, own *ownTraffic, counters table.Batches[record.Counter]) error {
	readers := map[string]counterReader{}
	for _, scrape := range t.cell.Scrapes {
		if scrape.Triton != nil {
			readers[scrape.Name] = newTriton(t.cell, scrape, own)
			continue
		}
		readers[scrape.Name] = &scraped{series: map[string]map[int32]*counter{}, replicas: map[int32]bool{},
			labelled: scrape.Kind == plan.ScrapePrometheus, seenBefore: map[int32]bool{}}
	}
	for _, probe := range t.cell.Probes {
		readers[record.ProbeScrape(probe.Name)] = &probed{}
	}
	err := counters(func(rows []record.Counter) error {
		for _, row := range rows {
			if reader := readers[row.Scrape]; reader != nil {
				reader.add(row, window)
			}
		}
		return nil
	})
	scrapes, probes := map[string]any{}, map[string]any{}
	for _, scrape := range t.cell.Scrapes {
		scrapes[scrape.Name] = readers[scrape.Name].scope()
	}
	for _, probe := range t.cell.Probes {
		probes[probe.Name] = readers[record.ProbeScrape(probe.Name)].scope()
	}
	t.Scope["scrape"], t.Scope["probe"] = scrapes, probes
	if scrape := t.cell.TritonScrape(); scrape != nil {
		if first, ok := readers[scrape.Name].(*triton); ok {
			first.report(t.measured)
		}
	}
	return err
}

func (s *scraped) add(row record.Counter, window record.Window) {
	s.replicas[row.Replica] = true
	if row.Series == "" {
		s.failure = cmp.Or(s.failure, row.Missing)
		return
	}
	if row.Moment == record.MomentBefore {
		s.seenBefore[row.Replica] = true
	}
	if s.series[row.Series] == nil {
		s.series[row.Series] = map[int32]*counter{}
	}
	c := s.series[row.Series][row.Replica]
	if c == nil {
		c = (&counter{})
		if s.labelled && row.Moment != record.MomentBefore && s.seenBefore[row.Replica] {
			c.before = new(0.0)
		}
		s.series[row.Series][row.Replica] = c
	}
	if row.Missing != "" {
		c.missing = row.Missing
		return
	}
	c.fell = c.fell || (c.last != nil && row.Value < *c.last)
	c.last = &row.Value
	switch {
	case row.Moment == record.MomentBefore:
		c.before = c.last
	case row.Moment == record.MomentAfter:
		c.after = c.last
	case window.Start <= row.Time && row.Time <= window.End:
		c.sum, c.samples = c.sum+row.Value, c.samples+1
	}
}

func (s *scraped) scope() map[string]any {
	if len(s.series) == 0 {
		null := expr.Null{Reason: cmp.Or(s.failure, "the scrape held no number")}
		return map[string]any{"delta": null, "mean": null, "after": null}
	}
	deltas, means, afters := map[string]any{}, map[string]any{}, map[string]any{}
	for name := range s.series {
		deltas[name] = s.overReplicas(name, lo.Sum, (*counter).delta)
		means[name] = s.overReplicas(name, mean, (*counter).mean)
		afters[name] = s.overReplicas(name, mean, (*counter).afterWindow)
	}
	scope := map[string]any{"delta": deltas, "mean": means, "after": afters}
	if !s.labelled {
		return scope
	}
	addBareNames(deltas)
	addBareNames(means)
	addBareNames(afters)
	for _, started := range s.series[record.ProcessStartSeries] {
		if started.before != nil && started.last != nil && *started.before != *started.last {
			scope["delta"] = expr.Null{Reason: "the server restarted during the window"}
		}
	}
	return scope
}

// addBareNames adds each metric's sum over its labels, and lets a counter be named with or without _total.
func addBareNames(bySeries map[string]any) {
	sums := map[string]any{}
	for _, series := range slices.Sorted(maps.Keys(bySeries)) {
		name, _, _ := strings.Cut(series, "{")
		total, isNumber := cmp.Or(sums[name], any(0.0)).(float64)
		if value, ok := bySeries[series].(float64); ok && isNumber {
			sums[name] = total + value
		} else if isNumber {
			sums[name] = bySeries[series]
		}
	}
	maps.Copy(bySeries, sums)
	for name, total := range sums {
		other, hadSuffix := strings.CutSuffix(name, "_total")
		if !hadSuffix {
			other = name + "_total"
		}
		if _, taken := sums[other]; !taken {
			bySeries[other] = total
		}
	}
}

func (s *scraped) overReplicas(
	name string, over func([]float64) float64, of func(*counter, string) (float64, string),
) any {
	var numbers []float64
	for _, replica := range slices.Sorted(maps.Keys(s.replicas)) {
		c := cmp.Or(s.series[name][replica], &counter{})
		value, whyNot := of(c, cmp.Or(c.missing, s.failure))
		if whyNot != "" {
			return expr.Null{Reason: whyNot}
		}
		numbers = append(numbers, value)
	}
	return over(numbers)
}

func (c *counter) delta(failure string) (value float64, whyNot string) {
	switch {
	case c.before == nil || c.after == nil:
		return 0, cmp.Or(failure, "the series was not there both before and after the window")
	case c.fell:
		return 0, "the counter fell, as after a reset"
	}
	return *c.after - *c.before, ""
}

func (c *counter) mean(failure string) (value float64, whyNot string) {
	if c.samples == 0 {
		return 0, cmp.Or(failure, "no scrape fell in the window; lengthen it, or shorten the scrape's interval")
	}
	return c.sum / c.samples, ""
}

func (c *counter) afterWindow(failure string) (value float64, whyNot string) {
	if c.after == nil {
		return 0, cmp.Or(failure, "the series was not there after the window")
	}
	return *c.after, ""
}
