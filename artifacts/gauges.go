package artifacts

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"assay/artifacts/internal/table"
	"assay/internal/plan"
	"assay/internal/record"
)

// A scrape's rows do not say which series are gauges, so their names and their readings must.
var (
	neverGauge = regexp.MustCompile(`_(total|sum|count|bucket|created|info)$|^(process|python|go)_`)
	// These come first, in this order: the queue, the KV cache, and the requests at work.
	loadGauges = []*regexp.Regexp{
		regexp.MustCompile(`waiting|queue|pending|deferred`), regexp.MustCompile(`(kv|cache|token).*usage`),
		regexp.MustCompile(`running|active|processing|in_?flight`),
	}
)

// Gauges gives the scraped series that changed in an attempt's window, and either fell or are named as a server's
// load is. Those that tell most about its load come first.
func (r *Run) Gauges(attempt int) ([]record.Gauge, error) {
	scrapes := r.Lock.Plan.Cells[r.Results.Attempts[attempt-1].Cell].Scrapes
	if len(scrapes) == 0 {
		return nil, nil
	}
	type id struct {
		scrape, series string
		replica        int32
	}
	var gauges []record.Gauge
	places := map[id]int{} // -1 for a series that is no gauge
	err := readRows(r, table.Counters, attempt, eachRow(func(row *record.Counter) error {
		if row.Moment != record.MomentDuring || row.Missing != "" || math.IsNaN(row.Value) || math.IsInf(row.Value, 0) {
			return nil
		}
		place, seen := places[id{row.Scrape, row.Series, row.Replica}]
		if !seen {
			own := id{strings.Clone(row.Scrape), strings.Clone(row.Series), row.Replica}
			name, _, _ := strings.Cut(own.series, "{")
			place = -1
			if !neverGauge.MatchString(name) &&
				slices.ContainsFunc(scrapes,
					func(s plan.Scrape) bool { return s.Name == own.scrape && s.Triton == nil }) {
				place = len(gauges)
				gauges = append(gauges,
					record.Gauge{Scrape: own.scrape, Name: name, Series: own.series, Replica: own.replica})
			}
			places[own] = place
		}
		if place >= 0 {
			gauges[place].Times = append(gauges[place].Times, row.Time)
			gauges[place].Values = append(gauges[place].Values, row.Value)
		}
		return nil
	}))
	gauges = slices.DeleteFunc(gauges, func(g record.Gauge) bool {
		return slices.Min(g.Values) == slices.Max(g.Values) || slices.IsSorted(g.Values) && rankOf(g) == len(loadGauges)
	})
	slices.SortFunc(gauges, func(a, b record.Gauge) int {
		return cmp.Or(rankOf(a)-rankOf(b), cmp.Compare(a.Scrape, b.Scrape), cmp.Compare(a.Series, b.Series),
			cmp.Compare(a.Replica, b.Replica))
	})
	return gauges, err
}

func rankOf(g record.Gauge) int {
	for rank, pattern := range loadGauges {
		if pattern.MatchString(g.Name) {
			return rank
		}
	}
	return len(loadGauges)
}
