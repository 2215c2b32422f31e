package importers

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/printout"
)

var wrkTime = regexp.MustCompile(`^(\d+(?:\.\d+)?|-?nan)(us|ms|s|m|h)$`)

type wrkRun struct{ *printout.Wrk }

func readWrk(text string) (results []*Result, err error) {
	runs, fault := printout.WrkRuns(text)
	if len(runs) > MaxResults {
		return nil, errTooMany
	}
	for _, run := range runs {
		results = append(results, wrkRun{run}.result())
	}
	switch {
	case fault == nil:
		return results, nil
	case fault.CutShort:
		return nil, cutShortAt(fault.Line, fault.Message, results)
	}
	return nil, atLine(fault.Line, fault)
}

// wrkNumber gives 0 for what was not printed.
func wrkNumber(r *Result, text string) float64 {
	number, err := strconv.ParseFloat(cmp.Or(text, "0"), 64)
	if err != nil {
		r.fail("the run that starts here has a count or a rate that is not a number")
	}
	return number
}

func wrkMilliseconds(r *Result, what, text string) float64 {
	match := wrkTime.FindStringSubmatch(text)
	if match == nil {
		r.fail("%s of the run that starts here is not a time such as 1.50ms", what)
		return 0
	}
	// The unit goes into the exponent, so that the printed digits stay exact.
	unit := map[string]struct {
		exponent string
		times    float64
	}{"us": {"e-3", 1}, "ms": {"", 1}, "s": {"e3", 1}, "m": {"e3", 60}, "h": {"e3", 3600}}[match[2]]
	number, _ := strconv.ParseFloat(strings.Replace(match[1], "nan", "0", 1)+unit.exponent, 64)
	return number * unit.times
}

func (w wrkRun) result() *Result {
	r := newResult(w.Tool, w.Line)
	if w.Threads == "" || w.Latency["mean"] == "" || w.Requests == "" {
		r.fail("the run of wrk that starts here lacks its line of threads, of latency or of totals")
		return r
	}
	perSecond := wrkNumber(r, w.PerSecond)
	r.add(r.own(metric.RequestsPerS), "Requests/sec", perSecond)
	for _, stat := range metric.Stats {
		name, field := metric.Timing(r.own(metric.Latency), stat), "Latency "+stat.Name
		if text, printed := w.Latency[stat.Name]; printed {
			r.addTime(name, field, wrkMilliseconds(r, field, text))
		} else if stat.Name != "p95" || r.Tool == Wrk2 {
			r.lack(name, field, r.Tool+" prints percentiles only with --latency")
		}
	}
	w.addTimes(r, perSecond)
	w.addCounts(r)

	r.Setup["load"], r.Setup["timed_at"] = plan.LoadClosed, "client"
	r.stateText("url", w.URL)
	r.stateNumber("threads", wrkNumber(r, w.Threads))
	r.stateNumber("clients", wrkNumber(r, w.Connections))
	r.keepPrivate(w.Command)
	if r.Tool == Wrk2 {
		r.Setup["load"] = plan.LoadOpen
		if w.Rate == "" {
			r.clues = append(r.clues, clue{perSecond, 0.03})
			return r
		}
		r.stateNumber("rate", wrkNumber(r, w.Rate))
	}
	return r
}

// addTimes mends what wrk rounds when it prints minutes: a test of 90 s is announced as 2m.
func (w wrkRun) addTimes(r *Result, perSecond float64) {
	inSeconds := func(text string) bool { return strings.HasSuffix(text, "s") }
	asked, took := w.Length, w.Took
	window, field := wrkMilliseconds(r, "the length", took)/1e3, "requests in"
	if !inSeconds(took) && perSecond >= 10 {
		window, field = wrkNumber(r, w.Requests)/perSecond, "requests / Requests/sec"
	}
	r.addWindow(field, window)
	duration := wrkMilliseconds(r, "the duration", asked) / 1e3
	if !inSeconds(asked) && math.Abs(window-duration) > 2 {
		duration = math.Round(window)
	}
	r.stateDuration(duration)
}

func (w wrkRun) addCounts(r *Result) {
	replies, refused, late := wrkNumber(r, w.Requests), wrkNumber(r, w.Refused), wrkNumber(r, w.Timeouts)
	broken := wrkNumber(r, w.Connect) + wrkNumber(r, w.Read) + wrkNumber(r, w.Write)
	if refused > replies {
		r.fail("the run that starts here has more error replies than replies")
	}
	const okField, failedField = "requests", "Socket errors + Non-2xx or 3xx responses"
	// wrk counts a late reply once, as a request too. wrk2 counts a quiet connection again every two seconds.
	if r.Tool == Wrk2 && late > 0 {
		r.addOutcomes(okField, replies-refused, failedField, broken+refused)
		r.lack(metric.RequestsTimedOut, "timeout", "wrk2 counts checks that found a connection quiet, not requests")
		r.caveat("wrk2 counted time-outs: connections were idle or waiting for longer than its limit, "+
			"and a request that was never answered is in no figure.", "_ms", metric.RequestsFailed, metric.ErrorRate)
	} else {
		bad := min(replies, refused+late)
		r.addOutcomes(okField, replies-bad, failedField, broken+max(bad, late))
		r.add(metric.RequestsTimedOut, "timeout", late)
	}
	if r.Tool == Wrk && late > 0 {
		r.caveat(
			"Some replies outlasted wrk's time-out and are left out of its latencies, so the true figure is higher.",
			"_ms")
		r.caveat("It includes replies that outlasted wrk's time-out.", metric.RequestsPerS)
		if refused > 0 {
			r.caveat("A reply that was both late and an error may be counted twice.", metric.RequestsOK,
				metric.RequestsFailed, metric.ErrorRate)
		}
	}
	if refused > 0 {
		r.caveat("It includes error replies, which a server may give faster than real ones.", "_ms",
			metric.RequestsPerS)
	}
	if wrkNumber(r, w.Connect) > 0 {
		r.caveat("Some connections could not be opened, so the load was lighter than stated.", "_ms",
			metric.RequestsPerS)
	}
}
