package audit

import (
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/format"
)

// bundled is how many times the time per token a gap must be to show that events carry several tokens.
const bundled = 1.5

var bundledTokens = concern{
	"An ITL is the gap between events that carry several tokens, and is no pace of decoding.",
	"A server that sends its tokens in bundles, as with multi-step scheduling or speculation, has long gaps " +
		"at any speed. The ITL then tells how smooth the stream is, and TPOT how fast.",
	"Compare speed by TPOT, and give the tokens in an event beside any ITL.",
}

func bundledITL(m *model, h *hits) {
	claims := slices.DeleteFunc(slices.Clone(m.comparisons), func(c *comparison) bool { return c.standing != claimed })
	for _, a := range m.arms {
		for _, column := range a.shown {
			gap := a.figures[column.Name]
			each, known := a.paceBeside(column.Name)
			if !known || gap.low < bundled*each.high {
				continue
			}
			severity := Warning
			if slices.ContainsFunc(claims, func(c *comparison) bool {
				return (c.of == a || c.over == a) && slices.Contains(c.metrics, column) && !c.bundledAlike(column.Name)
			}) {
				severity = Error
			}
			h.onArm(a, severity, bundledTokens, "%s is %s at %s ms a token, or about %.1f tokens an event", column.Name,
				gap.text, each.text, gap.value/each.value)
		}
	}
}

// paceBeside gives the time per token that goes with a mean or median gap between events.
// AIPerf's and GuideLLM's ITL is itself a time per token.
func (a *arm) paceBeside(name string) (figure, bool) {
	for _, stat := range []string{"_mean_ms", "_p50_ms", "_mean", "_p50"} {
		for _, tool := range []string{"", "vllm_", "sglang_"} {
			if name == tool+metric.ITL+stat || name == tool+metric.ChunkGap+stat {
				return a.positive(tool+metric.TPOT+stat, metric.TPOT+stat)
			}
		}
	}
	return figure{}, false
}

// bundledAlike reports whether both arms put about as many tokens in an event, which leaves their ratio sound.
func (c *comparison) bundledAlike(name string) bool {
	of, knownOf := c.of.paceBeside(name)
	over, knownOver := c.over.paceBeside(name)
	apart := (c.of.figures[name].value / of.value) / (c.over.figures[name].value / over.value)
	return knownOf && knownOver && max(apart, 1/apart) < bundled
}

var oneSided = concern{
	"A claim rests on one metric, and others in the same rows favour the other arm.",
	"A reader of the claim alone would take one arm for the faster, where the table shows a trade.",
	"Say in the same place what the other metrics show.",
}

func selectiveClaim(m *model, h *hits) {
	claims := slices.DeleteFunc(m.ofSpeed(), func(c *comparison) bool {
		return c.standing != claimed || c.of.basis != printed
	})
	for _, c := range claims {
		if beats(c.over, c.of, c.metrics[0]) {
			c = c.reversed()
		}
		if !beats(c.of, c.over, c.metrics[0]) || !c.setsTargetsApart("") {
			continue
		}
		against := slices.DeleteFunc(speedsAmong(sharedMetrics(c.of, c.over)), func(column plan.Column) bool {
			of, over := c.of.figures[column.Name], c.over.figures[column.Name]
			return !beats(c.over, c.of, column) || of.within(slip).meets(over)
		})
		// A source that claims something for each arm has told of the trade.
		told := slices.ContainsFunc(claims, func(other *comparison) bool {
			samePair := other.of == c.of && other.over == c.over || other.of == c.over && other.over == c.of
			return samePair && slices.Contains(against, other.metrics[0])
		})
		if len(against) > 0 && !told {
			h.onComparison(c, Warning, oneSided, "%s",
				strings.Join(format.Map(against, func(column plan.Column) string {
					return column.Name + " is " + c.of.figures[column.Name].text + " against " +
						c.over.figures[column.Name].text
				}), ", and "))
		}
	}
}

var (
	bestKept = concern{
		"A figure is the best of several trials.",
		"The best trial is the luckiest, and gets better as there are more. A user should expect the median.",
		"Give the median of all trials, with its interval.",
	}
	bestAgainstUsual = concern{
		"The best trial of one arm is set against an arm that was not picked so.",
		"Some or all of the difference may be the picking's.", bestKept.fix,
	}
)

func bestOf(m *model, h *hits) {
	picked := func(a *arm) float64 { return max(1, a.facts.number("best_of_trials")) }
	for _, a := range m.timed() {
		if picked(a) > 1 {
			h.onArm(a, Warning, bestKept, "the best of %s", format.Whole(picked(a)))
		}
	}
	for _, c := range m.ofSpeed() {
		if c.differs("best_of_trials") {
			h.onComparison(c, c.gravity(), bestAgainstUsual, "the best of %s against the best of %s",
				format.Whole(picked(c.of)), format.Whole(picked(c.over)))
		}
	}
}

var (
	noModelBehind = concern{
		"A mock stood in for the model server.",
		"The figures are those of the proxy or the client alone. A real model holds each connection for seconds and " +
			"streams its reply, so they do not establish the throughput or the latency of a deployment.",
		"Give them as overhead, with the mock's own latency, and measure once with a real model behind.",
	}
	mockAgainstReal = concern{
		"An arm with a mock behind it is set against one with a real model.",
		"The ratio is mostly that of the mock and the model.", "Put the same upstream behind every arm.",
	}
)

func mockUpstream(m *model, h *hits) {
	for _, a := range m.timed() {
		if a.facts["mock_upstream"] == true {
			h.onArm(a, Warning, noModelBehind, "the method says so")
		}
	}
	for _, c := range m.ofSpeed() {
		if c.differs("mock_upstream") {
			h.onComparison(c, c.gravity(), mockAgainstReal, "only one has a mock upstream")
		}
	}
}
