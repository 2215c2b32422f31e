package figures

import (
	"github.com/samber/lo"

	"assay/artifacts/internal/course"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// addRequests adds the metrics of the window's requests, and counts their failures by cause.
func (t *Trial) addRequests(attempt *record.Attempt, rows Rows, own *ownTraffic) (map[string]int64, error) {
	cell, window := t.cell, *attempt.Window
	readers := t.readersOf(cell, attempt, span{Window: window, whole: true}, rows.Reference)
	counts := readers[0].(*tally)
	if cell.TritonScrape() != nil {
		readers = append(readers, own)
	}
	traits := cell.Request.Traits()
	var marking *accuracy
	if t.measure.Scored() {
		marking = newAccuracy(t.measure.Score())
		readers = append(readers, marking)
	}
	readers = append(readers, workloadReaders(cell, attempt)...)
	if cell.Load.TimesStartup() {
		readers = append(readers, &coldStart{version: t.version, launched: window.Start, took: missing(noSuccess)})
	}
	follower := course.Follow(window, cell.Load, traits.Streams)
	follows := follower != nil && t.version >= withCourse && !cell.Load.TimesStartup()
	if follows {
		follower.Expect(attempt.Course)
		readers = append(readers, &following{follower, NewTimer(t.version, attempt)})
	}
	subsets := newCensus(metric.SubsetsOf(cell))
	if len(subsets.subsets) > 0 && t.version >= metric.SubsetsSince {
		readers = append(readers, subsets)
	}
	if err := read(rows, readers, t.measured); err != nil {
		return nil, err
	}
	if follows {
		t.Course = follower.Course()
	}
	if marking != nil {
		t.Marks = record.SpellMarks(marking.marks)
	}
	t.subsets = subsets.present()
	return counts.failures, t.addSubsets(attempt, rows)
}

// readersOf gives the readers that suit any subset of an attempt's requests as they do the whole. The tally is first.
func (t *Trial) readersOf(cell *plan.Cell, attempt *record.Attempt, window span, reference Reference) []reader {
	counts := &tally{window: window, clocks: clockCaveat(attempt), peak: newPeak(), heldOff: map[int32]bool{}}
	counts.clients, counts.rateLimited = cell.Load.Heaviest().Clients, attempt.RateLimited
	if attempt.Probe != nil {
		counts.clients = cell.Load.At(attempt.Probe.Value).Clients
	}
	times := newDistributions(cell)
	if window.whole {
		times.expect(attempt.Metrics)
	}
	readers := []reader{counts, times}
	if traits := cell.Request.Traits(); traits.Streams {
		readers = append(readers, newStreams(t.version, cell, attempt, window))
	} else if traits.Prompts || cell.Request.Corpus != nil {
		readers = append(readers, newInputs(cell, window.Window))
	}
	if cell.Class != "" {
		readers = append(readers, workloadReaders(cell, attempt)...)
	}
	if cell.HasSLO() {
		readers = append(readers, newGoodput(t.version, cell, attempt, window))
	}
	if len(cell.Prices) > 0 {
		readers = append(readers, newBill(cell))
	}
	if t.measure.Match != nil {
		readers = append(readers, &matches{match: t.measure.Match, reference: reference})
	}
	if cell.Cancels() {
		readers = append(readers, newLeaving(cell))
	}
	return readers
}

// workloadReaders need every turn of a session, and so suit the whole and a class, but no other subset.
func workloadReaders(cell *plan.Cell, attempt *record.Attempt) (readers []reader) {
	if cell.Request.Traits().Prompts {
		readers = append(readers, newTruncation(cell, attempt.Workload))
	}
	if cell.HasSessions() {
		readers = append(readers, newSessions(cell, *attempt.Window))
	}
	return readers
}

// tally counts requests.
type tally struct {
	onePass
	window span
	clocks string // a caveat for what sets the times of several generators side by side

	ok, okInWindow, failed, timedOut, queued, sentInWindow int64
	failures                                               map[string]int64

	inFlightNs float64
	peak       peak
	anyLeft    bool

	nextSent               []int64 // by client, less the pause before it
	turnaroundNs, pausedNs float64

	clients int
	// Under a rate limit, a client's time after a refusal is the target's doing and not its own.
	rateLimited bool
	heldOffNs   float64
	heldOff     map[int32]bool // by client
}

func (t *tally) add(row *record.Request, _ bool) {
	switch row.Outcome {
	case record.OK:
		t.ok++
		if row.End <= t.window.End {
			t.okInWindow++
		}
	case record.Cancelled:
		t.anyLeft = t.anyLeft || row.Left()
	default:
		t.failed++
		if t.failures == nil {
			t.failures = map[string]int64{}
		}
		cause := row.Error
		if cause == "" {
			cause = row.Outcome.String()
		}
		t.failures[cause]++
		if row.Outcome == record.TimedOut {
			t.timedOut++
		}
	}
	if row.Queued {
		t.queued++
	}
	if row.Sent == record.Never {
		return
	}
	if t.window.holds(row.Sent) {
		t.sentInWindow++
	}
	t.inFlightNs += t.overlap(row.Sent, row.End)
	t.peak.add(row.Sent, row.End)
	t.addTurnaround(row)
}

func (t *tally) overlap(from, to int64) float64 {
	return float64(max(0, min(to, t.window.End)-max(from, t.window.Start)))
}

// mostClients is above the connections of any load. It keeps a stranger's rows from sizing nextSent.
const mostClients = 1 << 21

func (t *tally) addTurnaround(row *record.Request) {
	if row.Client < 0 || row.Client >= mostClients {
		return
	}
	for int(row.Client) >= len(t.nextSent) {
		t.nextSent = append(t.nextSent, record.Never)
	}
	switch next := t.nextSent[row.Client]; {
	case t.rateLimited && row.Outcome == record.Failed && row.Status >= 400:
		if next == record.Never {
			next = t.window.End
		}
		t.heldOffNs += t.overlap(row.End, next)
		t.heldOff[row.Client] = true
	case next != record.Never:
		t.turnaroundNs += t.overlap(row.End, next)
	}
	t.nextSent[row.Client] = row.Sent
	if x := row.Exchange; x != nil && x.Pause > 0 {
		t.nextSent[row.Client] -= x.Pause
		t.pausedNs += t.overlap(row.Sent-x.Pause, row.Sent)
	}
}

// edgeShare is how much of the work may end after the window before the rate is called low.
const edgeShare = 0.05

func (t *tally) report(all values) {
	windowNs := float64(t.window.End - t.window.Start)
	var edge []string
	if !t.window.sliced && float64(t.ok-t.okInWindow) > edgeShare*float64(t.ok) {
		edge = []string{"Over 5% of the successful requests ended after the window and are not in this rate: " +
			"the window is short for their latency, or the server fell behind."}
	}
	all[metric.RequestsOK] = number(float64(t.ok))
	all[metric.RequestsFailed] = number(float64(t.failed))
	all[metric.RequestsTimedOut] = number(float64(t.timedOut))
	all[metric.RequestsQueued] = number(float64(t.queued))
	all[metric.ErrorRate] = share(float64(t.failed), float64(t.ok+t.failed), noRequests)
	all[metric.WindowS] = number(windowNs / 1e9)

	all[metric.RequestsPerS] = share(float64(t.okInWindow), windowNs/1e9, noLength, edge...)
	all[metric.SentPerS] = share(float64(t.sentInWindow), windowNs/1e9, noLength)
	all[metric.ConcurrencyMean] = share(t.inFlightNs, windowNs, noLength)
	all[metric.ConcurrencyMax] = number(float64(t.peak.atOnce()))
	all[metric.ClientTurnaround] = share(t.turnaroundNs, t.turnaroundNs+t.inFlightNs+t.heldOffNs+t.pausedNs, noRequests)
	for _, name := range []string{
		metric.WindowS, metric.RequestsPerS, metric.SentPerS, metric.ConcurrencyMean, metric.ConcurrencyMax,
	} {
		all[name] = with(all[name], t.clocks)
	}
	if t.ok+t.failed == 0 && !t.anyLeft {
		all[metric.RequestsPerS], all[metric.SentPerS] = missing(noRequests), missing(noRequests)
	}
	if t.peak.unordered {
		all[metric.ConcurrencyMax] = missing("the rows are not in the order of their ends")
	}
	if len(t.heldOff) > 0 && t.clients > 0 && !t.peak.unordered {
		all[metric.ClientsReached] = number(min(1, float64(t.peak.atOnce()+len(t.heldOff))/float64(t.clients)))
	}
	if t.pausedNs > 0 && t.clients > 0 { // which are seldom all in flight at once
		silent := lo.Count(t.nextSent, record.Never)
		all[metric.ClientsReached] = number(min(1, float64(len(t.nextSent)-silent)/float64(t.clients)))
	}
}
