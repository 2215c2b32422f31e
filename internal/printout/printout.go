// Package printout reads figures that were printed for people: the summaries of benchmark clients, and tables with
// headings such as "Median TTFT (ms)". It keeps their digits, which say how they were rounded.
package printout

import (
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
)

// Result is a client's summary of one run, or a row of a table.
type Result struct {
	Tool string // one of plan.Tools, or empty for a row
	Line int    // where it starts
	// Settings are cell keys and method keys. A value is a string or a float64.
	Settings []Setting
	Figures  []Figure
	// Unread has the labels of the figures that assay has no name for, or that were cut short.
	Unread []string
	// Unfinished is set if its last line is missing.
	Unfinished bool
}

// Setting is a condition of a Result.
type Setting struct {
	Name  string
	Value any
}

// Figure is a number under assay's name for it, whichever tool defined it.
type Figure struct {
	plan.Column
	Label string // as it was printed
	// Text has the printed digits, with the point moved to suit the Unit.
	Text   string
	Value  float64
	Caveat string
}

// Get gives a setting, or nil.
func (r *Result) Get(name string) any {
	if i := slices.IndexFunc(r.Settings, func(s Setting) bool { return s.Name == name }); i >= 0 {
		return r.Settings[i].Value
	}
	return nil
}

// Set adds a setting or changes it.
func (r *Result) Set(name string, value any) {
	if i := slices.IndexFunc(r.Settings, func(s Setting) bool { return s.Name == name }); i >= 0 {
		r.Settings[i].Value = value
		return
	}
	r.Settings = append(r.Settings, Setting{name, value})
}

// Figure finds one by its name.
func (r *Result) Figure(name string) (Figure, bool) {
	if i := slices.IndexFunc(r.Figures, func(f Figure) bool { return f.Name == name }); i >= 0 {
		return r.Figures[i], true
	}
	return Figure{}, false
}

// add takes a figure that the heading names, and reports whether the text is one.
func (r *Result) add(h Heading, label, text string) bool {
	n, ok := readNumber(text)
	if !ok || h.Role != IsFigure {
		return false
	}
	column, shift, ok := h.In(n.unit)
	if _, twice := r.Figure(column.Name); !ok || twice {
		return false
	}
	n = n.shifted(shift)
	r.Figures = append(r.Figures, Figure{Column: column, Label: label, Text: n.String(), Value: n.value()})
	return true
}

// setLoad states the load model that a rate and a cap on requests in flight amount to.
func (r *Result) setLoad(unpaced bool) {
	switch {
	case r.Get("rate") != nil:
		r.Set("load", plan.LoadOpen)
	case r.Get("clients") != nil:
		r.Set("load", plan.LoadClosed)
	case unpaced:
		r.Set("load", plan.LoadBatch)
	}
}

// setCount states a setting if the text is a number above zero.
func (r *Result) setCount(name, text string) bool {
	n, ok := readNumber(text)
	if ok && n.value() > 0 {
		r.Set(name, n.value())
	}
	return ok && n.value() > 0
}

var catalogued = func() map[string]bool {
	names := map[string]bool{}
	for _, m := range metric.Builtin() {
		names[m.Name] = true
	}
	return names
}()

// Catalogued reports whether a name is that of a built-in metric.
func Catalogued(name string) bool { return catalogued[name] }

// NameIn gives the name of a tool's own version of a metric if the catalogue has one, and otherwise the name itself.
func NameIn(tool, name string) string {
	for _, own := range []string{name, strings.Replace(name, metric.Latency, metric.E2E, 1)} {
		own = (metric.Dialect{Tool: tool}).Name(own)
		if catalogued[own] {
			return own
		}
	}
	return name
}

// Summaries finds those of the LLM clients among other lines, as in a terminal's scrollback or a post.
func Summaries(text string) []*Result {
	results := slices.Concat(servingSummaries(text), aiperfSummaries(text), guideLLMSummaries(text))
	slices.SortStableFunc(results, func(a, b *Result) int { return a.Line - b.Line })
	return results
}

// longestLine is far above any line of a table, and spares the patterns a megabyte of JSON.
const longestLine = 64 << 10

// Lines gives the lines that are not blank or overlong, trimmed, with their numbers.
func Lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimSpace(line)
			if line != "" && len(line) <= longestLine && !yield(number, line) {
				return
			}
		}
	}
}

// number is one as it was printed, without the commas between its thousands.
type number struct {
	rough           bool
	sign            string
	whole, fraction string
	exponent        int
	unit            string
}

// A number may have a mark before it, and after it a unit, a deviation, an aside in brackets and marks of footnotes.
var numberPattern = regexp.MustCompile(`^[^\pL\pN~≈<>≤≥$+.−-]*([~≈] ?)?([−-]?)` +
	`([1-9]\d{0,2}(?:,\d{3})+|\d{1,15})(?:\.(\d{1,20}))?([kK]\b|[eE][-+]?\d\d?\b)?` +
	` ?(?:(?:±|\+/-) ?[\d.]+%?)? ?([\pL%][\pL/ ]*?)? ?(?:(?:±|\+/-) ?[\d.]+ ?[\pL%]*)?(?: ?\([^()]*\))?[^\pL\pN+…]*$`)

func readNumber(text string) (number, bool) {
	parts := numberPattern.FindStringSubmatch(text)
	if parts == nil {
		return number{}, false
	}
	n := number{
		rough: parts[1] != "", sign: strings.Replace(parts[2], "−", "-", 1),
		whole: strings.ReplaceAll(parts[3], ",", ""), fraction: parts[4],
	}
	if scale := strings.ToLower(parts[5]); scale != "" {
		places, _ := strconv.Atoi(strings.Replace(scale, "k", "e3", 1)[1:])
		n = n.shifted(places)
	}
	var rest string
	n.unit, rest = cutUnit(" " + strings.ToLower(parts[6]) + " ")
	return n, strings.TrimSpace(rest) == "" || strings.TrimSpace(rest) == "tokens"
}

// shifted multiplies by a power of ten, and invents no digit: 1.2 s is 1.2e3 ms.
func (n number) shifted(by int) number {
	by += n.exponent
	switch {
	case by > len(n.fraction):
		n.exponent = by
	case by >= 0:
		n.whole, n.fraction, n.exponent = n.whole+n.fraction[:by], n.fraction[by:], 0
	default:
		padded := strings.Repeat("0", -by) + n.whole
		n.whole, n.fraction, n.exponent = padded[:len(padded)+by], padded[len(padded)+by:]+n.fraction, 0
	}
	n.whole = strings.TrimLeft(n.whole[:max(0, len(n.whole)-1)], "0") + n.whole[len(n.whole)-1:]
	return n
}

func (n number) digits() string {
	text := n.sign + strings.TrimSuffix(n.whole+"."+n.fraction, ".")
	if n.exponent != 0 {
		text += "e" + strconv.Itoa(n.exponent)
	}
	return text
}

// String spells it as a published table does.
func (n number) String() string {
	if n.rough {
		return "~" + n.digits()
	}
	return n.digits()
}

func (n number) value() float64 {
	value, _ := strconv.ParseFloat(n.digits(), 64)
	return value
}

// Shift moves the point of a plain number to the right by some places, and invents no digit.
func Shift(text string, places int) (string, bool) {
	n, ok := readNumber(text)
	if !ok {
		return "", false
	}
	return n.shifted(places).String(), true
}
