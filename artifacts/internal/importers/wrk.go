package importers

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
)

var (
	wrkCommand  = regexp.MustCompile(`(?:^|[\s/$#>%])wrk2?\s+((?:-|["\x27]?http)[^|>]+)`)
	wrkRate     = regexp.MustCompile(`(?:^|\s)(?:-R\s*|--rate[=\s]+)(\d+)([kKM]?)(?:\s|$)`)
	wrkBanner   = regexp.MustCompile(`^Running (\S+) test @ (.+)$`)
	wrkThreads  = regexp.MustCompile(`^(\d+) threads and (\d+) connections$`)
	wrkLatency  = regexp.MustCompile(`^Latency (\S+) \S+ (\S+) \S+$`)
	wrkPoint    = regexp.MustCompile(`^(50|90|99)(?:\.000)?% (\S+)$`)
	wrkSpectrum = regexp.MustCompile(`^([0-9.]+) 0\.950000 \d+ \S+$`)
	wrkTotals   = regexp.MustCompile(`^(\d+) requests in (\S+), \S+ read$`)
	wrkSockets  = regexp.MustCompile(`^Socket errors: connect (\d+), read (\d+), write (\d+), timeout (\d+)$`)
	wrkStatuses = regexp.MustCompile(`^Non-2xx or 3xx responses: (\d+)$`)
	wrkEnd      = regexp.MustCompile(`^Requests/sec: ?(\d+(?:\.\d+)?)$`)
	wrkWholeEnd = regexp.MustCompile(`\.\d\d$`)
	wrkTime     = regexp.MustCompile(`^(\d+(?:\.\d+)?|-?nan)(us|ms|s|m|h)$`)
)

// wrkRun holds the lines of one run, each as the groups of its pattern.
type wrkRun struct {
	line int
	// command is the last command line before the run, and ownCommand is the same if no other run came between.
	command, ownCommand string
	found               map[*regexp.Regexp][]string
	points              map[string]string // by the name of the Stat
	paced               bool              // it is wrk2's
	// uncorrected is set in the second histogram of wrk2, which times from the send.
	uncorrected bool
}

// readWrk finds runs of wrk and wrk2 among other lines, as in a terminal's scrollback or a README.
func readWrk(text string) (results []*Result, err error) {
	if !strings.Contains(text, " test @ ") {
		return nil, nil
	}
	var run *wrkRun
	var unfinished *wrkRun                    // the first
	lastLine := strings.Count(text, "\n") + 1 // it has no end
	command, ownCommand := "", ""
	for number, line := range lines(text) {
		line = strings.Join(strings.Fields(strings.TrimLeft(line, "> \t")), " ")
		banner := wrkBanner.FindStringSubmatch(line)
		switch {
		case banner != nil:
			unfinished = cmp.Or(unfinished, run)
			run = &wrkRun{
				line: number, command: command, ownCommand: ownCommand,
				found: map[*regexp.Regexp][]string{wrkBanner: banner}, points: map[string]string{},
			}
			ownCommand = ""
		case run != nil && number == lastLine && !wrkWholeEnd.MatchString(line):
			// The rate may have lost digits.
		case run != nil && !wrkCommand.MatchString(line):
			if err := run.take(line); err != nil {
				return nil, atLine(number, err)
			}
			if run.found[wrkEnd] != nil {
				results = append(results, run.result())
				if len(results) > MaxResults {
					return nil, errTooMany
				}
				run = nil
			}
		case wrkTotals.MatchString(line):
			return nil, errorAt(number, `these totals of wrk have no "Running ... test @" line before them`)
		default:
			if match := wrkCommand.FindStringSubmatch(line); match != nil {
				command = strings.TrimSpace(match[1])
				ownCommand = command
			}
		}
	}
	unfinished = cmp.Or(unfinished, run)
	if unfinished != nil {
		const message = `the run of wrk that starts here is cut short: it has no whole "Requests/sec:" line`
		return nil, cutShortAt(unfinished.line, message, results)
	}
	return results, nil
}

func (w *wrkRun) take(line string) error {
	// Only wrk2 calibrates. In a run too short for that, it has no samples of a thread's rate.
	for _, sign := range []string{
		"Thread calibration:", "Latency Distribution (HdrHistogram", "Req/Sec -nan", "Req/Sec nan",
	} {
		w.paced = w.paced || strings.HasPrefix(line, sign)
	}
	w.uncorrected = w.uncorrected || strings.Contains(line, "Uncorrected Latency")
	if match := wrkPoint.FindStringSubmatch(line); match != nil && !w.uncorrected {
		w.points["p"+match[1]] = match[2]
	}
	if match := wrkSpectrum.FindStringSubmatch(line); match != nil && !w.uncorrected {
		w.points["p95"] = match[1] + "ms"
	}
	for _, pattern := range []*regexp.Regexp{wrkThreads, wrkLatency, wrkTotals, wrkSockets, wrkStatuses, wrkEnd} {
		if match := pattern.FindStringSubmatch(line); match != nil && !strings.HasPrefix(line, "Latency Distribution") {
			w.found[pattern] = match
			return nil
		}
	}
	if strings.HasPrefix(line, "Socket errors") || strings.HasPrefix(line, "Non-2xx") {
		return errors.New("this line of errors is not as wrk prints it")
	}
	return nil
}

// number gives a group of a line, or 0 if the line was not printed.
func (w *wrkRun) number(r *Result, pattern *regexp.Regexp, group int) float64 {
	if w.found[pattern] == nil {
		return 0
	}
	number, err := strconv.ParseFloat(w.found[pattern][group], 64)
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

func (w *wrkRun) result() *Result {
	rate := wrkRate.FindStringSubmatch(w.ownCommand)
	if w.paced {
		rate = wrkRate.FindStringSubmatch(w.command)
	}
	r := newResult(Wrk, w.line)
	if w.paced || rate != nil {
		r = newResult(Wrk2, w.line)
	}
	if w.found[wrkThreads] == nil || w.found[wrkLatency] == nil || w.found[wrkTotals] == nil {
		r.fail("the run of wrk that starts here lacks its line of threads, of latency or of totals")
		return r
	}
	perSecond := w.number(r, wrkEnd, 1)
	r.add(r.own(metric.RequestsPerS), "Requests/sec", perSecond)
	w.points["mean"], w.points["max"] = w.found[wrkLatency][1], w.found[wrkLatency][2]
	for _, stat := range metric.Stats {
		name, field := metric.Timing(r.own(metric.Latency), stat), "Latency "+stat.Name
		if text, printed := w.points[stat.Name]; printed {
			r.addTime(name, field, wrkMilliseconds(r, field, text))
		} else if stat.Name != "p95" || r.Tool == Wrk2 {
			r.lack(name, field, r.Tool+" prints percentiles only with --latency")
		}
	}
	w.addTimes(r, perSecond)
	w.addCounts(r)

	r.Setup["load"], r.Setup["timed_at"] = plan.LoadClosed, "client"
	r.stateText("url", w.found[wrkBanner][2])
	r.stateNumber("threads", w.number(r, wrkThreads, 1))
	r.stateNumber("clients", w.number(r, wrkThreads, 2))
	r.keepPrivate(w.command)
	if r.Tool == Wrk2 {
		r.Setup["load"] = plan.LoadOpen
		if rate == nil {
			r.clues = append(r.clues, clue{perSecond, 0.03})
			return r
		}
		offered, _ := strconv.ParseFloat(rate[1]+map[string]string{"k": "e3", "K": "e3", "M": "e6"}[rate[2]], 64)
		r.stateNumber("rate", offered)
	}
	return r
}

// addTimes mends what wrk rounds when it prints minutes: a test of 90 s is announced as 2m.
func (w *wrkRun) addTimes(r *Result, perSecond float64) {
	inSeconds := func(text string) bool { return strings.HasSuffix(text, "s") }
	asked, took := w.found[wrkBanner][1], w.found[wrkTotals][2]
	window, field := wrkMilliseconds(r, "the length", took)/1e3, "requests in"
	if !inSeconds(took) && perSecond >= 10 {
		window, field = w.number(r, wrkTotals, 1)/perSecond, "requests / Requests/sec"
	}
	r.addWindow(field, window)
	duration := wrkMilliseconds(r, "the duration", asked) / 1e3
	if !inSeconds(asked) && math.Abs(window-duration) > 2 {
		duration = math.Round(window)
	}
	r.stateDuration(duration)
}

func (w *wrkRun) addCounts(r *Result) {
	replies, refused, late := w.number(r, wrkTotals, 1), w.number(r, wrkStatuses, 1), w.number(r, wrkSockets, 4)
	broken := w.number(r, wrkSockets, 1) + w.number(r, wrkSockets, 2) + w.number(r, wrkSockets, 3)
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
	if w.number(r, wrkSockets, 1) > 0 {
		r.caveat("Some connections could not be opened, so the load was lighter than stated.", "_ms",
			metric.RequestsPerS)
	}
}
