package printout

import (
	"regexp"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
)

// guideTitle matches the tables that hold a run's figures, in the layout of 2025 and in the later one.
var guideTitle = regexp.MustCompile(
	`(Benchmarks Info|Benchmarks Stats|Run Summary Info|Request Latency Statistics|Server Throughput Statistics)` +
		`(?::| \(\w+ Requests\))?$`)

// guideTable is one of them. Each has a row for each benchmark of the run, in the same order.
type guideTable struct {
	title  string
	line   int
	levels [][]string // of its header
	rows   [][]string
	ruled  bool // the header has ended
	closed bool
}

func guideLLMSummaries(text string) (results []*Result) {
	if !strings.Contains(text, "Benchmarks Stats") && !strings.Contains(text, " Statistics") {
		return nil
	}
	var run []*guideTable
	var open *guideTable
	for number, line := range Lines(text) {
		if title := guideTitle.FindStringSubmatch(line); title != nil {
			first := title[1] == "Benchmarks Info" || title[1] == "Run Summary Info"
			if first || slices.ContainsFunc(run, func(t *guideTable) bool { return t.title == title[1] }) {
				results, run = append(results, guideResults(run)...), nil
			}
			open = &guideTable{title: title[1], line: number}
			run = append(run, open)
		} else if open != nil && !open.take(line) {
			open = nil
		}
	}
	return append(results, guideResults(run)...)
}

// take reports whether the table goes on after the line.
func (t *guideTable) take(line string) bool {
	if strings.HasPrefix(line, "|") {
		line = strings.TrimSuffix(line[1:], "|")
	}
	switch cells := strings.Split(line, "|"); {
	case strings.Trim(line, "=|") == "":
		t.closed = t.ruled
		return !t.closed
	case strings.Trim(line, "-|") == "":
		t.ruled = true
	case len(cells) < 2:
		return false
	case t.ruled:
		t.rows = append(t.rows, cells)
	default:
		t.levels = append(t.levels, cells)
	}
	return true
}

// label joins the levels of a column's heading. A heading that spans columns is followed by cells with no space.
func (t *guideTable) label(column int) string {
	var words []string
	for _, level := range t.levels {
		at := min(column, len(level)-1)
		for at > 0 && level[at] == "" {
			at--
		}
		words = append(words, strings.Fields(level[at])...)
	}
	return strings.Join(words, " ")
}

var guideNames = phrases(map[string]string{
	metric.WindowS:           "Metadata Duration (s), Timings Dur Sec",
	metric.RequestsOK:        "Requests Made Comp, Requests Comp Tot",
	metric.RequestsFailed:    "Requests Made Err, Requests Err Tot",
	metric.InputTokensTotal:  "Prompt Tok Total Comp, Input Tokens Comp Tot",
	metric.OutputTokensTotal: "Output Tok Total Comp, Output Tokens Comp Tot",
	metric.RequestsPerS:      "Request Stats Per Second, Requests Per Sec Mean",
	metric.OutputTokensPerS:  "Out Tok/sec mean, Output Tokens Per Sec Mean",
})

func guideResults(run []*guideTable) (results []*Result) {
	for _, t := range run {
		// A table that is cut short may have lost digits, or rows.
		if !t.closed || len(t.levels) < 2 || results != nil && len(t.rows) != len(results) {
			for _, r := range results {
				r.Unfinished = true
			}
			continue
		}
		for i, row := range t.rows {
			if i == len(results) {
				results = append(results, &Result{Tool: "guidellm", Line: t.line})
				results[i].setStrategy(t, i)
			}
			for column := 1; column < len(row); column++ {
				results[i].addGuideFigure(t, t.label(column), strings.TrimSpace(row[column]))
			}
		}
	}
	return results
}

func (r *Result) addGuideFigure(t *guideTable, label, text string) {
	h := ReadHeading(label)
	switch name := guideNames[label]; {
	case name == metric.WindowS:
		h = Heading{Role: IsFigure, Name: name, Unit: "s"}
	case name != "":
		h = Heading{Role: IsFigure, Name: name}
	case strings.HasPrefix(h.Name, metric.Latency):
		h.Unit = "s" // the first releases call it ms
	case !h.isTime, strings.HasPrefix(h.Name, metric.TPOT) && t.title == "Benchmarks Stats":
		// That layout's TPOT leaves out the wait for the first token, so it is another figure than today's.
		h.Role = IsUnknown
	}
	if !r.add(h, label, text) {
		r.Unread = append(r.Unread, label)
	} else if t.title == "Server Throughput Statistics" {
		r.Figures[len(r.Figures)-1].Caveat = "GuideLLM's printed rates may count requests that failed or did not end."
	}
}

func (r *Result) setStrategy(t *guideTable, row int) {
	name := strings.TrimSpace(t.rows[row][0])
	strategy, amount, _ := strings.Cut(name, "@")
	r.Set("strategy", strategy)
	switch strategy {
	case "synchronous":
		r.Set("clients", 1.0)
	case "concurrent":
		r.setCount("clients", amount)
	case "constant", "poisson":
		r.setCount("rate", amount)
		r.Set("load", plan.LoadOpen)
	}
	r.setLoad(false)
	// Some releases leave the rates of a sweep out, and its rows are no repeats.
	for i, other := range t.rows {
		if i != row && strings.TrimSpace(other[0]) == name {
			r.Set("benchmark", float64(row+1))
			return
		}
	}
}
