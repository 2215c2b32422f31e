package reports

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"assay/artifacts"
	"assay/reports/internal/compare"
	"assay/reports/internal/doc"
)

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

// comparisonFolders are where a run keeps its comparison, from its report's folder.
var comparisonFolders = []string{".", compare.FileName}

func liesInReport(dir string, run *artifacts.Run) bool {
	given, _ := os.Stat(dir) // nil is the same as no file
	return slices.ContainsFunc(comparisonFolders, func(folder string) bool {
		own, _ := os.Stat(filepath.Join(run.Dir, reportFolder, folder))
		return os.SameFile(given, own)
	})
}

// storedVerdict is what is read of a run's comparison. It lies outside the seal.
type storedVerdict struct {
	Verdict, Headline string
	Old, New          compare.Origin
	compare.Options
	link string // to its page, from the report's folder
}

// verdictOf is zero unless the run has a comparison of which it is the new side.
func verdictOf(run *artifacts.Run) storedVerdict {
	files, _ := storedComparison(run) // without it, the run is as any other
	for _, folder := range comparisonFolders {
		stored := storedVerdict{link: path.Join(folder, compare.FileName)}
		if json.Unmarshal([]byte(files[stored.link+".json"]), &stored) == nil && run.ID != "" &&
			stored.New.ID == run.ID {
			return stored
		}
	}
	return storedVerdict{}
}

// open puts the verdict at the top of a page. An earlier release stored no headline, and its pages have no verdict.
func (v storedVerdict) open(p *doc.Page) {
	if v.Headline != "" && v.Verdict != "" {
		compare.Announce(p, v.Verdict, v.Headline, doc.Span{Link: v.link})
	}
}
