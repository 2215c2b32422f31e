package plan

import (
	"reflect"
	"slices"

	"github.com/samber/lo"
)

// Report is one page. With no tables and no plots, the page chooses its own.
type Report struct {
	Name   string  `json:"name"`
	Title  string  `json:"title,omitempty"`
	Tables []Table `json:"tables,omitempty"`
	Plots  []Plot  `json:"plots,omitempty"`
	Texts  []Prose `json:"texts,omitempty"`
	// Choices open the page.
	Choices []Choice `json:"choices,omitempty"`
	// Order lists the blocks as written, if there are Texts.
	// Without it, each plot follows the table that has its figures.
	Order []Placed `json:"order,omitempty"`
}

// Quotes lists those of all its texts.
func (r Report) Quotes() []Quote {
	return lo.FlatMap(r.Texts, func(text Prose, _ int) []Quote { return text.Quotes })
}

// The types of block in a report.
const (
	BlockTable  = "table"
	BlockPlot   = "plot"
	BlockText   = "text"
	BlockChoice = "choice"
)

// Placed names a block of a report. A run of some measures only may lack the block.
type Placed struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

// Table has a row for each cell of its measures.
type Table struct {
	Name     string   `json:"name"`
	Title    string   `json:"title,omitempty"`
	Measures []string `json:"measures"`
	Metrics  []string `json:"metrics"`
	Baseline Selector `json:"baseline,omitempty"`
	// Sort is a metric, whose best value comes first, or a cell key. Where keeps the cells for which it is true.
	Sort  string `json:"sort,omitempty"`
	Where *Expr  `json:"where,omitempty"`
}

// The kinds of plot.
const (
	PlotLine         = "line"
	PlotBar          = "bar"
	PlotStacked      = "stacked"      // Metrics, end to end
	PlotTradeoff     = "tradeoff"     // the metric Y against the metric X, with each point named
	PlotRatio        = "ratio"        // Metrics, over those of the Baseline
	PlotDistribution = "distribution" // the time that Of names, of every request
	PlotTelemetry    = "telemetry"
	PlotOverTime     = "over_time" // one window of each cell
)

// The times of a request that a distribution can show. Each is how the names of its metrics start.
const (
	OfLatency = "latency"
	OfService = "service"
	OfTTFT    = "ttft"
)

// Plot draws the metric Y of its measures' cells. X is a cell key or, for a line, a metric.
// Series is a cell key; cells that differ in any other key form series of their own as well.
type Plot struct {
	Kind     string   `json:"kind"`
	Name     string   `json:"name"`
	Title    string   `json:"title,omitempty"`
	Measures []string `json:"measures"`
	X        string   `json:"x"`
	Y        string   `json:"y"`
	Series   string   `json:"series,omitempty"`

	Cells    Selector `json:"cells,omitempty"` // keeps only the cells that it picks
	Metrics  []string `json:"metrics,omitempty"`
	Baseline Selector `json:"baseline,omitempty"`
	Of       string   `json:"of,omitempty"`
}

// Shown lists the metrics whose figures the plot is about.
func (p Plot) Shown() []string {
	if p.Y == "" {
		return p.Metrics
	}
	return []string{p.Y}
}

// Prose is an author's Markdown. Each character QuoteMark(i) in Body stands for Quotes[i].
type Prose struct {
	Name     string  `json:"name"`
	Title    string  `json:"title,omitempty"`
	Headline bool    `json:"headline,omitempty"`
	Body     string  `json:"body"`
	Quotes   []Quote `json:"quotes,omitempty"`
	// With Where, the text is shown only if that holds for all of the cells that Cells picks in Measures.
	Where    *Expr    `json:"where,omitempty"`
	Measures []string `json:"measures,omitempty"`
	Cells    Selector `json:"cells,omitempty"`
}

// MaxProseBytes bounds a body, since some Markdown takes quadratic time to parse.
const MaxProseBytes = 32 << 10

// The marks are one character each, so that no function of strings can cut one in two.
// They lie in Unicode's last private plane.
const (
	firstQuoteMark = 0x100000
	MaxQuotes      = 1000
)

// QuoteMark gives the character that stands for a quote.
func QuoteMark(index int) rune { return firstQuoteMark + rune(index) }

// Quoted gives the quote that a character of Body stands for, or nil.
func (p *Prose) Quoted(r rune) *Quote {
	if i := int(r - firstQuoteMark); i >= 0 && i < len(p.Quotes) {
		return &p.Quotes[i]
	}
	return nil
}

// The kinds of quote, which are the names of the functions that make them.
const (
	QuoteFigure   = "figure"
	QuoteRatio    = "ratio"
	QuoteCompared = "compared"
	QuoteChoice   = "choice"
)

// Quote refers to a figure, or to the ratio of two. Its selectors have every key of their cells.
type Quote struct {
	Kind     string   `json:"kind"`
	Metric   string   `json:"metric"`
	Cell     Selector `json:"cell"`
	Baseline Selector `json:"baseline,omitempty"`
	Short    bool     `json:"short,omitempty"` // without the interval
	// Choice, in place of Cell, names the choice of the same report whose winner is meant.
	Choice string `json:"choice,omitempty"`
}

// Picks reports whether the cell has all of the selector's values.
func (s Selector) Picks(cell *Cell) bool {
	for key, wanted := range s {
		value, has := cell.Params[key]
		switch key {
		case KeyTarget:
			value, has = cell.Target, true
		case KeyMeasure:
			value, has = cell.Measure, true
		}
		if !has || !reflect.DeepEqual(value, wanted) {
			return false
		}
	}
	return true
}

// CellWith finds the cell that has exactly those keys, or gives nil.
func (p *Plan) CellWith(keys Selector) *Cell {
	i := slices.IndexFunc(p.Cells, func(cell Cell) bool { return len(cell.Params)+2 == len(keys) && keys.Picks(&cell) })
	if i < 0 {
		return nil
	}
	return &p.Cells[i]
}
