package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/format"
)

// Run is a stored run.
type Run struct {
	ID      string // empty if it is not sealed
	Lock    *record.Lock
	Results *record.Results
	// StoredVersion is that of the metrics with which the run was stored.
	// Lock has a later one if they were computed again since.
	// Uncorrected says why that failed.
	StoredVersion int
	Uncorrected   error
}

// correctionNote says where a side's figures come from, if they are not simply the stored ones.
func (r Run) correctionNote(side string) []string {
	switch {
	case r.Uncorrected != nil:
		return []string{fmt.Sprintf("The %s run keeps its stored figures: %v.", side, r.Uncorrected)}
	case r.wasRecomputed() && !r.Lock.Imported:
		return []string{
			"The " + side +
				" run’s figures are those that its rows give by today’s definitions, and may differ from its page.",
		}
	}
	return nil
}

func (r Run) wasRecomputed() bool {
	return 0 < r.StoredVersion && r.StoredVersion < r.Lock.MetricsVersion
}

// cell is all that is known of one of a run's cells.
type cell struct {
	*plan.Cell
	plan    *plan.Plan
	lock    *record.Lock
	measure *plan.Measure
	result  record.CellResult
	// tagsUnread is set if its rows are from before reasoning between think tags was told from the answer.
	tagsUnread bool
	// attempts are all of them, and trials the valid ones.
	attempts, trials []*record.Attempt
}

func cellsOfPlan(p *plan.Plan) []*cell {
	cells := make([]*cell, len(p.Cells))
	for i := range p.Cells {
		cells[i] = &cell{Cell: &p.Cells[i], plan: p, measure: p.Measure(p.Cells[i].Measure)}
	}
	return cells
}

func (r Run) cells() []*cell {
	cells := cellsOfPlan(r.Lock.Plan)
	for i, c := range cells {
		c.lock, c.result, c.tagsUnread = r.Lock, r.Results.Cells[i], r.StoredVersion == 1
	}
	for i := range r.Results.Attempts {
		attempt := &r.Results.Attempts[i]
		c := cells[attempt.Cell]
		c.attempts = append(c.attempts, attempt)
		if attempt.Valid {
			c.trials = append(c.trials, attempt)
		}
	}
	return cells
}

func (r Run) origin(cells []*cell) Origin {
	o := Origin{Kind: "run", Name: r.Lock.Plan.Name, ID: r.ID, Created: r.Lock.Created, Status: r.Results.Status}
	if r.Lock.Imported {
		o.Kind = "import"
	}
	o.Hardware = strings.Join(format.Distinct(format.Map(cells, func(c *cell) string {
		return c.device().String()
	})), "; ")
	return o
}

func (c *cell) metric(name string) (metric.Metric, bool) {
	for _, m := range metric.Of(c.measure, c.Cell) {
		if m.Name == name {
			return m, true
		}
	}
	return metric.Metric{}, false
}

func (c *cell) has(name string) bool {
	_, has := c.result.Metrics[name]
	return has
}

// reasons reports whether the cell's answers were seen to come later than its first tokens.
func (c *cell) reasons() bool {
	mean := func(timing string) *float64 { return c.result.Builtin(metric.Timing(timing, metric.Stats[0])).Median }
	first, answer := mean(metric.TTFT), mean(metric.FirstAnswer)
	return first != nil && (answer == nil || *answer > *first)
}

func (c *cell) provisions() []*plan.Provision {
	return format.Map(c.Provisions, func(i int) *plan.Provision { return &c.plan.Provisions[i] })
}

// facts are what the author states of the cell's servers. The target has the last word.
func (c *cell) facts() map[string]string {
	facts := map[string]string{}
	for _, provision := range c.provisions() {
		maps.Copy(facts, provision.AllFacts())
	}
	return facts
}

// inputFormat says how the cell's file was read, which its name may decide.
func (c *cell) inputFormat() string {
	if len(c.trials) == 0 || c.trials[0].Workload == nil {
		return ""
	}
	return c.trials[0].Workload.Format
}

// evidence is what one side has for a figure: trials, a printed figure, or why it has neither.
type evidence struct {
	Value
	trials  []float64
	printed *plan.Printed
	stated  plan.Method // of a printed figure
	whyNot  string
	notes   []string
}

func absent(why string) evidence { return evidence{Value: Value{Missing: why}, whyNot: why} }

func (c *cell) evidence(name string) evidence {
	figure, has := c.result.Metrics[name]
	if !has {
		return absent("the cell has no such metric")
	}
	e := evidence{Value: Value{Median: figure.Median, N: figure.N, AtLeast: figure.AtLeast, Missing: figure.Missing}}
	for _, trial := range c.trials {
		value, succeeded := trial.Metrics[name], trial.Builtin(metric.RequestsOK).Number
		switch {
		case succeeded != nil && *succeeded == 0:
			e.whyNot = "no request succeeded in a trial"
		case value.AtLeast != nil:
			e.whyNot = cmp.Or(e.whyNot, "time-outs hide the true value")
		case value.Number != nil:
			e.trials = append(e.trials, *value.Number)
		}
	}
	switch len(e.trials) {
	case 0:
		e.whyNot = cmp.Or(e.whyNot, "there is no value ("+cmp.Or(figure.Missing, "it was not measured")+")")
	case 1:
		e.whyNot = cmp.Or(e.whyNot, "one trial gives no spread")
	}
	if len(e.trials) > 0 && len(e.trials) < len(c.trials) {
		e.notes = append(e.notes, "some trials have no value and are left out")
	}
	if slices.ContainsFunc(c.trials, func(trial *record.Attempt) bool { return len(trial.Failures) > 0 }) {
		e.notes = append(e.notes, "requests failed, and a server that refuses work looks faster")
	}
	if figure.ReportedBy != "" {
		e.notes = append(e.notes, "the value is only reported, by "+figure.ReportedBy)
	}
	return e
}
