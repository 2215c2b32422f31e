package audit

import (
	"cmp"
	"math"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/format"
	"assay/reports/internal/method"
)

var (
	notOpen = concern{
		"A load is called open loop, but has a fixed number of clients.",
		"Such clients slow down when the server does, so no queue builds up. " +
			"The latencies do not establish what users who arrive at their own pace would see.",
		`Call it closed loop, or send at a stated rate whatever the replies do (load "open").`,
	}
	misnamed = concern{
		"A load is not of the model that it is said to be.",
		"A reader will set the figures beside others that were made differently.", "Name the load for what it does.",
	}
)

func loadLabel(m *model, h *hits) {
	for _, a := range m.arms {
		f := a.facts
		label, actual := cmp.Or(f.text("load_stated"), f.text("load")), f.text("load")
		// A tool such as wrk2 paces its connections at a rate that its results need not repeat.
		fixedClients := plan.Load{Kind: actual}.FixedClients() ||
			a.basis == printed && f.has("clients") && !f.has("rate") && f.text("tool") != "wrk2"
		switch {
		case label == plan.LoadOpen && fixedClients:
			h.onArm(a, Warning, notOpen, "the number of requests in flight is set, and their rate of arrival is not")
		case actual != "" && label != actual:
			h.onArm(a, Warning, misnamed, "called %s, and described as %s", label, actual)
		}
	}
}

const whyConnections = "The figures are those of a lower concurrency than the one that they are filed under, " +
	"and a rerun with the stated number is another experiment."

var (
	roundedDown = concern{
		"wrk opens fewer connections than stated.", whyConnections,
		"Make the connections a multiple of the threads, or state the number that wrk opens.",
	}
	idleClients = concern{
		"There are more clients than requests.", whyConnections,
		"Send several requests for each client, or use fewer clients.",
	}
)

// grossShortfall is the share of the stated connections whose absence is an error.
const grossShortfall = 0.10

func connections(m *model, h *hits) {
	for _, a := range m.arms {
		stated, open := a.facts.number("clients"), a.connected()
		severity := Warning
		if open < (1-grossShortfall)*stated {
			severity = Error
		}
		switch threads := a.facts.number("threads"); {
		case open >= stated:
		case method.IsWrk(a.facts.text("tool")) && threads > 0:
			h.onArm(a, severity, roundedDown, "each of %s threads gets %s connections, which makes %s and not %s",
				format.Whole(threads), format.Whole(open/threads), format.Whole(open), format.Whole(stated))
		default:
			h.onArm(a, severity, idleClients, "%s clients share %s", format.Whole(stated),
				format.Count(int64(open), "request"))
		}
	}
}

// connected is how many of the stated clients can have a request in flight.
func (a *arm) connected() float64 {
	f := a.facts
	clients, threads := f.number("clients"), f.number("threads")
	switch {
	case method.IsWrk(f.text("tool")) && threads > 0:
		return threads * math.Floor(clients/threads)
	case f.number("requests") > 0 && f.loadModel().FixedClients():
		return min(clients, f.number("requests"))
	}
	return clients
}

// manyFailures is the share of failed requests from which speed figures are unsupported.
const manyFailures = 0.01

var failing = concern{
	"Requests failed beside a figure of speed.",
	"Timings leave out the requests that failed or count quick refusals as replies. " +
		"Either way a server that sheds work looks faster.",
	"Remove the cause or lower the load. If failures are the subject, give the error rate beside every figure.",
}

func failures(m *model, h *hits) {
	for _, a := range m.timed() {
		failed := cmp.Or(a.facts.number("errors"), a.figures[metric.RequestsFailed].value)
		share := a.figures[metric.ErrorRate].value
		if succeeded, ok := a.figures[metric.RequestsOK]; share == 0 && ok && failed > 0 {
			share = failed / (failed + succeeded.value)
		} else if requests := a.facts.number("requests"); share == 0 && requests > 0 {
			share = min(1, failed/requests)
		}
		severity := Warning
		if share >= manyFailures {
			severity = Error
		}
		switch {
		case failed > 0 && share > 0:
			h.onArm(a, severity, failing, "%s failed, %s of all", format.Count(int64(failed), "request"),
				format.Percent(share))
		case failed > 0:
			h.onArm(a, severity, failing, "%s failed", format.Count(int64(failed), "request"))
		case share > 0:
			h.onArm(a, severity, failing, "%s of the requests failed", format.Percent(share))
		}
	}
}

// Shares of the asked length that replies may lack.
const (
	someShortfall  = 0.02
	muchShortfall  = 0.10
	ratesShortfall = 0.05 // where the length is only implied by two rates, whose windows may differ
)

const (
	whyShort = "Shorter replies end sooner and hold less in the cache, " +
		"so latency and requests a second are not those of the stated length."
	fixShort = "Have the server ignore the end-of-text token (ignore_eos), " +
		"and check that its context has room for the prompt and the reply."
)

var (
	short     = concern{"Replies were shorter than asked.", whyShort, fixShort}
	offLength = concern{"Replies were not of the lengths asked for.", whyShort, fixShort}
	mayStop   = concern{"Replies may end before the stated length.", whyShort, fixShort}
)

func shortOutput(m *model, h *hits) {
	for _, a := range m.timed() {
		asked := a.facts.number("output_tokens")
		length, allowed, known := a.replyLength()
		switch gap := a.figures[metric.OutputLengthGap].value; {
		case known && length.high < (1-allowed)*asked:
			severity := Warning
			if length.high < (1-muchShortfall)*asked && !a.mayStopEarly {
				severity = Error
			}
			h.onArm(a, severity, short, "%s tokens on average, of %s", length.text, format.Whole(asked))
		case asked == 0 && gap > someShortfall && !a.mayStopEarly:
			h.onArm(a, Warning, offLength, "off by %s in total", format.Percent(gap))
		case a.basis == planned && a.mayStopEarly && asked > 1:
			h.onArm(a, Note, mayStop, "ignore_eos is off, so %s tokens is only a limit", format.Whole(asked))
		}
	}
}

func (a *arm) replyLength() (length figure, allowed float64, known bool) {
	if mean, ok := a.figures[metric.OutputTokensMean]; ok {
		return mean, someShortfall, true
	}
	total, hasTotal := a.positive(metric.OutputTokensTotal)
	if requests, ok := a.positive(metric.RequestsOK); ok && hasTotal {
		return total.over(requests), someShortfall, true
	}
	tokens, hasTokens := a.positive(metric.OutputTokensPerS)
	if requests, ok := a.positive(metric.RequestsPerS); ok && hasTokens {
		return tokens.over(requests), ratesShortfall, true
	}
	return figure{}, 0, false
}

const busyClientPct = 90

var generatorLimit = concern{
	"The load generator may have been the limit.",
	"Throughput then says what the generator could send, and latency includes its own delays. " +
		"Neither establishes the server's limit.",
	"Give the generator more cores or a machine of its own, or ask less of it.",
}

func clientBound(m *model, h *hits) {
	for _, a := range m.timed() {
		if cpu := a.figures[metric.ClientCPU]; cpu.value >= busyClientPct {
			h.onArm(a, Warning, generatorLimit, "it used %s%% of its CPU", cpu.text)
		} else if a.clientStrain != "" {
			h.onArm(a, Warning, generatorLimit, "%s", a.clientStrain)
		}
	}
}
