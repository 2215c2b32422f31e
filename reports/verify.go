package reports

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/samber/lo"

	"assay/artifacts"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/internal/version"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
	"assay/reports/internal/page"
	"assay/reports/internal/pagediff"
)

// VerifyPages checks a run's stored report against its figures, and adds what it finds to the verification.
func VerifyPages(v *artifacts.Verification) {
	if v.Run == nil {
		return
	}
	stored, err := v.Run.ReportFiles()
	if err != nil {
		v.Differ(reportFolder, "", "%v", err)
		return
	} else if len(stored) == 0 {
		v.Note("The run has no report to check; assay report renders one.")
		return
	}
	revision, err := storedRevision(v.Run)
	if err != nil {
		v.Differ(revisionPath, "", "%v", err)
		return
	} else if revision != nil {
		v.Note("The pages were revised after the run, from %s, which no hash or signature covers. "+
			"Their figures were checked; their words, their choice of figures and any other SLO, price or metric "+
			"that they suppose cannot be.", revisionPath)
	}
	fresh, err := render(v.Run, revision)
	if err != nil {
		if v.Verified {
			v.Differ(reportFolder, "", "it cannot be rendered again: %v", err)
		}
		return
	}
	if verdict := verdictOf(v.Run); verdict.isOf(v.Run) {
		stored = lo.Without(stored, verifyArms(v, verdict)...)
	} else if verdict.Headline != "" {
		v.Note("The verdict that the pages open with is that of the stored comparison, which no hash or signature " +
			"covers. To check it, run assay compare on both runs.")
	}
	// Only a page that differs needs them.
	unranked := sync.OnceValue(func() map[string]string { return renderUnranked(v.Run, revision) })
	before := len(v.Mismatches)
	for _, name := range slices.Sorted(maps.Keys(fresh)) {
		file := path.Join(reportFolder, name)
		if i := slices.Index(stored, file); i >= 0 {
			stored = slices.Delete(stored, i, i+1)
			verifyFile(v, file, fresh[name], func() string { return unranked()[name] })
		} else {
			v.Note("%s is missing; assay report renders it.", file)
		}
	}
	for _, file := range stored {
		if file != path.Join(reportFolder, reportList) {
			v.Note("%s is no part of the run's report, and was not checked.", file)
		}
	}
	if len(v.Mismatches) > before {
		v.Note("The report lies outside the seal: assay report renders it again from the figures.")
	}
}

// renderUnranked gives the files in the form of release 0.1.0, whose pages named no winner.
func renderUnranked(run *artifacts.Run, revision *page.Revision) map[string]string {
	source, err := revisedSource(run, revision)
	if err != nil {
		return nil
	}
	source.Unranked = true
	files, _ := renderSource(run, source) // without them, a page is held to today's form alone
	return files
}

// verifyFile holds a stored file to a fresh one. unranked, if set, gives that in the form of release 0.1.0.
func verifyFile(v *artifacts.Verification, file, fresh string, unranked func() string) {
	stored, err := v.Run.ReadReportFile(file, int64(2*len(fresh)+1<<20))
	if err != nil {
		v.Differ(file, "", "%v", err)
		return
	}
	differences, tables := pagediff.Compare(file, string(stored), fresh)
	v.Checked.Tables += tables
	if path.Ext(file) == ".md" || path.Ext(file) == ".html" {
		v.Checked.Pages++
	}
	lock := v.Run.Lock
	if len(differences) > 0 && lock.Tool.Version != version.Number {
		v.Note("%s is not word for word what this assay renders, as one from assay %s may not be. "+
			"Only its numbers and decisions were checked: "+
			"read a new one from assay report.", file, lock.Tool.Version)
		differences = pagediff.CompareValues(file, string(stored), fresh, labelsOf(lock.Plan))
		if len(differences) > 0 && lock.MetricsVersion == 1 && unranked != nil && unranked() != "" {
			older := pagediff.CompareValues(file, string(stored), unranked(), labelsOf(lock.Plan))
			if len(older) <= len(differences) {
				differences = older
			}
		}
	}
	otherProcessor := slices.ContainsFunc(lock.Machines, func(m record.Machine) bool {
		return m.Name == record.LocalHost && m.Arch != runtime.GOARCH
	})
	for _, d := range differences {
		if d.Kind == pagediff.InMarkup && otherProcessor {
			v.Note("%s differs in its markup or drawing, as one rendered on another kind of processor may. "+
				"Read a new one from assay report.", file)
		} else {
			v.Differ(file, d.Where, "%s", d.Message)
		}
	}
}

// labelsOf gives the user's own names for cells and gates, which no release rewords.
func labelsOf(p *plan.Plan) map[string]bool {
	labels := map[string]bool{}
	for _, cell := range p.Cells {
		labels[cell.Measure], labels[cell.Target] = true, true
		for _, value := range cell.Params {
			labels[plan.FormatValue(value)] = true
		}
	}
	for _, gate := range p.Gates {
		labels[gate.Name] = true
	}
	return labels
}

// ShowVerificationJSON is ShowVerification for programs.
func ShowVerificationJSON(w io.Writer, v *artifacts.Verification) error { return writeJSON(w, v) }

// mostShown keeps the verdict on the screen.
const mostShown = 40

func numberOr(number *float64, otherwise string) string {
	if number == nil {
		return otherwise
	}
	return fmt.Sprintf("%.6g", *number)
}

// ShowVerification prints what is off, what was checked, and what a pass leaves open.
func ShowVerification(w io.Writer, v *artifacts.Verification) error {
	var out strings.Builder
	line := func(layout string, args ...any) { fmt.Fprintln(&out, doc.Clean(fmt.Sprintf(layout, args...))) }
	list := func(title string, items []string, unlisted int) {
		if len(items) == 0 {
			return
		}
		out.WriteString("\n" + title + "\n")
		for _, item := range items[:min(len(items), mostShown)] {
			line("  %s", item)
		}
		if more := len(items) + unlisted - mostShown; more > 0 {
			line("  and %d more; see --json", more)
		}
	}
	if c := v.Checked; v.Verified {
		line("VERIFIED: run %s, whose status is %s", v.ID, v.Status)
		checked := []string{
			"the SHA-256 of " + format.Count(c.Files, "file"),
			fmt.Sprintf("%s of %s, computed again from the stored rows", format.Count(c.Metrics, "metric"),
				format.Count(c.Attempts, "attempt")),
			fmt.Sprintf("%s, %s, which attempts count, and the status", format.Count(c.Figures, "figure"),
				format.Count(c.Gates, "gate verdict")),
		}
		if c.Pages > 0 {
			checked = append(checked,
				fmt.Sprintf("%s on %s", format.Count(c.Tables, "table"), format.Count(c.Pages, "page")))
		}
		list("Checked", checked, 0)
	} else {
		line("NOT VERIFIED: run %s", cmp.Or(v.ID, "with no id"))
		list("Mismatches", format.Map(v.Mismatches, artifacts.Mismatch.String), v.Unlisted)
	}
	list("Only reported: another tool gave these figures, and the run has no requests behind them",
		format.Map(v.OnlyReported, func(r artifacts.OnlyReported) string {
			return fmt.Sprintf("%s, by %s: %s", r.Cell, r.Tool, strings.Join(r.Metrics, ", "))
		}), 0)
	list("Corrected since the run: the stored value, and what the same rows give today",
		format.Map(v.Corrected, func(c artifacts.Corrected) string {
			return fmt.Sprintf("%s, %s: %s, today %s", c.Cell, c.Metric, numberOr(c.Stored, "no value"),
				numberOr(c.Today, "no value ("+c.Missing+")"))
		}), 0)
	list("Signed by", format.Map(v.Signatures, func(s artifacts.Signature) string {
		return fmt.Sprintf("%s %s (%s)", s.KeyType, s.Fingerprint,
			cmp.Or(s.Signer, "whose key this is was not established"))
	}), 0)
	list("Withheld: sealed with the run, and left out of this copy. No figure is computed from them", v.Withheld, 0)
	list("Notes", v.Notes, 0)
	if v.Verified {
		list("Not proved", v.NotProved, 0)
	}
	_, err := io.WriteString(w, out.String())
	return err
}
