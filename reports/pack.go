package reports

import (
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/artifacts"
	"assay/reports/internal/page"
)

const mostListBytes = 16 << 20

// Pack is artifacts.Run.Pack without the files that a user keeps in the report's folder, which may be private.
func Pack(run *artifacts.Run, archive string) (sum string, leftOut []string, err error) {
	stored, _ := run.ReportFiles() // packing says what is wrong with the folder
	own := append(renderedNames(run), reportList, page.RevisionFile)
	for _, file := range stored {
		if !slices.Contains(own, strings.TrimPrefix(file, reportFolder+"/")) && !comparisonFile.MatchString(file) {
			run.LeaveOut(file)
		}
	}
	return run.Pack(archive)
}

// renderedNames names the files of the stored report. An older release kept no list of them.
func renderedNames(run *artifacts.Run) []string {
	if list, err := run.ReadReportFile(path.Join(reportFolder, reportList), mostListBytes); err == nil {
		return strings.Fields(string(list))
	}
	revision, _ := storedRevision(run) // a report that cannot be made again is left out, and named
	files, _ := render(run, revision)
	return lo.Keys(files)
}
