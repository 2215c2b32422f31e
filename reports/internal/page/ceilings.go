package page

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/internal/engine"
	"assay/internal/metric"
	"assay/internal/record"
	"assay/internal/stats"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// ceiling holds what a phase of inference achieved against what the card can do at most.
type ceiling struct {
	heading, unit string
	per           float64 // of the unit
	metric        string
	need, limit   string // keys of the engine's About
	shows         func(*cell) bool
	achieved      func(need, value float64) float64
	formula       string
}

// leastPrefillTokens is the prompt below which the time to the first token is mostly not arithmetic.
const leastPrefillTokens = 256

var ceilings = []ceiling{{
	heading: "Decode", unit: "GB/s", per: 1e9, metric: medianTPOT, need: engine.AboutStepBytes,
	limit:    engine.AboutCopyRate,
	shows:    func(*cell) bool { return true },
	achieved: func(bytes, ms float64) float64 { return bytes / (ms / 1e3) },
	formula: "bytes of weights read for a step ÷ TPOT p50 ÷ bytes that a copy on the card reads and " +
		"writes in a second. " +
		"Reading the KV cache is not counted, and weights that stay in the card’s own cache can exceed 100%.",
}, {
	heading: "Prefill", unit: "TFLOP/s", per: 1e12, metric: metric.PrefillTokensPerS, need: engine.AboutTokenFLOPs,
	limit: engine.AboutMatrixRate,
	shows: func(c *cell) bool {
		return lo.FromPtr(c.Result.Builtin(metric.InputTokensMean).Min) >= leastPrefillTokens
	},
	achieved: func(operations, tokensPerS float64) float64 { return operations * tokensPerS },
	formula: "operations for a prompt’s token × uncached prompt tokens ÷ time from sending to the first token ÷ " +
		"operations that an f16 matrix product " +
		"does on the card in a second. Only for prompts of " + strconv.Itoa(leastPrefillTokens) + " tokens or more.",
}}

// addCeilings is for cells that kept one request in flight on a card.
// With more, a request's times include others' work.
func (w *writer) addCeilings() {
	cells := only(w.cells, func(c *cell) bool {
		return c.backend == engine.BackendCUDA && c.isStreamed() && !c.hasFailures() && !c.Load.TimesStartup() &&
			lo.FromPtr(c.Result.Builtin(metric.ConcurrencyMax).Max) == 1
	})
	reasons := said(cells, engine.AboutNoCeilings)
	cells = only(cells, func(c *cell) bool {
		return slices.ContainsFunc(ceilings, func(k ceiling) bool { return k.has(c) })
	})
	if len(cells) == 0 {
		if len(reasons) > 0 {
			w.Add(doc.Caption{
				Text: doc.Line(sentence("How near the card’s ceilings these figures come is not known: " +
					format.Shorten(reasons[0], longestMessage))),
			})
		}
		return
	}
	columns := append(keyColumns(w.runKeys(cells), cells), textColumn("Back end", cells, backendOf),
		numberColumn("n", "", cells, trialsOf))
	var formulas doc.Facts
	for _, k := range ceilings {
		if slices.ContainsFunc(cells, k.has) {
			columns = append(columns, numberColumn(k.heading+", share of its ceiling (%)", "", cells,
				func(c *cell) entry { return w.shareEntry(k, c) }),
				numberColumn("Achieved ("+k.unit+")", "of the ceiling", cells, k.rateEntry))
			formulas = append(formulas, describe.Fact(k.heading, sentence(k.formula)))
		}
	}
	w.Add(doc.Heading{Level: 3, Text: "How near the card’s ceilings"}, doc.Caption{Text: doc.Line(
		"For cells with one request in flight. ", doc.Code("assay doctor"), " measured both ceilings on this card",
		measuredOn(cells), ", perhaps at another clock.")})
	w.addTable(append(columns, w.conditionColumns(cells)...))
	w.Add(formulas)
}

// said gives what the cells' targets said of themselves under a key.
func said(cells []*cell, key string) (values []string) {
	for _, c := range cells {
		for _, trial := range c.Trials {
			for _, server := range trial.Servers {
				if server.Provision == c.Target {
					values = append(values, server.About[key])
				}
			}
		}
	}
	return format.Distinct(values)
}

func measuredOn(cells []*cell) string {
	var days []string
	for _, written := range said(cells, engine.AboutCeilingsAt) {
		if at, err := time.Parse(time.RFC3339, written); err == nil {
			days = append(days, at.UTC().Format("2 January 2006"))
		}
	}
	if len(days) == 0 {
		return ""
	}
	return " on " + format.List("and", days)
}

func aboutNumber(trial *record.Attempt, provision, key string) float64 {
	for _, server := range trial.Servers {
		if number, err := strconv.ParseFloat(server.About[key], 64); server.Provision == provision && err == nil &&
			number > 0 && number < 1e30 {
			return number
		}
	}
	return 0
}

// rates gives what each trial achieved, and its own server's ceiling.
func (k ceiling) rates(c *cell) (achieved, limits []float64) {
	for _, trial := range c.Trials {
		need, limit, value := aboutNumber(trial, c.Target, k.need), aboutNumber(trial, c.Target,
			k.limit), lo.FromPtr(trial.Builtin(k.metric).Number)
		if need > 0 && limit > 0 && value > 0 && k.shows(c) {
			achieved, limits = append(achieved, k.achieved(need, value)), append(limits, limit)
		}
	}
	return achieved, limits
}

func (k ceiling) has(c *cell) bool {
	achieved, _ := k.rates(c)
	return len(achieved) > 0
}

func (k ceiling) rateEntry(c *cell) entry {
	achieved, limits := k.rates(c)
	if len(achieved) == 0 {
		return plain(noValue)
	}
	return entry{
		main:   doc.Line(format.Number(stats.Median(achieved) / k.per)),
		detail: doc.Line("of ", format.Number(stats.Median(limits)/k.per)),
	}
}

func (w *writer) shareEntry(k ceiling, c *cell) entry {
	shares, limits := k.rates(c)
	if len(shares) == 0 {
		return missing("the cell does not show " + strings.ToLower(k.heading) + " alone")
	}
	for i := range shares {
		shares[i] /= limits[i]
	}
	s := stats.SummariseAtLook(shares, c.RiskShare())
	figure := record.Figure{
		Median: &s.Median, Low: &s.Low, High: &s.High, Min: &s.Min, Max: &s.Max, N: len(shares),
		Interval: record.IntervalRange,
	}
	if s.Confident {
		figure.Interval = record.IntervalCI95
	}
	name := c.builtin(k.metric)
	e := figureEntry(shown{percent: true}, figure, "")
	e.main, e.notes = w.cite(e.main, name, c), c.doubts(name, []string{name})
	return e
}
