package importers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"assay/internal/markdown"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/printout"
	"assay/internal/textfile"
)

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

// mostTitleLines may stand above the header of a CSV file.
const mostTitleLines = 10

func isHeader(cells []string) bool {
	isFigure := func(cell string) bool {
		h := printout.ReadHeading(cell)
		column, _, _ := h.In("")
		return h.Role == printout.IsFigure && (column.Unit != "s" && column.Unit != "" || h.NeedsUnit())
	}
	return len(cells) > 1 && (slices.ContainsFunc(cells, isFigure) || strings.EqualFold(cells[0], "metric"))
}

// csvTable gives a block with no rows for a text that has no header of figures.
func csvTable(text string) (block markdown.Block, err error) {
	var comma byte
	for i, line := range strings.Split(text, "\n") {
		number := i + 1
		if isBlankRow(line) || strings.HasPrefix(line, "```") {
			continue
		}
		if block.Rows == nil {
			comma, block.Line = separator(line), number
			if header := splitRow(line, comma); isHeader(header) {
				block.Rows = append(block.Rows, header[:textfile.Width(header)])
			} else if number > mostTitleLines {
				break
			}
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
		label, cell, _ := strings.Cut(doubt.Text, ": ")
		// A word such as OOM stands for no figure. Digits were meant as one.
		if doubt.Why == printout.WhyNoNumber && strings.ContainsFunc(cell, unicode.IsDigit) {
			return nil, fmt.Errorf("a cell under %q is no plain number, such as 1400.5, with a unit that suits it",
				harmless(label))
		}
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
