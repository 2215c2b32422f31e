package reports

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"

	"assay/artifacts"
	"assay/internal/fault"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/audit"
	"assay/reports/internal/page"
)

const (
	revisionPath      = reportFolder + "/" + page.RevisionFile
	mostRevisionBytes = 16 << 20
	mostRevisedBlocks = 5000
)

// Revise is Render, or RenderTo if a folder is given, with the report blocks, SLOs, prices and metric blocks of another
// plan. The pages say so, and the changes are stored beside them, so that the run still verifies. Nothing in the seal
// changes.
func Revise(folder string, run *artifacts.Run, changed *plan.Plan) (path string, err error) {
	revision := &page.Revision{Reports: changed.Reports}
	revision.WhatIf, err = whatIf(run.Lock.Plan, changed)
	if err != nil {
		return "", fault.BadInputf("the pipeline does not fit the run: %w", err)
	}
	if same(changed.Reports, run.Lock.Plan.Reports) && revision.WhatIf.IsZero() {
		revision = nil
	} else if err := checkRevision(run, revision); err != nil {
		return "", fault.BadInputf("the report blocks do not fit the run: %w. Nothing is measured again", err)
	}
	if folder == "" {
		return renderOwn(run, revision)
	}
	return renderElsewhere(folder, run, revision)
}

// MeasuresOtherwise reports whether a plan would measure or judge otherwise than the run did, beyond what
// Revise applies.
func MeasuresOtherwise(run *artifacts.Run, changed *plan.Plan) bool {
	method := func(p *plan.Plan) any {
		return withoutPlaces([]any{p.Seed, p.Provisions, p.Measures, p.Cells, p.Gates})
	}
	changes, _ := whatIf(run.Lock.Plan, changed) // Revise refuses those that it cannot apply
	return !reflect.DeepEqual(method(run.Lock.Plan.With(changes)), method(changed))
}

// same compares two parts of plans as a lock would hold them.
func same(a, b any) bool { return reflect.DeepEqual(withoutPlaces(a), withoutPlaces(b)) }

// withoutPlaces gives a part of a plan as plain data, without the line numbers that any edit moves.
func withoutPlaces(part any) (data any) {
	encoded, _ := json.Marshal(part) // a plan is plain data
	_ = json.Unmarshal(encoded, &data)
	var visit func(any)
	visit = func(node any) {
		items, _ := node.([]any)
		fields, _ := node.(map[string]any)
		if fields["source"] != nil {
			delete(fields, "where")
		}
		for _, field := range fields {
			visit(field)
		}
		for _, item := range items {
			visit(item)
		}
	}
	visit(data)
	return data
}

// checkRevision finds a block that asks for what the run never measured.
func checkRevision(run *artifacts.Run, revision *page.Revision) error {
	p, blocks := run.Lock.Plan.With(revision.WhatIf), 0
	for _, report := range revision.Reports {
		blocks += 1 + len(report.Tables) + len(report.Plots) + len(report.Texts) + len(report.Order) +
			len(report.Choices)
		if blocks > mostRevisedBlocks {
			return fmt.Errorf("there are more than %d", mostRevisedBlocks)
		}
		for _, choice := range report.Choices {
			if err := checkMeasured(run, p, choice.Measures, []string{choice.Metric}); err != nil {
				return fmt.Errorf("choice %.80q %w", choice.Name, err)
			}
		}
		for _, table := range report.Tables {
			if err := checkMeasured(run, p, table.Measures, table.Metrics); err != nil {
				return fmt.Errorf("table %.80q %w", table.Name, err)
			}
		}
		for _, plot := range report.Plots {
			if err := checkMeasured(run, p, plot.Measures, plot.Shown()); err != nil {
				return fmt.Errorf("plot %.80q %w", plot.Name, err)
			}
		}
		for _, quote := range report.Quotes() {
			for _, keys := range []plan.Selector{quote.Cell, quote.Baseline} {
				measure, _ := keys[plan.KeyMeasure].(string)
				if keys == nil || p.Measure(measure) == nil {
					continue // the page says that the run left the measure out
				}
				if p.CellWith(keys) == nil {
					return fmt.Errorf("a text quotes the cell %s, which the run does not have",
						plan.FormatValue(map[string]any(keys)))
				}
				if err := checkMeasured(run, p, []string{measure}, []string{quote.Metric}); err != nil {
					return fmt.Errorf("a text %w", err)
				}
			}
		}
	}
	return nil
}

// checkMeasured takes the run's plan with the revised terms, which may bring metrics of their own.
func checkMeasured(run *artifacts.Run, p *plan.Plan, measures, metrics []string) error {
	var cells []*plan.Cell
	for _, name := range measures {
		if p.Measure(name) == nil {
			return fmt.Errorf("needs the measure %.80q, which the run does not have", name)
		}
		cells = append(cells, p.CellsOf(name)...)
	}
	if len(cells) == 0 {
		return errors.New("covers no cell")
	}
	for _, name := range metrics {
		if !slices.ContainsFunc(cells, func(c *plan.Cell) bool {
			if _, has := run.Results.Cells[c.ID].Metrics[name]; has {
				return true
			}
			metrics := metric.AsOf(run.Lock.MetricsVersion, metric.Of(p.Measure(c.Measure), c))
			return slices.ContainsFunc(metrics, func(m metric.Metric) bool { return m.Name == name })
		}) {
			return fmt.Errorf("needs the metric %.80q, which the run does not have", name)
		}
	}
	return nil
}

// storedRevision gives the blocks that the run's pages were made from, or nil if those are the lock's.
func storedRevision(run *artifacts.Run) (*page.Revision, error) {
	content, err := run.ReadReportFile(revisionPath, mostRevisionBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	revision := &page.Revision{}
	if err := json.Unmarshal(content, revision); err != nil {
		return nil, fmt.Errorf("it does not hold report blocks: %w", err)
	}
	if err := checkRevision(run, revision); err != nil {
		return nil, fmt.Errorf("its report blocks do not fit the run: %w", err)
	}
	return revision, nil
}

// revisedSource audits both the planned blocks and the revised ones, so that a revision can add findings and hide none.
func revisedSource(stored *artifacts.Run, revision *page.Revision) (page.Source, error) {
	if revision == nil {
		return source(stored), nil
	}
	run, err := stored.Supposing(revision.WhatIf)
	if err != nil {
		return page.Source{}, err
	}
	s := source(run)
	s.Planned = stored.Lock.Plan
	audited := *run
	audited.Lock = new(*run.Lock)
	audited.Lock.Plan = new(*run.Lock.Plan)
	audited.Lock.Plan.Reports = slices.Concat(run.Lock.Plan.Reports, revision.Reports)
	own := s.Audit.Findings
	if run != stored {
		own = audit.AsStored(stored).Findings
	}
	s.Revised, s.Audit = revision, audit.AsStored(&audited)
	// Where the lock has no block, the first one takes the place of the default figures.
	for _, finding := range own {
		if !slices.ContainsFunc(s.Audit.Findings,
			func(f audit.Finding) bool { return f.Rule == finding.Rule && f.Severity == finding.Severity }) {
			s.Audit.Findings = append(s.Audit.Findings, finding)
		}
	}
	return s, nil
}
