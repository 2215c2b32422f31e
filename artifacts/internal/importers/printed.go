package importers

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/printout"
)

// readJSONOrSummaries prefers the JSON of a log that has both, since it has every digit and the settings.
func readJSONOrSummaries(text string) ([]*Result, error) {
	results, err := readJSON(text)
	if len(results) > 0 {
		return results, err
	}
	summaries := printout.Summaries(text)
	if len(summaries) == 0 {
		return nil, err
	}
	var cut *printout.Result
	for _, summary := range summaries {
		// People paste a summary without its closing line. One that ends before any tail is of a run that was killed.
		isTail := func(f printout.Figure) bool { return strings.Contains(f.Name, "_p9") }
		if summary.Unfinished && !slices.ContainsFunc(summary.Figures, isTail) {
			cut = cmp.Or(cut, summary)
		} else {
			results = append(results, fromSummary(summary, text))
		}
	}
	if cut != nil {
		return nil, cutShortAt(cut.Line, "the summary that starts here is cut short", results)
	}
	return results, nil
}

func fromSummary(summary *printout.Result, text string) *Result {
	r := fromPrintout(summary, summary.Tool)
	if len(r.Figures) == 0 {
		r.fail("the summary that starts here has no whole figure; if … cuts them short, print it in a wider terminal")
	}
	if recounted, found := summary.Figure(printout.Retokenized); found {
		r.warnOfRecount(recounted.Value)
	}
	if r.Tool == VLLM && slices.Contains(summary.Unread, "Acceptance length") {
		r.caveat(bundledGaps, "_itl_")
	}
	if r.Tool == AIPerf && strings.Contains(text, "AIPerf | Error Summary") {
		r.caveat("AIPerf lists errors in the same file, and its times leave those requests out.", "_ms")
	}
	if summary.Unfinished {
		r.Notes = append(r.Notes, "A summary lacks its closing line, so its last figures may be missing.")
	}
	r.warnOfCap()
	r.finishServing()
	r.Notes = append(r.Notes, "A printed summary is rounded, and states less of its setup than the tool's JSON.")
	return r
}

// countsRepeats matches the columns that only number the runs of one setup.
var countsRepeats = regexp.MustCompile(`^(run|trial|repeat|iteration)$`)

// fromPrintout takes the figures that a run of the tool can hold.
func fromPrintout(p *printout.Result, tool string) *Result {
	r := newResult(tool, p.Line)
	for _, s := range p.Settings {
		switch text := plan.FormatValue(s.Value); {
		case s.Name == plan.KeyTarget:
			r.Target = targetName(text)
			r.keepPrivate(text)
		case countsRepeats.MatchString(s.Name):
		case credential.Named(s.Name) || len(credential.InText(text)) > 0:
			r.keepPrivate(s.Name, text)
		case slices.Contains([]string{plan.KeyMeasure, keyVariant, "tool"}, s.Name):
			r.stateSetting("table_"+s.Name, text)
		default:
			r.stateSetting(s.Name, text)
		}
	}
	ok, counted := p.Figure(metric.RequestsOK)
	if failed, hasFailed := p.Figure(metric.RequestsFailed); counted && hasFailed {
		r.addOutcomes(ok.Label, ok.Value, failed.Label, failed.Value)
	} else if _, hasShare := p.Figure(metric.ErrorRate); counted && !hasShare {
		r.addUncounted(ok.Label, ok.Value)
	}
	for _, f := range p.Figures {
		switch name := printout.NameIn(tool, f.Name); {
		case !r.holds(name), r.gives(name):
		case name == metric.WindowS:
			r.addWindow(f.Label, f.Value)
		case f.Unit != "ms":
			r.add(name, f.Label, f.Value)
			r.caveat(f.Caveat, name)
		case strings.HasPrefix(f.Text, "-") && strings.HasPrefix(f.Name, metric.TPOT):
			r.lack(name, f.Label, tool+tpotBelowZero)
		default:
			r.addTime(name, f.Label, f.Value)
		}
	}
	return r
}

// holds reports whether a cell of the result's tool has a metric.
func (r *Result) holds(name string) bool {
	cell := plan.Cell{
		Load: plan.Load{Kind: plan.LoadExternal}, Request: plan.Request{Kind: plan.RequestImported, Tool: r.Tool},
	}
	return slices.ContainsFunc(metric.Measured(&plan.Measure{}, &cell), func(m metric.Metric) bool {
		return m.Name == name
	})
}

var notInTarget = regexp.MustCompile(`[^\pL\pM\pN_.-]+`)

func targetName(text string) string {
	const longest = 60
	if len(credential.InText(text)) > 0 {
		return ""
	}
	name := []rune(strings.Trim(notInTarget.ReplaceAllString(harmless(text), "-"), "-"))
	return string(name[:min(len(name), longest)])
}
