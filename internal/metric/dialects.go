package metric

import "slices"

// Dialect is how another tool defines the figures of a stream. assay computes each from its own
// rows, and an import of that tool's results fills in the same names. All start the clock at the send.
type Dialect struct {
	Tool string // and the start of its metrics' names
	// Release is the one whose client the definitions were held to.
	Release string
	// Timings gives its definitions of TTFT, E2E, TPOT and ITL. It lacks those that the tool has no name for.
	Timings map[string]string
	// Tokens and Requests say what its rates divide by.
	Tokens, Requests string
}

// The timings that only dialects have.
const (
	E2E = "e2e"
	ITL = "itl"
)

// Name gives the dialect's version of a metric or a timing, such as vllm_requests_per_s.
func (d Dialect) Name(name string) string { return d.Tool + "_" + name }

const (
	untilEnd   = "the time from the first token to the end, over the tokens less one"
	perRequest = "the time from the first token to the last, over the tokens less one"
	sendToEnd  = "the time from the first send to the last end"
	wholePhase = "the time from when the first request was due to the last end"
)

// Dialects lists them.
var Dialects = []Dialect{
	{"vllm", "0.36", map[string]string{
		TTFT: "the time to the first event with a token (chat) or with a choice (completions)",
		E2E:  "the time to the last event with a token (chat) or with a choice (completions)",
		TPOT: perRequest,
		ITL:  "the gaps between events with a token (chat) or with a choice (completions), pooled",
	}, sendToEnd, sendToEnd},
	{"sglang", "1.0", map[string]string{
		TTFT: "the time to the first text",
		E2E:  "the time to the last event, the end marker included",
		TPOT: untilEnd,
		ITL:  "the gaps after the first text, each divided among the tokens that end it (its native back end), pooled",
	}, sendToEnd, sendToEnd},
	{"aiperf", "0.13", map[string]string{
		TTFT: "the time to the first content or reasoning",
		E2E:  "the time to the last content",
		ITL:  perRequest,
	}, wholePhase, wholePhase},
	{"guidellm", "0.8", map[string]string{
		TTFT: "the time to the first content or reasoning, by nearest rank",
		E2E:  "the time to the stream's end, by nearest rank",
		TPOT: "the time from the send to the last token, over all the tokens, weighted by them",
		ITL:  perRequest + ", weighted by that number",
	}, "the window, without what came after it", "the window, without those that ended after it"},
}

// HasDialect reports whether a tool is one of theirs.
func HasDialect(tool string) bool {
	return slices.ContainsFunc(Dialects, func(d Dialect) bool { return d.Tool == tool })
}

var dialectMetrics = metricsOf(Dialects)

func metricsOf(dialects []Dialect) (list []Metric) {
	for _, d := range dialects {
		var metrics []Metric
		for _, timing := range []string{TTFT, E2E, TPOT, ITL} {
			if definition, ok := d.Timings[timing]; ok {
				metrics = append(metrics, timings(d.Name(timing), Lower, definition)...)
			}
		}
		metrics = append(metrics,
			Metric{
				Name: d.Name(OutputTokensPerS), Unit: "tok/s", Better: Higher,
				Definition: "output tokens over " + d.Tokens,
			},
			Metric{
				Name: d.Name(RequestsPerS), Unit: "req/s", Better: Higher,
				Definition: "successful requests over " + d.Requests,
			},
		)
		for _, m := range metrics {
			m.Tool, m.Definition = d.Tool, "as "+d.Tool+" defines it: "+m.Definition
			m.applies = streamedOrReported
			list = append(list, m)
		}
	}
	return list
}
