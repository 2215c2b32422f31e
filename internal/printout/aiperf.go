package printout

import (
	"regexp"
	"slices"
	"strings"

	"assay/internal/metric"
)

// aiperfTitle leaves out the further tables of a run, such as "LLM Metrics: Usage".
var aiperfTitle = regexp.MustCompile(`NVIDIA AIPerf \| (\w+) Metrics$`)

// boxCells gives the cells of a line of a table that is drawn with lines, or nil for any other.
func boxCells(line string) []string {
	cells := strings.Split(strings.NewReplacer("┃", "|", "│", "|").Replace(line), "|")
	if len(cells) < 4 || cells[0] != "" || cells[len(cells)-1] != "" || strings.HasPrefix(cells[1], "--") {
		return nil
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells[1 : len(cells)-1]
}

func isBorder(line string) bool {
	return strings.Trim(line, "┏━┳┓┡╇┩└─┴┘├┼┤╭┬╮╰╯+-|") == ""
}

func aiperfSummaries(text string) (results []*Result) {
	if !strings.Contains(text, "NVIDIA AIPerf") {
		return nil
	}
	var open *Result
	var rows [][]string
	finish := func(unfinished bool) {
		if open != nil && len(rows) > 1 {
			open.Unfinished = unfinished
			open.readAIPerf(rows[0], rows[1:])
			results = append(results, open)
		}
		open, rows = nil, nil
	}
	for number, line := range Lines(text) {
		title, cells := aiperfTitle.FindStringSubmatch(line), boxCells(line)
		switch {
		case title != nil && title[1] != "Internal" && title[1] != "Experimental":
			finish(true)
			open = &Result{Tool: "aiperf", Line: number}
		case open == nil:
		case isBorder(line):
			if len(rows) > 1 {
				finish(false)
			}
		case cells == nil || rows != nil && len(cells) != len(rows[0]):
			finish(true)
		case rows != nil && strings.Join(cells[1:], "") == "": // the label goes on
			rows[len(rows)-1][0] += " " + cells[0]
		default:
			rows = append(rows, cells)
		}
	}
	finish(true)
	return results
}

var aiperfMeans = map[string]string{
	"Input Sequence Length (tokens)":  metric.InputTokensMean,
	"Output Sequence Length (tokens)": metric.OutputTokensMean,
}

func (r *Result) readAIPerf(header []string, rows [][]string) {
	for _, row := range rows {
		label, read := row[0], false
		for i, stat := range header[1:] {
			h := ReadHeading(label)
			switch {
			case h.isTime && slices.Contains([]string{"avg", "max", "p50", "p90", "p95", "p99"}, stat):
				h = ReadHeading(stat + " " + label)
			case stat != "avg":
				continue
			case aiperfMeans[label] != "":
				h = Heading{Role: IsFigure, Name: aiperfMeans[label]}
			}
			// A narrow terminal cuts numbers short.
			if strings.Contains(row[i+1], "…") {
				r.Unread = append(r.Unread, label+" "+stat)
			}
			read = r.add(h, label+" "+stat, row[i+1]) || read
		}
		if !read {
			r.Unread = append(r.Unread, label)
		}
	}
}
