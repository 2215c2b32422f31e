package importers

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"assay/internal/credential"
	"assay/internal/markdown"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/printout"
	"assay/internal/textfile"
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

var notInTarget = regexp.MustCompile(`[^\w.-]+`)

func targetName(text string) string {
	const longest = 60
	if len(credential.InText(text)) > 0 {
		return ""
	}
	name := strings.Trim(notInTarget.ReplaceAllString(harmless(text), "-"), "-")
	return name[:min(len(name), longest)]
}

// largestTable bounds a file that is read as tables.
const largestTable = 1 << 20

// readTables reads the tables of a Markdown file, or the one of a CSV file.
func readTables(text string, options Options) (results []*Result, err error) {
	if len(text) > largestTable || !errors.Is(otherText(text), errUnknown) {
		return nil, nil
	}
	blocks := slices.DeleteFunc(markdown.Parse(text), func(b markdown.Block) bool { return b.Kind != markdown.Table })
	if len(blocks) == 0 {
		block, err := csvTable(text)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	for _, block := range blocks {
		rows, err := readTable(block, cmp.Or(options.Tool, plan.ToolTable))
		if err != nil {
			return nil, atLine(block.Line, err)
		}
		results = append(results, rows...)
	}
	// What parts two tables is in the words around them, so their rows are no repeats.
	if slices.ContainsFunc(results, func(r *Result) bool { return r.Line != results[0].Line }) {
		for _, r := range results {
			r.Setup["table_at_line"] = float64(r.Line)
		}
	}
	return results, nil
}

var decimalComma = regexp.MustCompile(`^\d+,\d+$`)

// csvTable gives a block with no rows for a text that has no header of figures.
func csvTable(text string) (block markdown.Block, err error) {
	var comma byte
	for i, line := range strings.Split(text, "\n") {
		number := i + 1
		if isBlankRow(line) {
			continue
		}
		if block.Rows == nil {
			comma, block.Line = separator(line), number
			header := splitRow(line, comma)
			isFigure := func(cell string) bool { return printout.ReadHeading(cell).Role == printout.IsFigure }
			if len(header) < 2 || !slices.ContainsFunc(header, isFigure) && !strings.EqualFold(header[0], "metric") {
				return block, nil
			}
			block.Rows = append(block.Rows, header[:textfile.Width(header)])
			continue
		}
		row, fits := fitRow(splitRow(line, comma), len(block.Rows[0]))
		if !fits {
			return block, errorAt(number, "this row has %d cells, and the header %d", len(row), len(block.Rows[0]))
		}
		for i, cell := range row {
			if comma == ',' || !decimalComma.MatchString(cell) {
				continue
			}
			if _, err := parseDecimal(cell); err != nil {
				return block, errorAt(number, "a number %w", err)
			}
			row[i] = strings.Replace(cell, ",", ".", 1)
		}
		block.Rows = append(block.Rows, row)
	}
	return block, nil
}

func readTable(block markdown.Block, tool string) (results []*Result, err error) {
	table, err := printout.ReadTable(block.Rows, "")
	if errors.Is(err, printout.ErrNoFigures) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var notes []string
	for _, doubt := range table.Doubts {
		label, _, _ := strings.Cut(doubt.Text, ": ")
		notes = plan.Merge(notes, "Of "+harmless(label)+" in the table: "+doubt.Why+".")
	}
	for _, row := range table.Rows {
		r := fromPrintout(row, tool)
		r.Line = block.Line
		for _, f := range row.Figures {
			if f.Unit == "" && f.Better == metric.Lower && printout.Catalogued(printout.NameIn(VLLM, f.Name+"_ms")) {
				return nil, errors.New("a time in this table has no unit; add (ms) or (s) to its heading")
			}
			if !r.holds(printout.NameIn(tool, f.Name)) {
				notes = plan.Merge(notes, "The column "+harmless(f.Label)+" is left out, since an import has no such "+
					"metric. A time needs its statistic, and an ITL needs --tool.")
			}
		}
		if len(r.Figures) > 0 {
			results = append(results, r)
		}
	}
	for _, r := range results {
		r.Notes = slices.Clone(notes)
		if tool == plan.ToolTable {
			r.caveat("The table does not say how its tool defines this figure.", "_ms", "_per_s")
		}
	}
	return results, nil
}
