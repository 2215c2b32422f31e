package audit

import (
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/stats"
	"assay/reports/internal/format"
)

const fixRepeats = "Measure each arm at least six times, in turns, and give the interval."

var (
	oneTrial = concern{
		"Each figure rests on one trial.",
		"However many requests it holds, one trial does not show how far the next would differ.", fixRepeats,
	}
	trialsUnstated = concern{
		"The number of trials is not stated.",
		"A reader cannot tell a median of many trials from a single one.", "State n, and the spread of the trials.",
	}
)

func singleRun(m *model, h *hits) {
	for _, a := range m.timed() {
		switch {
		case a.facts.number("n") == 1:
			h.onArm(a, Warning, oneTrial, "n = 1")
		case !a.facts.has("n") && !a.facts.has("spread") && a.facts.text("origin") != "external":
			h.onArm(a, Note, trialsUnstated, "n is unstated")
		}
	}
}

// Limits on the variation of trials, as shares of their median.
const (
	wideSpread  = 0.25
	looseIQR    = 0.10 // with a wide spread, shows that it is not one stray trial
	wideIQR     = 0.15
	straySpread = 0.50
)

const fixSpread = "Find what changed between trials (the clock, a cache, other work on the machine), " +
	"or lengthen the window, and measure again."

var (
	disagreeing = concern{
		"Repeats disagree.",
		"Something that was not controlled moved the result, so the median may not come back in another session.",
		fixSpread,
	}
	stray = concern{
		"A trial lies far from the others.",
		"The median stands, but whatever struck that trial can strike again.", fixSpread,
	}
)

func spread(m *model, h *hits) {
	for _, a := range m.timed() {
		// One line an arm: its figures move together. Tails are left out, since they vary by nature.
		var widest figure
		var name string
		var severity Severity
		for _, column := range a.speeds() {
			f := a.figures[column.Name]
			if quantileOf(column.Name) > 0.5 {
				continue
			}
			if s := f.disagreement(); s != "" &&
				(severity == "" || s == Warning && severity == Note || s == severity && f.width() > widest.width()) {
				widest, name, severity = f, column.Name, s
			}
		}
		c := disagreeing
		if severity == Note {
			c = stray
		}
		switch {
		case severity == "":
		case widest.band:
			h.onArm(a, severity, c, "%s runs from %s, a spread of %s", name, widest.text,
				format.Percent(widest.width()))
		case widest.min < widest.max:
			ends := format.Together(widest.min, widest.max)
			h.onArm(a, severity, c, "%s runs from %s to %s, %s of its median", name, ends[0], ends[1],
				format.Percent(widest.width()))
		case widest.spread != nil:
			h.onArm(a, severity, c, "the trials' range is %s of their median", format.Percent(*widest.spread))
		default:
			h.onArm(a, severity, c, "the trials' interquartile range is %s of their median",
				format.Percent(*widest.relIQR))
		}
	}
}

// width is the range over the median, or 0 if it is not known.
func (f figure) width() float64 {
	switch {
	case f.spread != nil:
		return *f.spread
	case f.band && f.value > 0:
		return (f.max - f.min) / f.value
	}
	return 0
}

func (f figure) disagreement() Severity {
	switch {
	case f.relIQR != nil && *f.relIQR > wideIQR, f.width() > wideSpread && (f.relIQR == nil || *f.relIQR > looseIQR):
		return Warning
	case f.width() > straySpread:
		return Note
	}
	return ""
}

// assumedNoise is how far apart two single trials of one set-up are taken to fall, where nothing says.
const assumedNoise = 0.05

var (
	insideInterval = concern{
		"A claimed difference is smaller than the repeats can resolve.",
		"Equal arms would often differ by this much, so the figures do not establish which is ahead.",
		"Add trials until the ratio's interval leaves out 1, or report the interval and claim no ranking.",
	}
	smallAndUnrepeated = concern{
		"A small difference is relied on, and nothing shows that it exceeds the noise.",
		"Trials of one set-up commonly differ by a few percent. " +
			"The difference may be real, but these figures do not establish it.", fixRepeats,
	}
	blindGate = concern{
		"A gate asks for a difference, and does not read its interval.",
		"It can pass on noise alone.", "Judge ratio.METRIC.low, or .high where lower is better, in place of .value.",
	}
	indistinct = concern{
		"Cells cannot be told from their baseline.",
		"Their medians differ, but the trials establish neither a ranking nor that they are equal.",
		"Claim neither a ranking nor that they are equal, or add trials to narrow the interval.",
	}
)

func withinNoise(m *model, h *hits) {
	for _, c := range m.comparisons {
		switch {
		case c.interval != nil:
			noiseInTrials(c, h)
		case c.blind:
			h.onComparison(c, Warning, blindGate, "gate %q", c.gate)
		case c.standing == claimed && c.of.basis == printed:
			noiseInClaim(c, h)
		}
	}
}

func noiseInTrials(c *comparison, h *hits) {
	var unresolved []string
	speeds := speedsAmong(c.metrics)
	for _, column := range speeds {
		if r := c.interval(column.Name); r.Value != nil && r.Low != nil && r.High != nil && *r.Low <= 1 &&
			1 <= *r.High {
			value, low, high := format.Ratio(*r.Value, *r.Low, *r.High)
			interval := format.Interval(low, high) + ": " + format.Undecided(*r.Low, *r.High)
			unresolved = append(unresolved, column.Name+" is "+value+"× (95% interval "+interval+")")
		}
	}
	switch {
	case len(unresolved) == 0 || len(unresolved) < len(speeds):
	case c.standing == claimed:
		h.onComparison(c, Error, insideInterval, "gate %q passed, but %s", c.gate, format.List("and", unresolved))
	case c.standing == divided && c.gate == "":
		h.onComparison(c, Note, indistinct, "%s", unresolved[0])
	}
}

func noiseInClaim(c *comparison, h *hits) {
	column := c.metrics[0]
	of, over := c.of.figures[column.Name], c.over.figures[column.Name]
	ratio, figures := c.ratio, ""
	if of.low > 0 && over.low > 0 {
		ratio, figures = new(of.over(over)), " ("+of.text+" against "+over.text+")"
	}
	// A printed ratio of 1.0 asserts no difference.
	if !isSpeed(column) || ratio == nil || ratio.value <= 0 || c.ratio != nil && c.ratio.value == 1 {
		return
	}
	gap := math.Abs(math.Log(ratio.value))
	by := column.Name + " differs by " + format.Percent(math.Expm1(gap)) + figures
	nOf, nOver := c.of.facts.number("n"), c.over.facts.number("n")
	errorOf, knownOf := standardError(of, nOf)
	errorOver, knownOver := standardError(over, nOver)
	switch {
	case of.band || over.band:
		if of.meets(over) {
			h.onComparison(c, Error, insideInterval, "%s is %s against %s, which overlap", column.Name,
				of.text, over.text)
		}
	case knownOf && knownOver:
		margin := distuv.StudentsT{Sigma: 1, Nu: nOf + nOver - 2}.Quantile(0.975) * math.Hypot(errorOf, errorOver)
		if gap < margin {
			h.onComparison(c, Error, insideInterval, "%s, and the stated variation leaves about %s either way", by,
				format.Percent(math.Expm1(margin)))
		}
	default:
		noise, grounds := assumedNoise, "with no spread given"
		if min(nOf, nOver) == 1 {
			grounds = "on a single trial"
		}
		if stated := max(of.variation(), over.variation()); stated > 0 {
			noise, grounds = stated, "where trials vary by up to "+format.Percent(stated)
		}
		if gap < math.Log1p(noise) {
			h.onComparison(c, Warning, smallAndUnrepeated, "%s, %s", by, grounds)
		}
	}
}

func (f figure) variation() float64 {
	if f.relIQR != nil {
		return *f.relIQR
	}
	return f.width()
}

// standardError is that of a median of n normal trials, as a share of it.
func standardError(f figure, n float64) (float64, bool) {
	var deviation float64
	switch {
	case n < 2:
		return 0, false
	case f.relIQR != nil:
		deviation = *f.relIQR / stats.NormalIQR
	case f.spread != nil:
		deviation = *f.spread / stats.NormalRange(n)
	default:
		return 0, false
	}
	return deviation * math.Sqrt(math.Pi/2/n), true
}

var fewInTail = concern{
	"A percentile rests on too few requests.",
	"It is decided by the slowest request or two, and the true value may lie beyond all that were seen.",
	"Send more requests in each trial, or report a lower percentile.",
}

func thinTail(m *model, h *hits) {
	for _, a := range m.timed() {
		requests, known := a.observed(metric.RequestsOK, "requests")
		if !known {
			rate, hasRate := a.positive(metric.RequestsPerS)
			window, hasWindow := a.window()
			requests, known = exactly(math.Round(rate.value*window.value)), hasRate && hasWindow
		}
		var enough int64
		thin := slices.DeleteFunc(a.speeds(), func(column plan.Column) bool {
			q := quantileOf(column.Name)
			if !known || q <= 0.5 || q >= 1 || pooled(column.Name) || requests.value >= float64(stats.EnoughFor(q)) {
				return true
			}
			enough = max(enough, stats.EnoughFor(q))
			return false
		})
		if len(thin) == 0 {
			continue
		}
		severity := Warning
		if a.byDefault && a.basis != reported {
			severity = Note
		}
		h.onArm(a, severity, fewInTail, "%s from %s a trial, where it takes %d", format.List("and", namesOf(thin)),
			format.Count(int64(requests.value), "request"), enough)
	}
}

// pooled reports whether a metric has a value for every token, and so many more than there are requests.
func pooled(name string) bool {
	prefixes := []string{metric.ChunkGap, metric.ITL + "_", "vllm_" + metric.ITL, "sglang_" + metric.ITL}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
