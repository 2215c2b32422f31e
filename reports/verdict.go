package reports

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"assay/artifacts"
	"assay/internal/version"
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
	Paired bool
	link   string // to its page, from the report's folder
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

// isOf reports whether the comparison is that of a run's own arms, which its rows give again.
func (v storedVerdict) isOf(run *artifacts.Run) bool { return v.Paired && run.Lock.Plan.Arms != nil }

// announce puts the verdicts on a run at the top of its pages. That against its own baseline is worked out anew.
// An earlier release stored no headline, and its pages have no verdict.
func announce(run *artifacts.Run, pages ...*doc.Page) {
	stored := verdictOf(run)
	link := doc.Span{Link: stored.link}
	if run.Lock.Plan.Arms != nil {
		own := CompareArms(run).result
		for _, p := range pages {
			if stored.isOf(run) {
				compare.Announce(p, own.Verdict, own.Headline().String(), link)
			} else {
				compare.Announce(p, own.Verdict, "Against its own baseline: "+own.Headline().String(), doc.Span{})
			}
		}
	}
	if stored.Headline != "" && stored.Verdict != "" && !stored.isOf(run) {
		for _, p := range pages {
			compare.Announce(p, stored.Verdict, stored.Headline, link)
		}
	}
}

// verifyArms holds the stored comparison of a run's arms against its rows, and gives the files that it checked.
func verifyArms(v *artifacts.Verification, stored storedVerdict) (checked []string) {
	comparison := CompareArms(v.Run)
	fresh, err := comparison.files()
	if err != nil {
		v.Differ(reportFolder, "", "its comparison cannot be made again: %v", err)
	}
	files, _ := storedComparison(v.Run) // the verdict was read from them
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		within := path.Join(path.Dir(stored.link), name)
		content, isStored := files[within]
		file := path.Join(reportFolder, within)
		switch {
		case !isStored:
			continue
		case path.Ext(name) != ".json":
			verifyFile(v, file, fresh[name], nil)
		case stored.Verdict != comparison.result.Verdict:
			v.Differ(file, "verdict", "it says %q, and the figures give %q", stored.Verdict, comparison.result.Verdict)
		case v.Run.Lock.Tool.Version == version.Number && !slices.Equal(rounded(content), rounded(fresh[name])):
			v.Differ(file, "", "it is not what the figures give; assay compare writes it again with --out")
		}
		checked = append(checked, file)
	}
	return checked
}

var longFraction = regexp.MustCompile(`\d+\.\d{7,}(?:e-?\d+)?`)

// rounded gives the words of a text, without the last digits in which two kinds of processor may differ.
func rounded(text string) []string {
	return strings.Fields(longFraction.ReplaceAllStringFunc(text, func(digits string) string {
		number, _ := strconv.ParseFloat(digits, 64)
		return strconv.FormatFloat(number, 'g', 7, 64)
	}))
}
