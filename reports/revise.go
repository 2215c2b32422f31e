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
	"assay/internal/plan"
	"assay/reports/internal/audit"
	"assay/reports/internal/page"
)

const (
	revisionPath      = reportFolder + "/" + page.RevisionFile
	mostRevisionBytes = 16 << 20
	mostRevisedBlocks = 5000
)

// Revise is Render, or RenderTo if a folder is given, with the report blocks of another plan. The pages
// say so, and the blocks are stored beside them, so that the run still verifies. Nothing in the seal changes.
func Revise(folder string, run *artifacts.Run, changed *plan.Plan) (path string, err error) {
	revision := &page.Revision{Reports: changed.Reports}
	if same(changed.Reports, run.Lock.Plan.Reports) {
		revision = nil
	} else if err := checkRevision(run, revision); err != nil {
		return "", fault.BadInputf(
			"the report blocks do not fit the run: %w. Only report blocks are applied, and nothing is measured again",
			err)
	}
	if folder == "" {
		return renderOwn(run, revision)
	}
	return renderElsewhere(folder, run, revision)
}

// MeasuresOtherwise reports whether a plan would measure or judge otherwise than the run did.
func MeasuresOtherwise(run *artifacts.Run, changed *plan.Plan) bool {
	method := func(p *plan.Plan) any {
		return withoutPlaces([]any{p.Seed, p.Provisions, p.Measures, p.Cells, p.Gates})
	}
	return !reflect.DeepEqual(method(run.Lock.Plan), method(changed))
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
	p, blocks := run.Lock.Plan, 0
	for _, report := range revision.Reports {
		blocks += 1 + len(report.Tables) + len(report.Plots) + len(report.Texts) + len(report.Order)
		if blocks > mostRevisedBlocks {
			return fmt.Errorf("there are more than %d", mostRevisedBlocks)
		}
		for _, table := range report.Tables {
			if err := checkMeasured(run, table.Measures, table.Metrics); err != nil {
				return fmt.Errorf("table %.80q %w", table.Name, err)
			}
		}
		for _, plot := range report.Plots {
			if err := checkMeasured(run, plot.Measures, plot.Shown()); err != nil {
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
				if err := checkMeasured(run, []string{measure}, []string{quote.Metric}); err != nil {
					return fmt.Errorf("a text %w", err)
				}
			}
		}
	}
	return nil
}

func checkMeasured(run *artifacts.Run, measures, metrics []string) error {
	var cells []*plan.Cell
	for _, name := range measures {
		if run.Lock.Plan.Measure(name) == nil {
			return fmt.Errorf("needs the measure %.80q, which the run does not have", name)
		}
		cells = append(cells, run.Lock.Plan.CellsOf(name)...)
	}
	if len(cells) == 0 {
		return errors.New("covers no cell")
	}
	for _, name := range metrics {
		if !slices.ContainsFunc(cells, func(c *plan.Cell) bool {
			_, has := run.Results.Cells[c.ID].Metrics[name]
			return has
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
func revisedSource(run *artifacts.Run, revision *page.Revision) page.Source {
	s := source(run)
	if revision == nil {
		return s
	}
	audited := *run
	audited.Lock = new(*run.Lock)
	audited.Lock.Plan = new(*run.Lock.Plan)
	audited.Lock.Plan.Reports = slices.Concat(run.Lock.Plan.Reports, revision.Reports)
	own := s.Audit.Findings
	s.Revised, s.Audit = revision, audit.AsStored(&audited)
	// Where the lock has no block, the first one takes the place of the default figures.
	for _, finding := range own {
		if !slices.ContainsFunc(s.Audit.Findings,
			func(f audit.Finding) bool { return f.Rule == finding.Rule && f.Severity == finding.Severity }) {
			s.Audit.Findings = append(s.Audit.Findings, finding)
		}
	}
	return s
}
