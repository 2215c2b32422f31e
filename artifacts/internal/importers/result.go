package importers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// Result is one run of a tool.
type Result struct {
	Tool string
	Line int // where it starts in its file
	// File and Target are the caller's to fill in. Target is empty unless the user named one.
	File, Target string
	// Setup is what the file states of the method: under plan.MethodKeys' names where one fits, and
	// otherwise under the tool's own. A value is a string or a float64.
	Setup   map[string]any
	Figures []record.Reported
	Samples []record.Sample // timed from the start of Window
	Window  time.Duration   // 0 if it is not known
	Notes   []string

	// private digests the settings that may hold a secret. They tell setups apart, and are never stored.
	private [sha256.Size]byte
	// metadata are the settings that the user added. Those in which results differ become part of their setups.
	metadata map[string]string
	clues    []clue
	err      error // the first fault found in it
}

// clue is an outcome that betrays a setting which the file leaves out, as a mean length does the data set.
type clue struct{ value, within float64 }

func newResult(tool string, line int) *Result {
	return &Result{Tool: tool, Line: line, Setup: map[string]any{"tool": tool}, metadata: map[string]string{}}
}

// Copies reports whether another file holds this very result, as a summary does that of each run.
// The few digits of llama-bench's tables, and the one figure of a log, may agree by chance.
func (r *Result) Copies(other *Result) bool {
	return r.File != other.File && r.value(metric.RequestsOK) > 0 && slices.Equal(r.Figures, other.Figures)
}

func (r *Result) statesAlike(other *Result) bool {
	return r.Target == other.Target && r.private == other.private && maps.Equal(r.Setup, other.Setup)
}

// repeats reports whether nothing in the two results shows that they were measured differently.
func (r *Result) repeats(other *Result) bool {
	return r.statesAlike(other) &&
		slices.EqualFunc(r.clues, other.clues, func(a, b clue) bool {
			return a.value == 0 || b.value == 0 || math.Abs(a.value-b.value) <= a.within*max(a.value, b.value)
		})
}

func (r *Result) fail(format string, args ...any) {
	r.err = cmp.Or(r.err, fmt.Errorf(format, args...))
}

func (r *Result) keepPrivate(settings ...string) {
	r.private = sha256.Sum256(fmt.Appendf(r.private[:len(r.private):len(r.private)], "%q", settings))
}

// stateText records a setting that is not empty.
func (r *Result) stateText(key, value string) {
	safe := harmless(value)
	if safe != "" {
		r.Setup[key] = safe
	}
	if safe != value {
		r.keepPrivate(key, withoutUser(value))
	}
}

// stateSetting records a setting as a number if it is plainly one, which a version such as 0.10 is not.
func (r *Result) stateSetting(key, value string) {
	if number, err := parseDecimal(value); err == nil && plan.FormatValue(number) == value {
		r.Setup[key] = number
	} else {
		r.stateText(key, value)
	}
}

// stateNumber records a setting that is above zero. The tools use 0, -1 and infinity for one that is not set.
func (r *Result) stateNumber(key string, value float64) {
	if value > 0 && value <= largest {
		r.Setup[key] = value
	}
}

func (r *Result) stateDuration(seconds float64) {
	if duration := toDuration(seconds); duration > 0 {
		r.Setup["duration"] = duration.String()
	}
}

// stateLoad records what an offered rate, a cap on requests in flight and a count of requests amount to.
func (r *Result) stateLoad(rate, limit, requests float64) {
	r.stateNumber("rate", rate)
	r.stateNumber("clients", limit)
	r.stateNumber("requests", requests)
	switch {
	case r.Setup["rate"] != nil:
		r.Setup["load"] = plan.LoadOpen
	case r.Setup["clients"] != nil:
		r.Setup["load"] = plan.LoadClosed
	case math.IsInf(rate, 1):
		r.Setup["load"] = plan.LoadBatch
	}
}

// largest bounds every figure, so that sums and conversions to integers are exact.
const largest = 1e15

// toDuration gives 0 for a time that no benchmark takes.
func toDuration(seconds float64) time.Duration {
	if !(seconds > 0 && seconds < 1e9) {
		return 0
	}
	return time.Duration(math.Round(seconds * 1e9))
}

func (r *Result) add(name, field string, value float64) {
	switch {
	case math.IsNaN(value) || math.IsInf(value, 0):
		r.lack(name, field, r.Tool+" gave no finite number for it")
	case value < 0 || value > largest:
		r.fail("%s is %g, which %s cannot have measured", field, value, r.Tool)
	default:
		r.Figures = append(r.Figures, record.Reported{Tool: r.Tool, Metric: name, Value: value, Field: field})
	}
}

func (r *Result) lack(name, field, why string) {
	r.Figures = append(r.Figures, record.Reported{Tool: r.Tool, Metric: name, Missing: why, Field: field})
}

// addTime adds a time in milliseconds. Nothing takes no time: the tools print 0 when they timed nothing.
func (r *Result) addTime(name, field string, ms float64) {
	if ms == 0 {
		r.lack(name, field, r.Tool+" gave 0, which stands for no timed request")
		return
	}
	r.add(name, field, ms)
}

func (r *Result) addWindow(field string, seconds float64) {
	r.addTime(metric.WindowS, field, seconds)
	r.Window = toDuration(seconds)
}

// addOutcomes adds the counts of requests, and the error rate that follows from them.
func (r *Result) addOutcomes(okField string, ok float64, failedField string, failed float64) {
	r.add(metric.RequestsOK, okField, ok)
	r.add(metric.RequestsFailed, failedField, failed)
	if ok+failed == 0 {
		r.lack(metric.ErrorRate, failedField, "no request ended")
		return
	}
	r.add(metric.ErrorRate, failedField, failed/(ok+failed))
}

func (r *Result) value(name string) float64 {
	for _, figure := range r.Figures {
		if figure.Metric == name {
			return figure.Value
		}
	}
	return 0
}

func (r *Result) gives(name string) bool {
	return slices.ContainsFunc(r.Figures, func(f record.Reported) bool { return f.Metric == name })
}

// caveat weakens the figures whose names hold one of the parts.
func (r *Result) caveat(text string, parts ...string) {
	for i := range r.Figures {
		figure := &r.Figures[i]
		if figure.Missing == "" &&
			slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(figure.Metric, part) }) {
			figure.Caveat = strings.TrimSpace(figure.Caveat + " " + text)
		}
	}
}

// own gives the tool's version of a metric or a timing.
func (r *Result) own(name string) string { return metric.Dialect{Tool: r.Tool}.Name(name) }

// finishServing ends a result of an LLM client, all of which time only the requests that succeed.
func (r *Result) finishServing() {
	r.Setup["timed_at"] = "client"
	if r.value(metric.RequestsFailed) > 0 {
		r.caveat("Some requests failed, and the times leave them out.", "_ms")
	}
	for _, l := range lengths {
		r.clues = append(r.clues, clue{l.mean(r), 0.2})
	}
}
