package audit

import (
	"slices"

	"github.com/samber/lo"

	"assay/artifacts"
	"assay/internal/expr"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/format"
)

// cells makes the model of a plan's own measures, with what a run observed if there is one.
type cells struct {
	plan     *plan.Plan
	run      *artifacts.Run
	arms     []*arm // by cell
	judged   map[string][]string
	programs map[string]*expr.Program
	verdicts map[gateOnCell]record.GateResult
}

type gateOnCell struct {
	gate string
	cell int
}

func cellModel(p *plan.Plan, run *artifacts.Run) *model {
	c := &cells{plan: p, run: run, judged: metric.Judged(p), programs: map[string]*expr.Program{}}
	for i := range p.Cells {
		c.arms = append(c.arms, c.plannedArm(&p.Cells[i]))
	}
	if run != nil {
		c.observeRun(run.Results)
	}
	for _, measure := range p.Measures {
		arms := format.Map(p.CellsOf(measure.Name), func(cell *plan.Cell) *arm { return c.arms[cell.ID] })
		labelArms(arms, append([]string{plan.KeyTarget}, measure.SweepKeys...))
	}
	return &model{arms: c.arms, comparisons: c.comparisons()}
}

// program gives nil for an expression that does not parse, which only a forged lock has.
func (c *cells) program(e plan.Expr) *expr.Program {
	key := e.Where + " " + e.Source
	program, known := c.programs[key]
	if !known {
		program, _ = expr.Compile(e)
		c.programs[key] = program
	}
	return program
}

// reads lists those of the metrics that an expression reads under any of the roots.
func (c *cells) reads(e plan.Expr, among []plan.Column, roots ...string) []plan.Column {
	program := c.program(e)
	return slices.DeleteFunc(slices.Clone(among), func(column plan.Column) bool {
		return program == nil ||
			!slices.ContainsFunc(roots, func(root string) bool { return program.Reads(root, column.Name) })
	})
}

func (c *cells) metricsOf(cell *plan.Cell) (columns []plan.Column) {
	for _, m := range metric.Of(c.plan.Measure(cell.Measure), cell) {
		columns = append(columns, plan.Column{Name: m.Name, Unit: m.Unit, Better: m.Better})
	}
	return columns
}

func named(columns []plan.Column, names []string) []plan.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c plan.Column) bool { return !slices.Contains(names, c.Name) })
}

func namesOf(columns []plan.Column) []string {
	return format.Map(columns, func(column plan.Column) string { return column.Name })
}

// writtenGates lists the gates on a cell that the pipeline spells out.
func (c *cells) writtenGates(cell *plan.Cell) []plan.Gate {
	return slices.DeleteFunc(slices.Clone(c.plan.Gates), func(gate plan.Gate) bool {
		_, covered := slices.BinarySearch(gate.Cells, cell.ID)
		return gate.Implied || !covered
	})
}

// show decides which metrics of a cell a reader is asked to believe.
func (c *cells) show(a *arm, cell *plan.Cell, all []plan.Column) {
	var names []string
	for _, report := range c.plan.Reports {
		for _, table := range report.Tables {
			if slices.Contains(table.Measures, cell.Measure) {
				names = append(names, table.Metrics...)
			}
		}
		for _, plot := range report.Plots {
			if slices.Contains(plot.Measures, cell.Measure) {
				names = append(names, plot.Shown()...)
			}
		}
		for _, choice := range report.Choices {
			if slices.Contains(choice.Measures, cell.Measure) && choice.Cells.Picks(cell) {
				names = append(names, choice.Metric)
			}
		}
		for _, quote := range report.Quotes() {
			if choice := report.Choice(quote.Choice); choice != nil && !slices.Contains(choice.Measures, cell.Measure) {
				continue
			}
			if quote.Cell.Picks(cell) || quote.Baseline != nil && quote.Baseline.Picks(cell) {
				names = append(names, quote.Metric)
			}
		}
	}
	// Another tool has printed all of its figures already.
	a.byDefault = len(names) == 0
	if a.byDefault && cell.Load.External() {
		names = namesOf(all)
	} else if a.byDefault {
		names = slices.Clone(c.judged[cell.Measure])
	}
	for _, gate := range c.writtenGates(cell) {
		if gate.Name != clientGate {
			names = append(names, namesOf(c.reads(gate.Condition, all, "trial", "cell", "ratio"))...)
		}
	}
	a.shown = named(all, names)
}

func (c *cells) comparisons() (all []*comparison) {
	paired := map[[2]int]bool{}
	add := func(cell *plan.Cell, baseline plan.Selector, metrics []plan.Column, standing standing) *comparison {
		over := c.plan.Baseline(cell, baseline)
		if over == nil || over.ID == cell.ID || standing == sideBySide && paired[[2]int{cell.ID, over.ID}] {
			return nil
		}
		paired[[2]int{cell.ID, over.ID}], paired[[2]int{over.ID, cell.ID}] = true, true
		all = append(all, c.compare(cell, over, metrics, standing))
		return all[len(all)-1]
	}
	for _, gate := range c.plan.Gates {
		if gate.Scope != plan.ScopeRatio {
			continue
		}
		for _, id := range gate.Cells {
			cell := &c.plan.Cells[id]
			if k := add(cell, gate.Baseline, c.reads(gate.Condition, c.metricsOf(cell), "ratio"), divided); k != nil {
				c.weighGate(k, gate, cell)
			}
		}
	}
	for _, report := range c.plan.Reports {
		for _, table := range report.Tables {
			for i := range c.plan.Cells {
				if cell := &c.plan.Cells[i]; len(table.Baseline) > 0 && slices.Contains(table.Measures, cell.Measure) {
					add(cell, table.Baseline, named(c.arms[i].shown, table.Metrics), divided)
				}
			}
		}
		for _, plot := range report.Plots {
			for i := range c.plan.Cells {
				if cell := &c.plan.Cells[i]; len(plot.Baseline) > 0 && slices.Contains(plot.Measures, cell.Measure) &&
					plot.Cells.Picks(cell) {
					add(cell, plot.Baseline, named(c.arms[i].shown, plot.Metrics), divided)
				}
			}
		}
		for _, quote := range report.Quotes() {
			if cell := c.plan.CellWith(quote.Cell); cell != nil && quote.Baseline != nil {
				add(cell, quote.Baseline, named(c.arms[cell.ID].shown, []string{quote.Metric}), divided)
			}
		}
	}
	for _, measure := range c.plan.Measures {
		cells := c.plan.CellsOf(measure.Name)
		// Imported targets stand side by side even if their files state different set-ups.
		targets := lo.PartitionBy(cells, func(cell *plan.Cell) string { return cell.Target })
		for i, own := range targets {
			for _, earlier := range targets[:min(i, mostRivals)] {
				rival := plan.Selector{plan.KeyTarget: earlier[0].Target}
				if len(targets) == len(cells) {
					rival = earlier[0].Keys()
				}
				for _, cell := range own {
					add(cell, rival, c.arms[cell.ID].shown, sideBySide)
				}
			}
		}
	}
	// A cell of a run that has no figure is in no ratio.
	return slices.DeleteFunc(all, func(k *comparison) bool { return len(k.of.shown) == 0 || len(k.over.shown) == 0 })
}

func (c *cells) compare(of, over *plan.Cell, metrics []plan.Column, standing standing) *comparison {
	// One target in one measure differs only as the sweep makes it differ.
	swept := of.Target == over.Target && of.Measure == over.Measure
	k := &comparison{
		subject: c.arms[of.ID].subject, of: c.arms[of.ID], over: c.arms[over.ID], metrics: metrics, standing: standing,
		studies: func(string) bool { return swept },
	}
	if c.run != nil {
		k.interval = func(name string) record.Ratio { return c.run.Ratio(of.ID, over.ID, name) }
	}
	return k
}

// weighGate finds what a ratio gate asserts by trying it on invented ratios. One that equal
// cells would fail claims a difference, unless a run has shown that it does not pass.
func (c *cells) weighGate(k *comparison, gate plan.Gate, cell *plan.Cell) {
	k.gate = gate.Name
	program := c.program(gate.Condition)
	if program == nil {
		return
	}
	try := func(gain, width float64) (passes, decided bool) {
		ratios := map[string]any{}
		for _, column := range k.metrics {
			value := gain
			if column.Better == metric.Lower {
				value = 1 / gain
			}
			ratios[column.Name] = map[string]any{
				"value": value, "low": value / width, "high": value * width, "n": k.of.facts.number("n"),
			}
		}
		scope := expr.CellScope(cell)
		scope["ratio"] = ratios
		passes, err := program.Bool(scope)
		return passes, err == nil
	}
	if passes, decided := try(1, 1); passes || !decided {
		return
	}
	k.blind, _ = try(1e3, 1e6)
	if c.run == nil || c.verdicts[gateOnCell{gate.Name, cell.ID}].Verdict == record.Pass {
		k.standing = claimed
	}
}
