package timeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/internal/record"
	"assay/reports/internal/chart"
	"assay/reports/internal/format"
)

// Trial is what the chart of one window is drawn from. Its attempt has a window and a course.
type Trial struct {
	*record.Attempt
	Gauges  []record.Gauge
	Samples []record.Sample // of the cards that did its work, if any did
}

// mostGauges is how many panels the scraped series get.
const mostGauges = 3

// OfWindow lays a trial's figures, its server's gauges and its cards' clocks on the axis of its window.
func OfWindow(trial Trial) *chart.Timeline {
	window, course := &stretch{first: trial.Window.Start, last: trial.Window.End}, trial.Course
	t := &chart.Timeline{Length: window.place(window.last), Compact: true}
	if t.Length <= 0 {
		return nil
	}
	series := func(name string, values []*float64) *chart.Trace {
		trace := chart.NewTrace(name, t.Length, math.Inf(1))
		for i, value := range values {
			if value == nil {
				trace.Break()
			} else {
				trace.Add(t.Length*(float64(i)+0.5)/float64(len(values)), *value)
			}
		}
		return trace
	}
	add := func(label string, traces ...*chart.Trace) {
		traces = slices.DeleteFunc(traces, func(trace *chart.Trace) bool { return len(trace.Runs()) == 0 })
		if len(traces) > 0 {
			t.Panels = append(t.Panels, chart.Panel{Label: label, Traces: traces, Includes: []float64{0}})
		}
	}
	// Spikes get a panel of their own, since they would flatten a climb.
	add("Latency, running median (ms)", series("", runningMedian(course.LatencyP50)))
	add("TTFT, running median (ms)", series("", runningMedian(course.TTFTP50)))
	add("Slowest request (ms)", series("latency", course.LatencyMax), series("TTFT", course.TTFTMax))
	add(lo.Ternary(course.TTFTP50 != nil, "Output (tokens/s)", "Throughput (req/s)"), series("", course.PerS))
	add("Requests in flight", series("", course.InFlight))

	panels := lo.PartitionBy(trial.Gauges, func(g record.Gauge) string { return g.Scrape + ": " + g.Name })
	for _, gauges := range panels[:min(len(panels), mostGauges)] {
		gauges = gauges[:min(len(gauges), chart.MostSeries)]
		add(format.Shorten(gauges[0].Scrape+": "+gauges[0].Name, 60),
			format.Map(gauges, func(g record.Gauge) *chart.Trace {
				name := lo.Ternary(len(gauges) > 1, fmt.Sprint("replica ", g.Replica, " ", g.Series[len(g.Name):]), "")
				trace := chart.NewTrace(name, t.Length, math.Inf(1))
				for i, time := range g.Times {
					if window.holds(time) {
						trace.Add(window.place(time), g.Values[i])
					}
				}
				return trace
			})...)
	}
	add("SM clock (MHz)", clocks(trial.Samples, window, t.Length)...)
	if course.Stalls != nil {
		for _, stall := range course.Stalls.First {
			t.Shade(chart.Stall, chart.Span{
				From: window.place(window.first + stall.Start), To: window.place(window.first + stall.End),
			})
		}
	}
	if len(t.Panels) == 0 {
		return nil
	}
	return t
}

// runningMedian gives each slice the median of those within a twenty-fourth of the window of it.
func runningMedian(values []*float64) []*float64 {
	reach := len(values) / 24
	return lo.Times(len(values), func(i int) *float64 {
		near := lo.FromSlicePtr(lo.Compact(lo.Slice(values, i-reach, i+reach+1)))
		if len(near) == 0 {
			return nil
		}
		slices.Sort(near)
		return &near[(len(near)-1)/2]
	})
}

func clocks(samples []record.Sample, window *stretch, length float64) []*chart.Trace {
	samples = lo.Filter(samples, func(s record.Sample, _ int) bool {
		return s.Field == record.FieldSMMHz && window.holds(s.Time)
	})
	slices.SortStableFunc(samples, func(a, b record.Sample) int {
		return cmp.Or(cmp.Compare(a.Device, b.Device), cmp.Compare(a.Time, b.Time))
	})
	cards := lo.PartitionBy(samples, func(s record.Sample) string { return s.Device })
	return format.Map(cards, func(own []record.Sample) *chart.Trace {
		name := lo.Ternary(len(cards) > 1, format.Shorten(own[0].Device, shortUUID), "")
		trace := chart.NewTrace(name, length, math.Inf(1))
		for _, sample := range own {
			if sample.Missing == "" {
				trace.Add(window.place(sample.Time), sample.Value)
			} else {
				trace.Break()
			}
		}
		return trace
	})
}
