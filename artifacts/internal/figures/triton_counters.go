package figures

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/record"
)

// tritonReading is what one replica said at one time, by MODEL/VERSION/FIELD.
type tritonReading struct {
	time    int64
	moment  string
	series  map[string]float64
	failure string
}

// tritonCounters holds each replica's readings, in order. There are two at each edge of the window.
type tritonCounters map[int32][]*tritonReading

func (c tritonCounters) add(row record.Counter, _ record.Window) {
	readings := c[row.Replica]
	if last := len(readings) - 1; last < 0 || readings[last].time != row.Time {
		readings = append(readings, &tritonReading{time: row.Time, moment: row.Moment, series: map[string]float64{}})
		c[row.Replica] = readings
	}
	reading := readings[len(readings)-1]
	reading.failure = cmp.Or(reading.failure, row.Missing)
	if row.Missing == "" {
		reading.series[row.Series] = row.Value
	}
}

// tritonRise is how far one model's counters rose, by field, over its versions and the replicas.
type tritonRise struct {
	window map[string]float64
	idle   float64 // requests that it counted while the run sent none
	// unwatched is set if a reading in the window failed, as it does during a reload.
	unwatched bool
}

const reloaded = "the inference server's counters fell, as after a reload"

// rise takes the model of that name or, without one, the only model that was used. Otherwise it says why not.
func (c tritonCounters) rise(model string) (rise tritonRise, whyNot string) {
	if len(c) == 0 {
		return rise, "the statistics were not read"
	}
	window, idle := modelCounts{}, modelCounts{}
	for _, replica := range slices.Sorted(maps.Keys(c)) {
		var before, after []*tritonReading
		var last *tritonReading
		for _, r := range c[replica] {
			switch {
			case r.failure != "" && r.moment != record.MomentDuring:
				return rise, r.failure
			case r.failure != "":
				rise.unwatched = true
				continue
			case r.moment == record.MomentBefore:
				before = append(before, r)
			case r.moment == record.MomentAfter:
				after = append(after, r)
			}
			// A reload that is over before the window's first reading does no harm.
			if last != nil && r.moment != record.MomentBefore && fell(last, r, model) {
				return rise, reloaded
			}
			last = r
		}
		if before == nil || after == nil {
			return rise, "the statistics were not read both before and after the window"
		}
		idle.add(before[0], before[len(before)-1])
		window.add(before[len(before)-1], after[0])
		idle.add(after[0], after[len(after)-1])
	}
	if model == "" {
		model, whyNot = window.onlyUsed()
		if whyNot != "" {
			return rise, whyNot
		}
	}
	if window[model] == nil {
		return rise, fmt.Sprintf("the statistics have no model %q", model)
	}
	rise.window, rise.idle = window[model], idle[model][record.TritonSuccesses]+idle[model][record.TritonFailures]
	return rise, ""
}

// fell also holds for a version that has gone, and its counts with it.
func fell(earlier, later *tritonReading, model string) bool {
	for series, value := range earlier.series {
		if name, _ := splitSeries(series); (model == "" || model == name) && later.series[series] < value {
			return true
		}
	}
	return false
}

func splitSeries(series string) (model, field string) {
	parts := strings.Split(series, "/")
	return strings.Join(parts[:max(len(parts)-2, 0)], "/"), parts[len(parts)-1]
}

// modelCounts holds numbers by model and field.
type modelCounts map[string]map[string]float64

// add adds the rise from one reading to another. A version that was loaded in between started at 0.
func (m modelCounts) add(from, to *tritonReading) {
	for _, series := range slices.Sorted(maps.Keys(to.series)) {
		model, field := splitSeries(series)
		if m[model] == nil {
			m[model] = map[string]float64{}
		}
		m[model][field] += max(0, to.series[series]-from.series[series])
	}
}

// onlyUsed refuses to add up models, since an ensemble's requests are also those of its parts.
func (m modelCounts) onlyUsed() (model, whyNot string) {
	all := slices.Sorted(maps.Keys(m))
	used := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
		return m[name][record.TritonSuccesses]+m[name][record.TritonFailures] == 0
	})
	switch {
	case len(used) == 1:
		return used[0], ""
	case len(used) == 0 && len(all) > 0:
		return all[0], ""
	}
	return "", fmt.Sprintf("the models %.60q were all used; give the scrape a model", used[:min(len(used), 5)])
}
