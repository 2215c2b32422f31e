package figures

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/internal/stats"
)

// distributions summarises the quantities that each successful request has.
type distributions struct {
	latency, service, sendLag distribution
	extracts                  map[string]*distribution
	timeoutNs                 int64
	anyQueued                 bool
	// The times of the latest requests wait here, since a selection takes many more quickly than each alone.
	waiting struct {
		latency, service, sendLag [128]float64
		count                     int
	}
}

type distribution struct {
	*stats.Selection
	// Requests that were given up on have no value, but would have had one of at least leastUnfinished.
	unfinished      int64
	leastUnfinished int64
}

func newDistribution() distribution { return distributionOf(stats.NewSelection) }

func distributionOf(newSelection func(...float64) *stats.Selection) distribution {
	var quantiles []float64
	for _, stat := range metric.Stats {
		if stat.Quantile != metric.NotAQuantile {
			quantiles = append(quantiles, stat.Quantile)
		}
	}
	return distribution{Selection: newSelection(quantiles...), leastUnfinished: math.MaxInt64}
}

func newDistributions(cell *plan.Cell) *distributions {
	d := &distributions{
		latency: newDistribution(), service: newDistribution(), sendLag: newDistribution(),
		extracts: map[string]*distribution{}, timeoutNs: int64(cell.Request.Timeout),
	}
	for _, extract := range cell.Request.Extract {
		d.extracts[extract.Name] = new(newDistribution())
	}
	return d
}

// expect takes the figures that are stored, if any. Where they are right, one reading of the rows suffices.
func (d *distributions) expect(stored values) {
	timings := map[string]distribution{metric.Latency: d.latency, metric.Service: d.service, metric.SendLag: d.sendLag}
	for timing, of := range timings {
		for _, stat := range metric.Stats {
			value := stored[metric.Timing(timing, stat)].Number
			if value != nil && stat.Quantile != metric.NotAQuantile {
				of.Expect(*value)
			}
		}
	}
}

func milliseconds(ns int64) float64 { return float64(ns) / 1e6 }

// addSince adds the time to a moment, if it came.
func (d *distribution) addSince(start, moment int64) {
	if moment != record.Never {
		d.Add(milliseconds(moment - start))
	}
}

func (d *distributions) add(row *record.Request, firstPass bool) {
	if firstPass {
		d.addUnfinished(row)
	}
	if !row.Timed() {
		return
	}
	w := &d.waiting
	w.latency[w.count] = milliseconds(row.End - row.Due)
	w.service[w.count] = milliseconds(row.End - row.Sent)
	w.sendLag[w.count] = milliseconds(row.Sent - row.Due)
	w.count++
	if w.count == len(w.latency) {
		d.addWaiting()
	}
	for _, item := range row.Extracted {
		if extract := d.extracts[item.Name]; extract != nil && !math.IsNaN(item.Value) && !math.IsInf(item.Value, 0) {
			extract.Add(item.Value)
		}
	}
}

func (d *distributions) addWaiting() {
	w := &d.waiting
	d.latency.Add(w.latency[:w.count]...)
	d.service.Add(w.service[:w.count]...)
	d.sendLag.Add(w.sendLag[:w.count]...)
	w.count = 0
}

func (d *distributions) addUnfinished(row *record.Request) {
	d.anyQueued = d.anyQueued || row.Queued
	switch row.Outcome {
	case record.TimedOut:
		d.latency.gaveUpAfter(row.End - row.Due)
		d.service.gaveUpAfter(row.End - row.Sent)
	case record.NeverSent:
		d.latency.gaveUpAfter(d.timeoutNs)
		d.sendLag.gaveUpAfter(d.timeoutNs)
	}
}

func (d *distribution) gaveUpAfter(ns int64) {
	d.unfinished++
	d.leastUnfinished = min(d.leastUnfinished, ns)
}

func endPasses(all ...*distribution) bool {
	done := true
	for _, d := range all {
		done = d.EndPass() && done
	}
	return done
}

func (d *distributions) endPass() bool {
	d.addWaiting()
	return endPasses(append(slices.Collect(maps.Values(d.extracts)), &d.latency, &d.service, &d.sendLag)...)
}

func (d *distributions) report(all values) {
	succeeded := d.latency.Count()
	for _, stat := range metric.Stats {
		latency := d.latency.summary(stat, noSuccess)
		if d.anyQueued {
			latency.Caveats = append(latency.Caveats,
				"The max_in_flight cap was binding: this includes time that requests waited for it.")
		}
		all[metric.Timing(metric.Latency, stat)] = latency
		all[metric.Timing(metric.Service, stat)] = d.service.summary(stat, noSuccess)
		all[metric.Timing(metric.SendLag, stat)] = d.sendLag.summary(stat, noSuccess)
		for name, extract := range d.extracts {
			whyEmpty := "no successful reply held that number"
			if succeeded == 0 {
				whyEmpty = noSuccess
			}
			value := extract.summary(stat, whyEmpty)
			if value.Number != nil && extract.Count() < succeeded {
				value.Caveats = append(value.Caveats,
					fmt.Sprintf("Some successful replies held no number for %s.", name))
			}
			all[metric.Extracted(name, stat)] = value
		}
	}
}

func (d *distribution) summary(stat metric.Stat, whyEmpty string) record.Value {
	count := d.Count()
	var value record.Value
	switch {
	case count == 0:
		value = missing(whyEmpty)
	case stat.Quantile == metric.NotAQuantile:
		value = number(d.Mean())
	default:
		value = number(d.Quantile(stat.Quantile))
		if stat.Quantile < 1 && count < stats.EnoughFor(stat.Quantile) {
			value.Caveats = []string{
				fmt.Sprintf("A trial had fewer than %d successful requests, too few for a %s.",
					stats.EnoughFor(stat.Quantile), stat.Name),
			}
		}
	}
	if d.unfinished == 0 {
		return value
	}
	// Counted among the rest, the unfinished requests would fill the top ranks.
	// The allowance keeps 0.9 × 100 from exceeding 90.
	if count == 0 || stat.Quantile*float64(count+d.unfinished) > float64(count)+1e-6 {
		value.AtLeast = new(d.QuantileAtLeast(stat.Quantile, d.unfinished, milliseconds(d.leastUnfinished)))
	} else {
		value.Caveats = append(value.Caveats, "Requests that timed out are left out, so the true value is higher.")
	}
	return value
}
