package audit

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/metric"
	"assay/reports/internal/format"
)

const (
	// slip is the miss below which a wrong ratio misleads nobody much.
	slip = 0.02
	// statedSlack allows for a window or a length that is a setting, and was not measured.
	statedSlack = 0.02
)

const (
	whyArithmetic = "At least one of the numbers is wrong, or they come from different trials, " +
		"and a reader cannot tell which."
	fixArithmetic = "Compute every derived figure from the stored results, or say which trials each comes from."
)

var (
	wrongRatio = concern{
		"A ratio does not follow from the figures, even allowing for their rounding.", whyArithmetic, fixArithmetic,
	}
	upsideDown = concern{
		"A ratio is given the other way up.", "A claim's ratio is the figure of its of over that of its over.",
		"Exchange of and over.",
	}
	wrongWay = concern{
		"An arm is claimed to be the better, and its figure is the worse.", whyArithmetic, fixArithmetic,
	}
	wrongRate = concern{
		"Rates do not follow from their counts, even allowing for rounding.", whyArithmetic, fixArithmetic,
	}
	disordered = concern{"Percentiles are out of order.", whyArithmetic, fixArithmetic}
)

func arithmetic(m *model, h *hits) {
	for _, c := range m.comparisons {
		if c.standing == claimed && c.of.basis == printed {
			checkClaim(c, h)
		}
	}
	for _, a := range m.arms {
		// These two divide every count by the duration that they print.
		tool := a.facts.text("tool")
		dividesAlike := tool == "vllm" || tool == "sglang"
		switch {
		case a.basis == printed:
			prefix := ""
			if dividesAlike && m.edition > firstEdition {
				prefix = tool + "_"
			}
			checkWindows(a, h, prefix, 0)
			checkLengths(a, h)
			checkPercentiles(a, h)
		// Medians of several trials need not agree.
		case a.basis == reported && a.facts.number("n") == 1 && dividesAlike:
			checkWindows(a, h, tool+"_", statedSlack)
		}
	}
}

func checkClaim(c *comparison, h *hits) {
	column := c.metrics[0]
	of, over := c.of.figures[column.Name], c.over.figures[column.Name]
	if of.low <= 0 || over.low <= 0 {
		return
	}
	actual := of.over(over)
	switch {
	case c.ratio == nil:
		if beats(c.over, c.of, column) {
			h.onComparison(c, Error, wrongWay, "%s is %s against %s", column.Name, of.text, over.text)
		}
	case actual.meets(*c.ratio):
	case column.Better == metric.Lower && actual.value < 1 && over.over(of).meets(*c.ratio):
		h.onComparison(c, Note, upsideDown, "%s is %s over %s, and %s is the inverse of that", column.Name, of.text,
			over.text, c.ratio.text)
	default:
		severity := Error
		if actual.within(slip).meets(*c.ratio) {
			severity = Warning
		}
		_, decimals, _ := strings.Cut(c.ratio.text, ".")
		h.onComparison(c, severity, wrongRatio, "%s is %s over %s, which is %s and not %s", column.Name,
			of.text, over.text,
			strconv.FormatFloat(actual.value, 'f', min(max(len(decimals)+1, 2), 6), 64), c.ratio.text)
	}
}

// window is the timed window in seconds.
func (a *arm) window() (figure, bool) {
	if window, ok := a.positive(metric.WindowS); ok {
		return window, true
	}
	stated, err := time.ParseDuration(a.facts.text("duration"))
	return exactly(stated.Seconds()).within(statedSlack), err == nil && stated > 0
}

// checkWindows divides each count by its rate: all must give the same window.
// A rate X_per_s has the count X or X_total.
func checkWindows(a *arm, h *hits, prefix string, slack float64) {
	type implied struct {
		figure
		by string
	}
	var windows []implied
	if window, ok := a.window(); ok {
		windows = append(windows, implied{window, "the window is " + window.text + " s"})
	}
	for _, name := range slices.Sorted(maps.Keys(a.figures)) {
		rate := a.figures[name]
		what, isRate := strings.CutSuffix(strings.TrimPrefix(name, prefix), "_per_s")
		count, counted := a.positive(what, what+"_total", what+"_ok")
		if !counted && what == "requests" && a.facts.number("errors") == 0 &&
			a.figures[metric.RequestsFailed].max == 0 && a.figures[metric.ErrorRate].max == 0 {
			count = exactly(a.facts.number("requests"))
		}
		if isRate && rate.low > 0 && count.low > 0 {
			window := count.over(rate).within(slack)
			windows = append(windows, implied{
				window, count.text + " at " + name + " " + rate.text + " takes " +
					strconv.FormatFloat(window.value, 'g', 5, 64) + " s",
			})
		}
	}
	for i, window := range windows {
		for _, earlier := range windows[:i] {
			if window.meets(earlier.figure) {
				continue
			}
			severity := Error
			if window.within(slip).meets(earlier.figure) {
				severity = Warning
			}
			h.onArm(a, severity, wrongRate, "%s, but %s", earlier.by, window.by)
			return
		}
	}
}

// checkLengths looks for more tokens a request than there were. Fewer is for short-output.
func checkLengths(a *arm, h *hits) {
	requests, ok := a.positive(metric.RequestsPerS)
	tokens, hasTokens := a.positive(metric.OutputTokensPerS)
	if asked := a.facts.number("output_tokens"); ok && hasTokens && asked > 0 &&
		tokens.over(requests).low > (1+ratesShortfall)*asked {
		h.onArm(a, Error, wrongRate, "%s tokens and %s requests a second make %s tokens a reply, and %s were asked for",
			tokens.text, requests.text, tokens.over(requests).text, format.Whole(asked))
	}
}

func checkPercentiles(a *arm, h *hits) {
	for _, column := range a.shown {
		for i, lower := range metric.Stats {
			before, after, found := strings.Cut(column.Name, "_"+lower.Name+"_")
			if !found || lower.Quantile == metric.NotAQuantile {
				continue
			}
			for _, upper := range metric.Stats[i+1:] {
				name := before + "_" + upper.Name + "_" + after
				if f, ok := a.figures[name]; ok && f.high < a.figures[column.Name].low {
					h.onArm(a, Error, disordered, "%s is %s, but %s is %s", column.Name, a.figures[column.Name].text,
						name, f.text)
					return
				}
			}
		}
	}
}
