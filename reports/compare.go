package reports

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/compare"
)

// Comparison is the verdict on a new run against older figures. docs/compare.md gives the rule.
type Comparison struct{ result *compare.Result }

// CompareOptions choose the rule of a comparison.
type CompareOptions = compare.Options

// Compare judges a run against an older run or an import.
func Compare(old, run *artifacts.Run, options CompareOptions) Comparison {
	return Comparison{compare.Runs(compared(old), compared(run), options)}
}

// ComparePublished judges a run against a plan's published tables.
func ComparePublished(p *plan.Plan, run *artifacts.Run, options CompareOptions) Comparison {
	return Comparison{compare.Published(p, compared(run), options)}
}

// compared gives a run by today's definitions. One whose rows cannot give them keeps its own, which bars a verdict.
func compared(run *artifacts.Run) compare.Run {
	current, err := run.Current()
	if err != nil {
		return compare.Run{ID: run.ID, Lock: concealed(run.Lock), Results: run.Results, Uncorrected: err}
	}
	return compare.Run{
		ID: run.ID, Lock: concealed(current.Lock), Results: current.Results, StoredVersion: run.Lock.MetricsVersion,
	}
}

// concealed keeps a key that an earlier release stored out of the comparison, which a new run will hold.
func concealed(lock *record.Lock) *record.Lock {
	copied := *lock
	copied.Plan = lock.Plan.Concealed()
	return &copied
}

// Reproduced reports whether that is the verdict.
func (c Comparison) Reproduced() bool { return c.result.Verdict == compare.Reproduced }

// String gives the verdict and counts the figures.
func (c Comparison) String() string { return c.result.Verdict + " (" + c.result.Tally() + ")" }

// Show prints the figures, the drift and the verdict.
func (c Comparison) Show(w io.Writer) error { return writeText(w, c.result.Summary()) }

// ShowJSON is Show for programs.
func (c Comparison) ShowJSON(w io.Writer) error { return writeJSON(w, c.result) }

// Render writes the comparison's page, plots and JSON into dir, beside whatever else is there,
// and gives the Markdown's path.
func (c Comparison) Render(dir string) (path string, err error) {
	var data strings.Builder
	if err := c.ShowJSON(&data); err != nil {
		return "", err
	}
	page, name := c.result.Page(), compare.FileName
	files := map[string]string{
		name + ".md": page.Markdown(), name + ".html": page.HTML(), name + ".json": data.String(),
	}
	addPictures(files, page)
	if err := addFiles(dir, files); err != nil {
		return "", fmt.Errorf("write the comparison to %s: %w", dir, err)
	}
	return filepath.Join(dir, name+".md"), nil
}

// comparisonFile matches what Render writes to a report's folder, or to one of its own in there.
var comparisonFile = regexp.MustCompile(fmt.Sprintf(`^%s/((?:%s/)?%[2]s(?:\.md|\.html|\.json|-\d+\.svg))$`,
	reportFolder, compare.FileName))

const mostComparisonBytes = 256 << 20

// storedComparison gives the files of a rerun's comparison, which the run alone cannot give again.
func storedComparison(run *artifacts.Run) (map[string]string, error) {
	stored, _ := run.ReportFiles() // a folder that cannot be listed, such as a link, holds nothing of the run's
	files, room := map[string]string{}, int64(mostComparisonBytes)
	for _, file := range stored {
		if match := comparisonFile.FindStringSubmatch(file); match != nil {
			content, err := run.ReadReportFile(file, room)
			if err != nil {
				return nil, fmt.Errorf("read the run's comparison: %w", err)
			}
			files[match[1]], room = string(content), room-int64(len(content))
		}
	}
	return files, nil
}
