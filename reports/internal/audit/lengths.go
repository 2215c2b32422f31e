package audit

import (
	"slices"
	"strconv"

	"assay/internal/metric"
	"assay/internal/plan"
)

var (
	otherLengths = concern{
		"Compared arms read or wrote different numbers of tokens.",
		"They did different work: shorter prompts and replies end sooner and hold less in the cache, " +
			"so the ratio is partly one of lengths.",
		"Send every arm the same prompts, and fix the length of the replies with ignore_eos.",
	}
	otherContext = concern{
		"Compared servers take requests of different lengths.",
		"A server refuses or cuts a request that is longer than its context, and nothing shows that none was.",
		"Give every server the same context, or state the lengths and the count of requests that succeeded.",
	}
)

func unequalLengths(m *model, h *hits) {
	for _, c := range m.ofSpeed() {
		for _, key := range []string{"input_tokens", "output_tokens"} {
			// Lengths that are stated apart are for load-mismatch.
			if statedApart(c.of, c.over, key) || !c.setsTargetsApart(key) {
				continue
			}
			of, over, what := c.lengths(key)
			if of.low > 0 && over.low > 0 && max(of.low/over.high, over.low/of.high) > 1+ratesShortfall {
				h.onComparison(c, Warning, otherLengths, "%s against %s %s", of.text, over.text, what)
			}
		}
	}
	for _, c := range m.ofServers() {
		if apart := contextLimit.apart(c); apart != "" && (c.of.mayOverflow() || c.over.mayOverflow()) {
			h.onComparison(c, Note, otherContext, "%s", apart)
		}
	}
}

// setsTargetsApart reports whether the arms are meant to do the same work, and are not two points of a sweep.
func (c *comparison) setsTargetsApart(fact string) bool {
	keys := differingKeys(c.of, c.over)
	return len(keys) > 0 && !c.studies(fact) && !slices.ContainsFunc(keys, func(key string) bool {
		_, isName := c.of.keys[key].(string)
		return !isName || plan.NamesWork(key)
	}) && !slices.ContainsFunc([]string{"requests", "clients", "rate"}, func(key string) bool {
		return statedApart(c.of, c.over, key)
	})
}

// lengths gives the arms' mean lengths or else, if they were sent as many requests, their totals.
func (c *comparison) lengths(key string) (of, over figure, what string) {
	length, total, tokens := (*arm).promptLength, metric.InputTokensTotal, "prompt tokens"
	if key == "output_tokens" {
		total, tokens = metric.OutputTokensTotal, "output tokens"
		length = func(a *arm) figure { mean, _, _ := a.replyLength(); return mean }
	}
	of, over = length(c.of), length(c.over)
	if of.low > 0 && over.low > 0 || !c.of.facts.has("requests") {
		return of, over, tokens + " a request"
	}
	return c.of.figures[total], c.over.figures[total], tokens + " for the same number of requests"
}

// promptLength is zero if it is not known.
func (a *arm) promptLength() figure {
	if mean, ok := a.figures[metric.InputTokensMean]; ok {
		return mean
	}
	total, hasTotal := a.positive(metric.InputTokensTotal)
	if requests, ok := a.positive(metric.RequestsOK); ok && hasTotal {
		return total.over(requests)
	}
	return figure{}
}

// mayOverflow reports whether the arm limits its context, and nothing shows that its requests fit.
func (a *arm) mayOverflow() bool {
	state, _ := contextLimit.setting(a)
	limit, err := strconv.ParseFloat(state, 64)
	input, output := a.facts.number("input_tokens"), a.facts.number("output_tokens")
	_, counted := a.figures[metric.RequestsFailed]
	return err == nil && a.basis == printed && !counted && (input == 0 || output == 0 || input+output > limit)
}
