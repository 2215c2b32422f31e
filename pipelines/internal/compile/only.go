package compile

import (
	"slices"

	"github.com/hashicorp/hcl/v2"

	"assay/internal/plan"
	"assay/pipelines/internal/diag"
)

// keepOnly cuts the plan down to the measures that are enabled and asked for, once the whole pipeline has been checked.
func (c *compiler) keepOnly() {
	flag := hcl.Range{Filename: "--only"}
	names := measureNames(c.measures)
	for _, name := range c.Only {
		if !slices.Contains(names, name) && !c.doubtful("measure") {
			c.problems.Add(flag, "Unknown measure", "There is no measure %q.%s", name, diag.Suggest(name, names))
		}
	}
	var kept []string
	for _, m := range c.measures {
		switch enabled, asked := m.settings.values["enabled"] != false, slices.Contains(c.Only, m.Name); {
		case asked && !enabled:
			m.settings.fail("enabled", "is false, so --only cannot name this measure")
		case asked || enabled && len(c.Only) == 0:
			kept = append(kept, m.Name)
		}
	}
	dropped := func(name string) bool { return !slices.Contains(kept, name) }
	if c.problems.Reports() > 0 || len(kept) == len(names) {
		return
	}
	if len(kept) == 0 {
		c.measures[0].settings.fail("enabled", "is false for every measure")
	}
	for _, m := range c.measures {
		if m.Match == nil || dropped(m.Name) {
			continue
		}
		if other, ok := m.Match.Cell[plan.KeyMeasure].(string); ok && dropped(other) {
			at := flag
			if len(c.Only) == 0 {
				at = m.settings.at("match")
			}
			c.problems.Add(at, "Measure left out",
				"The replies of %q are compared with those of %q, so that is needed too.", m.Name, other)
		}
	}
	p := c.plan
	if len(c.Only) > 0 {
		p.Only = kept
	}
	p.Measures = slices.DeleteFunc(p.Measures, func(m plan.Measure) bool { return dropped(m.Name) })
	p.Cells = slices.DeleteFunc(p.Cells, func(cl plan.Cell) bool { return dropped(cl.Measure) })
	renumberProvisions(p)
	renumberCells(p)
	p.Published = slices.DeleteFunc(p.Published, func(table plan.Published) bool {
		return table.Measure != "" && dropped(table.Measure)
	})
	var reports []plan.Report
	for i, report := range p.Reports {
		// A further page with nothing left would fill with default tables, under a title that is about something else.
		written := len(report.Tables) + len(report.Plots) + len(report.Choices)
		pruneReport(p, &report, dropped)
		if i == 0 || written == 0 || len(report.Tables)+len(report.Plots)+len(report.Choices) > 0 {
			reports = append(reports, report)
		}
	}
	p.Reports = reports
}

// renumberProvisions drops the provisions that no cell has. A cell lists each after what it needs.
func renumberProvisions(p *plan.Plan) {
	var kept []plan.Provision
	renumbered := map[int]int{}
	for _, cl := range p.Cells {
		for i, old := range cl.Provisions {
			if _, seen := renumbered[old]; !seen {
				provision := p.Provisions[old]
				for j, need := range provision.Needs {
					provision.Needs[j] = renumbered[need]
				}
				renumbered[old], kept = len(kept), append(kept, provision)
			}
			cl.Provisions[i] = renumbered[old]
		}
	}
	p.Provisions = kept
}

func renumberCells(p *plan.Plan) {
	renumbered := map[int]int{}
	for i := range p.Cells {
		renumbered[p.Cells[i].ID], p.Cells[i].ID = i, i
	}
	for i := range p.Gates {
		gate := &p.Gates[i]
		var cells []int
		for _, old := range gate.Cells {
			if id, kept := renumbered[old]; kept &&
				(gate.Scope != plan.ScopeRatio || hasBaseline(p, id, gate.Baseline)) {
				cells = append(cells, id)
			}
		}
		gate.Cells = cells
	}
	p.Gates = slices.DeleteFunc(p.Gates, func(gate plan.Gate) bool { return len(gate.Cells) == 0 })
}

func pruneReport(p *plan.Plan, report *plan.Report, dropped func(measure string) bool) {
	for i := range report.Tables {
		table := &report.Tables[i]
		table.Measures = slices.DeleteFunc(table.Measures, dropped)
		if table.Baseline != nil && !slices.ContainsFunc(p.Cells, func(cl plan.Cell) bool {
			return slices.Contains(table.Measures, cl.Measure) && hasBaseline(p, cl.ID, table.Baseline)
		}) {
			table.Baseline = nil
		}
	}
	for i := range report.Plots {
		report.Plots[i].Measures = slices.DeleteFunc(report.Plots[i].Measures, dropped)
	}
	for i := range report.Choices {
		report.Choices[i].Measures = slices.DeleteFunc(report.Choices[i].Measures, dropped)
	}
	for i := range report.Texts {
		report.Texts[i].Measures = slices.DeleteFunc(report.Texts[i].Measures, dropped)
	}
	report.Choices = slices.DeleteFunc(report.Choices, func(choice plan.Choice) bool {
		return len(choice.Measures) == 0
	})
	report.Tables = slices.DeleteFunc(report.Tables, func(table plan.Table) bool { return len(table.Measures) == 0 })
	report.Plots = slices.DeleteFunc(report.Plots, func(plot plan.Plot) bool { return len(plot.Measures) == 0 })
	// A text that still has something to quote stays, and the page marks its gaps.
	report.Texts = slices.DeleteFunc(report.Texts, func(text plan.Prose) bool {
		return len(text.Quotes) > 0 && !slices.ContainsFunc(text.Quotes, func(quote plan.Quote) bool {
			if quote.Choice != "" {
				return report.Choice(quote.Choice) != nil
			}
			return p.CellWith(quote.Cell) != nil && (quote.Baseline == nil || p.CellWith(quote.Baseline) != nil)
		})
	})
}
