package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// dialectColumns pairs what the tools call a figure with assay's nearest.
var dialectColumns = []struct{ theirs, ours string }{
	{metric.OutputTokensPerS, metric.OutputTokensPerS},
	{medianTTFT, medianTTFT},
	{medianTPOT, medianTPOT},
	{metric.ITL + "_p50_ms", metric.ChunkGap + "_p50_ms"},
	{metric.E2E + "_p50_ms", medianLatency},
}

// dialectsShown names the metrics in that table.
func dialectsShown() (names []string) {
	for _, pair := range dialectColumns {
		names = append(names, pair.ours)
		for _, d := range metric.Dialects {
			names = append(names, d.Name(pair.theirs))
		}
	}
	return names
}

// addDialects gives one cell's requests in each tool's terms: the busiest, where they differ most.
func (w *writer) addDialects() {
	cells := only(w.cells, func(c *cell) bool { return c.isStreamed() && c.succeeded > 0 && !c.Load.TimesStartup() })
	if len(cells) == 0 {
		return
	}
	busy := func(c *cell) float64 { return lo.FromPtr(c.Result.Builtin(metric.ConcurrencyMean).Median) }
	c := slices.MaxFunc(cells, func(a, b *cell) int { return cmp.Compare(busy(a), busy(b)) })

	tools := append([]metric.Dialect{{}}, metric.Dialects...)
	columns := pinned(textColumn("Definitions of", tools, func(d metric.Dialect) entry {
		return plain(cmp.Or(toolName(d.Tool), "assay"))
	}))
	for _, pair := range dialectColumns {
		columns = append(columns,
			numberColumn(describe.Labels[pair.theirs]+" ("+c.show(c.builtin(pair.ours)).Unit+")", "",
				tools, func(d metric.Dialect) entry {
					name := d.Name(pair.theirs)
					if d.Tool == "" {
						name = pair.ours
					}
					if !c.has(name) {
						return missing("the tool has no figure of this name")
					}
					e := c.medianOf(c.builtin(name))
					if d.Tool == "" && name != pair.theirs {
						e.detail = doc.Line(describe.Labels[name])
					}
					return e
				}))
	}
	caption := doc.Line("The same requests, by each tool’s definitions; none of these tools was run. " +
		"They start the clock at the send, and assay when a request is due.")
	if len(cells) > 1 {
		caption = doc.Line(caption, " These are the medians of the busiest cell, ", c.name(w.runKeys([]*cell{c})), "; ",
			doc.Code("assay show --json"), " has every cell’s.")
	}
	w.Add(doc.Heading{Level: 2, Text: "As other tools would report it"}, doc.Caption{Text: caption})
	w.dialectsOf = c
	w.addTable(append(columns, w.conditionColumns(format.Map(tools, func(metric.Dialect) *cell { return c }))...))
}

func dialectDefinition(d metric.Dialect) doc.Fact {
	parts := []string{"Output throughput is tokens over " + d.Tokens}
	for _, timing := range []string{metric.TTFT, metric.TPOT, metric.ITL, metric.E2E} {
		if definition, ok := d.Timings[timing]; ok {
			parts = append(parts, strings.TrimSuffix(describe.Labels[timing+"_p50_ms"], " p50")+" is "+definition)
		}
	}
	return describe.Fact(strings.TrimSpace("As "+toolName(d.Tool)+" "+d.Release), strings.Join(parts, ". "), ".")
}
