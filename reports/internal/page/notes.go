package page

import (
	"slices"
	"strings"
	"unicode"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// footnotes numbers a page's notes in order of appearance. Equal notes share a number.
type footnotes struct {
	numbers  map[string]int
	unlisted doc.Notes
	stated   []string // what the page has said of the whole run, and so marks nowhere
}

func (f *footnotes) marks(notes []string) doc.Text {
	var numbers []int
	for _, note := range format.Distinct(format.Map(notes, sentence)) {
		if slices.Contains(f.stated, note) {
			continue
		}
		if f.numbers[note] == 0 {
			f.numbers[note] = len(f.numbers) + 1
			f.unlisted = append(f.unlisted, doc.Note{Number: len(f.numbers), Text: note})
		}
		numbers = append(numbers, f.numbers[note])
	}
	slices.Sort(numbers)
	return format.Map(numbers, func(number int) doc.Span { return doc.Span{Note: number} })
}

// listNotes adds the footnotes that have appeared since it was last called.
func (w *writer) listNotes() {
	if len(w.notes.unlisted) > 0 {
		w.Add(w.notes.unlisted)
		w.notes.unlisted = nil
	}
}

// sentence ends text with a stop, and opens it with a capital unless its first word is a name.
func sentence(text string) string {
	runes := []rune(strings.TrimSpace(text))
	if len(runes) == 0 {
		return ""
	}
	if first, _, _ := strings.Cut(string(runes),
		" "); strings.IndexFunc(first, func(r rune) bool { return !unicode.IsLetter(r) }) < 0 {
		runes[0] = unicode.ToUpper(runes[0])
	}
	if !strings.ContainsRune(".!?", runes[len(runes)-1]) {
		runes = append(runes, '.')
	}
	return string(runes)
}

// complaint is a gate's verdict on a cell, other than a pass.
type complaint struct {
	record.GateResult
	gate      *plan.Gate
	condition *expr.Program // nil if it does not parse
}

func (r *run) addComplaints() {
	gates := r.gates()
	for i := range gates {
		gate := &gates[i]
		condition, _ := expr.Compile(gate.Condition) // without it, the note goes beside every number
		for _, result := range r.resultsOf(gate) {
			if result.Verdict != record.Pass && !r.pending(result) && !r.explained(result) {
				c := r.cells[result.Cell]
				c.complaints = append(c.complaints, complaint{result, gate, condition})
			}
		}
	}
}

func (r *run) resultsOf(gate *plan.Gate) []record.GateResult {
	var results []record.GateResult
	for _, result := range r.Results.Gates {
		if _, covered := slices.BinarySearch(gate.Cells, result.Cell); covered && result.Name == gate.Name {
			results = append(results, result)
		}
	}
	return results
}

func (k complaint) reads(metric string) bool {
	first, _, _ := strings.Cut(metric, ".")
	return k.condition != nil &&
		slices.ContainsFunc([]string{plan.ScopeTrial, plan.ScopeCell, plan.ScopeRatio}, func(root string) bool {
			return k.condition.Reads(root, first)
		})
}

var outcomeWords = map[string]string{
	record.Pass: "passed", record.Fail: "failed", record.Warn: "warned", record.NoData: "had no data",
}

// note leaves out the cell's own numbers, so that one gate makes one footnote.
func (k complaint) note() string {
	why := k.gate.Message
	if why == "" || k.Verdict == record.NoData {
		why = "it requires " + describe.Condition(k.gate).String()
	}
	return "Gate “" + k.Name + "” " + outcomeWords[k.Verdict] + ": " + why
}

// aboutFailures reports whether the complaint only says that requests failed, as a column of every table does.
func (k complaint) aboutFailures() bool {
	return k.gate.Implied && k.Name == "errors" && k.Verdict == record.Fail
}

// weakens reports whether the complaint belongs beside a metric that is shown among others. It goes
// beside the metrics that its gate reads or, if that reads none of them, beside every result. The
// implied gates doubt every result, but a count of failures or a reading of the hardware is no result.
func (k complaint) weakens(name string, among []string) bool {
	result := !strings.HasPrefix(name, "gpu_") && !strings.Contains(name, "_cpu_") && !countsFailures(name)
	return k.reads(name) || result && (k.gate.Implied || !slices.ContainsFunc(among, k.reads))
}

// doubts lists all that weakens one of the cell's figures.
func (c *cell) doubts(name string, among []string) []string {
	notes := c.caveats(name)
	for _, k := range c.complaints {
		if k.gate.Scope != plan.ScopeRatio && !k.aboutFailures() && k.weakens(name, among) {
			notes = append(notes, k.note())
		}
	}
	for _, trial := range c.Trials {
		notes = append(notes, trial.Notes...)
	}
	return notes
}

// remarksThroughout lists what the engines said of every cell alike.
func (r *run) remarksThroughout() []string {
	if len(r.cells) < 2 {
		return nil
	}
	return format.Map(slices.DeleteFunc(slices.Clone(r.cells[0].remarks), func(remark string) bool {
		return slices.ContainsFunc(r.cells, func(c *cell) bool { return !slices.Contains(c.remarks, remark) })
	}), sentence)
}

// unjudged gives the notes of the gates that had no data in any cell and only warn. They single out no figure.
func (r *run) unjudged() (notes []string) {
	for _, g := range r.gateSummaries() {
		if len(g.results) > 1 &&
			!slices.ContainsFunc(g.results,
				func(result record.GateResult) bool { return result.Verdict != record.NoData || result.Fails }) {
			for _, gate := range g.gates {
				notes = append(notes, sentence(complaint{GateResult: g.results[0], gate: gate}.note()))
			}
		}
	}
	return notes
}

// caveats lists what the figure says of itself, and whether it describes a card that did no work.
func (c *cell) caveats(name string) []string {
	notes := slices.Concat(c.figures[name].Caveats, c.remarks)
	if c.onCPU() && strings.HasPrefix(name, "gpu_") {
		notes = append(notes, "The engine ran on the CPU: this card was only watched, and did none of its work")
	}
	return notes
}

// ratioDoubts lists the complaints of the gates that read one of the cell's ratios.
func (c *cell) ratioDoubts(name string, among []string) []string {
	var notes []string
	for _, k := range c.complaints {
		if k.gate.Scope == plan.ScopeRatio && k.weakens(name, among) {
			notes = append(notes, k.note())
		}
	}
	return notes
}
