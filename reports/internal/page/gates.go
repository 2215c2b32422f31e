package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// gateSummary is all the gates of one name, with their verdicts.
type gateSummary struct {
	name    string
	gates   []*plan.Gate
	results []record.GateResult
}

func (r *run) gateSummaries() []gateSummary {
	var summaries []gateSummary
	gates := r.gates()
	for i := range gates {
		gate := &gates[i]
		at := slices.IndexFunc(summaries, func(g gateSummary) bool { return g.name == gate.Name })
		if at < 0 {
			at, summaries = len(summaries), append(summaries, gateSummary{name: gate.Name})
		}
		summaries[at].gates = append(summaries[at].gates, gate)
		summaries[at].results = append(summaries[at].results, r.resultsOf(gate)...)
	}
	return summaries
}

func verdictOf(result record.GateResult) doc.Span {
	style := doc.Warn
	if result.Fails {
		style = doc.Bad
	} else if result.Verdict == record.Pass {
		style = doc.Good
	}
	return doc.Styled(style, outcomeWords[result.Verdict])
}

func (g gateSummary) outcome() entry {
	counts := map[doc.Span]int{}
	verdicts := format.Map(g.results, verdictOf)
	for _, verdict := range verdicts {
		counts[verdict]++
	}
	if len(counts) == 0 {
		return plain("covers no cell")
	}
	return plain(doc.Join(", ", format.Map(format.Distinct(verdicts), func(verdict doc.Span) doc.Text {
		return doc.Line(verdict, " in ", format.Count(counts[verdict], "cell"))
	})...))
}

// addGates gives each gate's outcome, with its rule if withRules is set, and then every complaint.
func (w *writer) addGates(withRules bool) {
	var summaries []gateSummary
	for _, g := range w.gateSummaries() {
		covered := len(g.results)
		g.results = slices.DeleteFunc(g.results, w.explained)
		if covered == 0 || len(g.results) > 0 {
			summaries = append(summaries, g)
		}
	}
	if len(summaries) == 0 {
		return
	}
	w.Add(doc.Heading{Level: 2, Text: "Gates"})
	columns := []column{
		textColumn("Gate", summaries, func(g gateSummary) entry { return plain(g.name) }),
		textColumn("Outcome", summaries, gateSummary.outcome),
	}
	columns[1].Unwrapped = true
	if withRules {
		columns = append(columns, textColumn("Requires", summaries, func(g gateSummary) entry {
			conditions := describe.Each(g.gates, describe.Condition)
			e := entry{
				main:   doc.Join("; or ", conditions...),
				detail: doc.Line("otherwise it ", format.List("or", format.Map(g.gates, describe.Consequence))),
			}
			if len(conditions) > 1 &&
				!slices.ContainsFunc(g.gates, func(gate *plan.Gate) bool { return !gate.Implied }) {
				e.main, e.detail = conditions[0], doc.Line(e.detail,
					"; other kinds of load have their own form of it, which ", doc.Code("assay plan RUN"), " gives")
			}
			return e
		}))
	}
	w.addTable(columns)
	w.addComplaintTable()
}

// seen leaves the gate's own message, which every cell would repeat, to its footnote.
func (k complaint) seen() entry {
	before, after, found := strings.Cut(k.Message, strings.TrimSuffix(k.gate.Message, ".")+" (")
	if k.gate.Message == "" || !found {
		return plain(k.Message)
	}
	return entry{main: doc.Line(before, strings.Replace(after, ")", "", 1)), notes: []string{k.note()}}
}

const mostComplaints = 40

// addComplaintTable gives what the gates saw where they did not pass. Failed requests have a table of their own.
func (w *writer) addComplaintTable() {
	complaints := lo.FlatMap(w.cells, func(c *cell, _ int) []complaint { return c.complaints })
	complaints = slices.DeleteFunc(complaints, complaint.aboutFailures)
	if len(complaints) == 0 {
		return
	}
	slices.SortStableFunc(complaints, func(a, b complaint) int {
		return cmp.Or(cmp.Compare(verdictOf(b.GateResult).Style, verdictOf(a.GateResult).Style),
			cmp.Compare(a.Name, b.Name))
	})
	// Cells of which a gate says the very same share a row.
	keys, cells := namingKeys(w.cells), map[[3]string][]string{}
	said := func(k complaint) [3]string { return [3]string{k.Name, k.Verdict, k.Message} }
	complaints = slices.DeleteFunc(complaints, func(k complaint) bool {
		cells[said(k)] = append(cells[said(k)], w.cells[k.Cell].name(keys))
		return len(cells[said(k)]) > 1
	})
	listed := complaints[:min(len(complaints), mostComplaints)]
	w.addTable([]column{
		textColumn("Verdict", listed, func(k complaint) entry { return plain(k.Name, " ", verdictOf(k.GateResult)) }),
		textColumn("Cell", listed, func(k complaint) entry {
			return plain(strings.Replace(where(cells[said(k)], len(w.cells)), " and for ", "; ", 1))
		}),
		textColumn("What the gate saw", listed, complaint.seen),
	})
	if extra := len(complaints) - len(listed); extra > 0 {
		w.Add(doc.Caption{Text: doc.Line(doc.Code("assay show --json"), " lists ", format.Whole(extra), " more.")})
	}
}
