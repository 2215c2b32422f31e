package printout

import (
	"cmp"
	"errors"
	"regexp"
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

// Wrk is a run of wrk or wrk2, as the words that it printed. What it did not print is empty.
type Wrk struct {
	Tool string
	Line int
	// Command is the last command line before it, and Rate the -R there, with any suffix as an exponent.
	Command, Rate string

	Length, URL, Threads, Connections string
	// Latency has the times, such as 1.50ms, by the name of the Stat.
	Latency                   map[string]string
	Requests, Took, PerSecond string
	// The counts of errors. Refused replies have a status of 400 or more.
	Connect, Read, Write, Timeouts, Refused string
}

// WrkError is a fault in what wrk printed. With CutShort, the whole runs are still given.
type WrkError struct {
	Line     int
	Message  string
	CutShort bool
}

func (e *WrkError) Error() string { return e.Message }

// WrkRuns finds runs of wrk and wrk2 among other lines, as in a terminal's scrollback or a README.
func WrkRuns(text string) (runs []*Wrk, fault *WrkError) {
	if !strings.Contains(text, " test @ ") {
		return nil, nil
	}
	var run *wrkRun
	var unfinished *wrkRun                    // the first
	lastLine := strings.Count(text, "\n") + 1 // it has no end
	command, ownCommand := "", ""
	for number, line := range Lines(text) {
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
				return nil, &WrkError{Line: number, Message: err.Error()}
			}
			if run.found[wrkEnd] != nil {
				runs = append(runs, run.words())
				run = nil
			}
		case wrkTotals.MatchString(line):
			return nil, &WrkError{
				Line: number, Message: `these totals of wrk have no "Running ... test @" line before them`,
			}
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
		return runs, &WrkError{unfinished.line, message, true}
	}
	return runs, nil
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

func (w *wrkRun) words() *Wrk {
	group := func(pattern *regexp.Regexp, i int) string { return cellAt(w.found[pattern], i) }
	run := &Wrk{
		Tool: "wrk", Line: w.line, Command: w.command, Length: group(wrkBanner, 1), URL: group(wrkBanner, 2),
		Threads: group(wrkThreads, 1), Connections: group(wrkThreads, 2), Latency: w.points,
		Requests: group(wrkTotals, 1), Took: group(wrkTotals, 2), PerSecond: group(wrkEnd, 1),
		Connect: group(wrkSockets, 1), Read: group(wrkSockets, 2), Write: group(wrkSockets, 3),
		Timeouts: group(wrkSockets, 4), Refused: group(wrkStatuses, 1),
	}
	if w.found[wrkLatency] != nil {
		run.Latency["mean"], run.Latency["max"] = group(wrkLatency, 1), group(wrkLatency, 2)
	}
	rate := wrkRate.FindStringSubmatch(w.ownCommand)
	if w.paced {
		rate = wrkRate.FindStringSubmatch(w.command)
	}
	if rate != nil {
		run.Rate = rate[1] + map[string]string{"k": "000", "K": "000", "M": "000000"}[rate[2]]
	}
	if w.paced || rate != nil {
		run.Tool = "wrk2"
	}
	return run
}

// Result gives the run as a published table would hold it.
func (w *Wrk) Result() *Result {
	r := &Result{Tool: w.Tool, Line: w.Line}
	r.add(Heading{Role: IsFigure, Name: metric.RequestsPerS}, "Requests/sec", w.PerSecond)
	for _, stat := range metric.Stats {
		label := "Latency " + stat.Name
		if text, printed := w.Latency[stat.Name]; printed && !r.add(ReadHeading(label), label, text) {
			r.Unread = append(r.Unread, label)
		}
	}
	r.setCount("threads", w.Threads)
	r.setCount("clients", w.Connections)
	r.setCount("rate", w.Rate)
	r.setCount("requests", w.Requests)
	r.setLoad(false)
	counts := []string{w.Connect, w.Read, w.Write, w.Refused}
	if w.Tool == "wrk2" {
		r.Set("load", plan.LoadOpen)
	} else {
		counts = append(counts, w.Timeouts) // wrk2's are no requests
	}
	failed := 0.0
	for _, count := range counts {
		n, _ := readNumber(count)
		failed += n.value()
	}
	r.Set("errors", failed)
	// A test of 90 s is announced as 2m.
	if strings.HasSuffix(w.Length, "s") {
		r.Set("duration", w.Length)
	}
	return r
}
