package printout

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/internal/plan"
)

// Table is what a table with its own headings says.
type Table struct {
	Rows []*Result
	// Doubts are what was left out of it, or guessed.
	Doubts []Doubt
}

// Doubt is a part of a table, and what became of it.
type Doubt struct{ Text, Why string }

// WhyNoNumber is the Why of a cell that should hold a figure.
const WhyNoNumber = "this is no plain number with a unit that suits its column"

// The limits of a table, which are those of a published block.
const (
	MaxRows    = 2000
	MaxColumns = 100
)

// ErrNoFigures is the error for a table that is not one of results.
var ErrNoFigures = errors.New("no column is a time or a rate that assay can name")

// column is a heading with its cells.
type column struct {
	Heading
	label string
	cells []string
	// ofNoArm is set for figures beside columns that each name an arm.
	ofNoArm bool
}

// ReadTable takes rows of cells, with the header first. The metrics may run across the table or down its side.
// timeUnit, if it is set, is that of the times that state none.
func ReadTable(cells [][]string, timeUnit string) (*Table, error) {
	if len(cells) > MaxRows+1 || len(cells) > 0 && len(cells[0]) > MaxColumns {
		return nil, fmt.Errorf("the table has more than %d rows or %d columns", MaxRows, MaxColumns)
	}
	if len(cells) < 2 || len(cells[0]) == 0 {
		return nil, ErrNoFigures
	}
	t := &Table{}
	columns := columnsOf(cells)
	if side := t.turned(cells); known(side) >= max(1, known(columns)) && len(side) <= MaxColumns {
		columns = side
	} else {
		t.Doubts = nil
		columns = unfolded(columns)
	}
	for i := range columns {
		t.settle(columns, i, timeUnit)
	}
	t.settleTotals(columns)
	for row := range columns[0].cells {
		t.addRow(columns, row)
	}
	if !slices.ContainsFunc(t.Rows, (*Result).hasSpeed) {
		return nil, ErrNoFigures
	}
	t.tellRowsApart()
	return t, nil
}

func (t *Table) doubt(text, why string) { t.Doubts = plan.Merge(t.Doubts, Doubt{text, why}) }

func (r *Result) hasSpeed() bool {
	return slices.ContainsFunc(r.Figures, func(f Figure) bool {
		return f.Better != "" && f.Name != metric.RequestsFailed && f.Name != metric.ErrorRate
	})
}

func cellAt(row []string, i int) string {
	if i < len(row) {
		return strings.TrimSpace(row[i])
	}
	return ""
}

func columnsOf(cells [][]string) (columns []column) {
	for i := range cells[0] {
		c := column{label: cellAt(cells[0], i), cells: lo.Map(cells[1:], func(row []string, _ int) string {
			return cellAt(row, i)
		})}
		c.Heading = ReadHeading(c.label)
		// The unit may stand in the cells, as in "Throughput" over "12 req/s".
		for _, cell := range c.cells {
			if n, ok := readNumber(cell); ok && n.unit != "" && c.Role == IsUnknown && c.Unit == "" {
				c.Heading = ReadHeading(c.label + " " + n.unit)
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// known counts the columns that hold figures with a name.
func known(columns []column) int {
	return lo.CountBy(columns, func(c column) bool {
		return c.Role == IsFigure && slices.ContainsFunc(c.cells, isNumber)
	})
}

func isNumber(text string) bool {
	_, ok := readNumber(text)
	return ok
}

// settle decides what a column is, where its heading alone does not. One that stays unknown is left out.
func (t *Table) settle(columns []column, i int, timeUnit string) {
	c := &columns[i]
	isFigure := func(other column) bool { return other.asOwn().Role == IsFigure || other.Role == IsFigure }
	leads := !slices.ContainsFunc(columns[:i], isFigure)
	named := func(name string) bool {
		return slices.ContainsFunc(columns[:i], func(other column) bool {
			return other.Role != IsUnknown && other.Name == name
		})
	}
	switch {
	case c.Or != "" && leads && slices.ContainsFunc(columns[i+1:], isFigure) && isOffered(c.cells, i == 0):
		c.Role, c.Name = IsSetting, c.Or
		t.doubt(c.label, "this is taken for the offered rate, and not the throughput")
	case c.Role == IsUnknown && derivedHeading.MatchString(c.label):
		t.doubt(c.label, whyDerived)
	case c.ofNoArm:
		t.doubt(c.label, "this column names no arm, where others do")
	case c.Role == IsUnknown && c.asOwn().Role == IsFigure:
		c.Heading = c.asOwn()
	case c.Role == IsUnknown && leads && !c.looksMeasured():
		c.Role, c.Name = IsSetting, cmp.Or(c.Name, "name")
		// A column N or Order need not mean what the method key does.
		if _, isMethod := plan.MethodKeyNamed(c.Name); isMethod && c.Name != "threads" {
			c.Name += AsPrinted
		}
	case c.Role == IsUnknown:
		t.doubt(c.label, "assay has no name for this column")
	}
	if c.Role != IsUnknown && named(c.Name) {
		c.Role = IsUnknown
		t.doubt(c.label, "an earlier column has the same meaning")
	}
	hasUnit := func(cell string) bool { n, _ := readNumber(cell); return n.unit != "" }
	if c.Role == IsFigure && c.NeedsUnit() && !slices.ContainsFunc(c.cells, hasUnit) {
		c.Unit = timeUnit
		if timeUnit == "" {
			t.doubt(c.label, "no unit is stated, so its figures are held only against each other")
		} else {
			t.doubt(c.label, "no unit is stated, so it is taken to be the client's "+timeUnit)
		}
	}
}

// looksMeasured tells an unknown column of results from one of settings.
func (c column) looksMeasured() bool {
	return slices.ContainsFunc(c.cells, func(cell string) bool {
		n, ok := readNumber(cell)
		return ok && (c.Unit != "" || n.fraction != "")
	})
}

var unlimited = regexp.MustCompile(`(?i)^(inf(inity|inite)?|∞|unlimited|max)$`)

// isOffered reports whether some rates look chosen, and not measured.
func isOffered(cells []string, first bool) bool {
	cells = slices.DeleteFunc(slices.Clone(cells), unprinted.MatchString)
	round := func(cell string) bool {
		n, ok := readNumber(cell)
		return unlimited.MatchString(cell) || ok && len(strings.Trim(n.whole+n.fraction, "0")) <= 3
	}
	return lo.EveryBy(cells, round) &&
		(first && len(cells) > 1 || len(lo.Uniq(cells)) < len(cells) ||
			slices.ContainsFunc(cells, unlimited.MatchString))
}

// settleTotals finds that "Output tokens" are all of a run's, and not a reply's,
// if the rate times the window gives them.
func (t *Table) settleTotals(columns []column) {
	find := func(names ...string) *column {
		if i := slices.IndexFunc(columns, func(c column) bool { return slices.Contains(names, c.Name) }); i >= 0 {
			return &columns[i]
		}
		return nil
	}
	tokens, window := find("output_tokens", metric.OutputTokensTotal), find(metric.WindowS)
	rate := find(metric.OutputTokensPerS, TokensPerS)
	if tokens == nil || window == nil || rate == nil {
		return
	}
	value := func(c *column, row int) float64 { n, _ := readNumber(c.cells[row]); return n.value() }
	for row := range tokens.cells {
		if math.Abs(value(rate, row)*value(window, row)/value(tokens, row)-1) < 0.02 {
			tokens.Role, tokens.Name, rate.Name = IsFigure, metric.OutputTokensTotal, metric.OutputTokensPerS
			if prompts := find("input_tokens"); prompts != nil {
				prompts.Role, prompts.Name = IsFigure, metric.InputTokensTotal
			}
			return
		}
	}
}

var (
	unprinted = regexp.MustCompile(`(?i)^([-–—/]*|n/?a)$`)
	// atRate matches an arm that is named with its load, as in "Proxy (500 QPS)".
	atRate = regexp.MustCompile(`^(.+?) ?\(([\d,]+) [QR]PS\)$`)
)

func (t *Table) addRow(columns []column, row int) {
	r, unpaced := &Result{Line: row + 1}, false
	for _, c := range columns {
		switch cell := c.cells[row]; {
		case c.Role == IsUnknown, unprinted.MatchString(cell):
		case c.Role == IsFigure:
			if !r.add(c.Heading, c.label, cell) {
				t.doubt(c.label+": "+cell, WhyNoNumber)
			}
		case c.Name == "rate" && unlimited.MatchString(cell):
			unpaced = true
		case c.Name == plan.KeyTarget && atRate.MatchString(cell):
			parts := atRate.FindStringSubmatch(cell)
			r.Set(c.Name, parts[1])
			r.setCount("rate", parts[2])
		default:
			r.setFromCell(c.Name, cell)
		}
	}
	if r.Get("rate") != nil || unpaced {
		r.setLoad(unpaced)
	}
	keys := plan.PublishedRow{Keys: plan.Selector{}}
	for _, s := range r.Settings {
		keys.Keys[s.Name] = s.Value
	}
	switch {
	case keys.IsTotal():
		t.doubt(nameOf(r), "this row sums up the others, and is no arm")
	case len(r.Figures) > 0:
		t.Rows = append(t.Rows, r)
	}
}

func nameOf(r *Result) string {
	return strings.Join(lo.Map(r.Settings, func(s Setting, _ int) string { return plan.FormatValue(s.Value) }), " ")
}

// AsPrinted ends the name of a key whose values are kept as text, and state nothing of the method.
const AsPrinted = "_as_printed"

// setFromCell keeps a value that does not suit a method key, such as a length of "100-1024", under a name of its own.
func (r *Result) setFromCell(name, cell string) {
	n, isNumber := readNumber(cell)
	isNumber = isNumber && !n.rough && n.value() > 0 && n.value() < 1e15 && (n.unit == "" || name == "rate")
	key, isMethod := plan.MethodKeyNamed(name)
	switch {
	case !isMethod && isNumber && n.digits() == cell && name != plan.KeyTarget:
		r.Set(name, n.value())
	case !isMethod, key.Type == "string":
		r.Set(name, cell)
	// A length of 1K is 1,000 to some and 1,024 to others.
	case isNumber && (name == "rate" || n.value() == math.Trunc(n.value()) && !strings.ContainsAny(cell, "kK")):
		r.Set(name, n.value())
	default:
		r.Set(name+AsPrinted, cell)
	}
}

// tellRowsApart numbers the rows if two have the same settings.
func (t *Table) tellRowsApart() {
	if len(lo.UniqBy(t.Rows, func(r *Result) string { return fmt.Sprint(r.Settings) })) == len(t.Rows) {
		return
	}
	for _, r := range t.Rows {
		r.Set("table_row", float64(r.Line))
	}
}
