package figures

import (
	"assay/internal/metric"
	"assay/internal/record"
)

// corpusTokens counts the tokens of a corpus's texts in the successful requests.
type corpusTokens struct {
	onePass
	window record.Window
	tokens tokenCount
}

func (c *corpusTokens) add(row *record.Request, _ bool) {
	if row.Outcome != record.OK {
		return
	}
	e, inWindow := row.Exchange, 0.0
	if e == nil {
		e = record.NewExchange()
	}
	if row.End <= c.window.End {
		inWindow = 1
	}
	c.tokens.add(record.Unknown, e.InputTokens, e.InputEstimated, inWindow)
}

func (c *corpusTokens) report(all values) {
	value := func(count float64) record.Value {
		if c.tokens.unknown > 0 {
			return missing("the corpus has no tokens_column")
		}
		return with(number(count),
			when(c.tokens.estimated > 0, "The corpus is synthetic, and each of its words is counted as one token."))
	}
	all[metric.InputTokensTotal] = value(float64(c.tokens.total))
	all[metric.InputTokensMean] = quotient(all[metric.InputTokensTotal], all[metric.RequestsOK], noSuccess)
	all[metric.InputTokensPerS] = with(quotient(value(c.tokens.inWindow), all[metric.WindowS], noLength),
		all[metric.RequestsPerS].Caveats...)
}
