package post

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/markdown"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/printout"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/write"
)

// sheet is a table of results or some printed summaries, on the way to being a published block.
type sheet struct {
	block *block
	line  int
	name  string
	tool  string // by whose definitions the figures are, if that is known
	rows  []*row
	// scopes are the words around it, once they have been gathered.
	scopes []scope
	// cited says where each fact of method was read.
	cited   map[string][]string
	arms    []string
	parsed  map[string]plan.Printed
	pairs   []pair
	claims  []claim
	leftOut []campaign.LeftOut

	campaign *campaign.Campaign // that reruns it
	measure  string
}

type row struct {
	*printout.Result
	block *block
	// cell is the one that reruns it. One that is not its alone gives it only the load.
	cell    *cell
	ownCell bool
}

// mostSheets keeps a pipeline within the language's limits.
const (
	mostSheets = 200
	tooMany    = "only the first 200 tables and summaries are read"
)

func summariesIn(b *block) (results []*printout.Result) {
	runs, _ := printout.WrkRuns(b.Text) // a run that is cut short is left out with its block
	for _, run := range runs {
		results = append(results, run.Result())
	}
	return slices.DeleteFunc(append(results, printout.Summaries(b.Text)...), func(r *printout.Result) bool {
		return len(r.Figures) == 0
	})
}

func (p *Post) findSummaries() {
	for _, b := range p.blocks {
		switch b.Kind {
		case markdown.Code:
			b.holdsFigures = len(summariesIn(b)) > 0
		case markdown.Table:
			_, err := printout.ReadTable(b.Rows, "")
			b.holdsFigures = err == nil
			if errors.Is(err, printout.ErrNoFigures) && isSetup(b.section) {
				continue // its rows are read as conditions
			}
			if err != nil && len(b.Rows) > 0 {
				p.omit(b.Line, strings.Join(b.Rows[0], " | "), "this table is left out: "+err.Error())
			}
		}
	}
}

func (p *Post) readFigures() {
	cells, servers := p.cells(), p.servers()
	for _, b := range p.blocks {
		switch {
		case !b.holdsFigures:
		case len(p.sheets) >= mostSheets:
			p.omit(b.Line, "", tooMany)
		case b.Kind == markdown.Table:
			p.addTable(b, cells)
		default:
			for _, summary := range summariesIn(b) {
				p.addSummary(b, summary, cells)
			}
		}
	}
	names := write.Names{}
	for _, s := range p.sheets {
		s.name = names.New(s.title())
		s.nameSummaries()
		p.addServers(s, servers)
		p.addConditions(s)
	}
}

var ofLLM = regexp.MustCompile(`(?i)\b(ttft|tpot|itl)\b`)

func (p *Post) addTable(b *block, cells []*cell) {
	s := &sheet{block: b, line: b.Line}
	// The clients that assay knows all print their times in milliseconds.
	timeUnit := ""
	tools := lo.Uniq(lo.Map(cells, func(c *cell, _ int) string { return c.Load.Tool }))
	if len(tools) == 1 && metric.HasDialect(tools[0]) && ofLLM.MatchString(fmt.Sprint(b.Rows)) {
		s.tool = tools[0]
		if s.tool != "guidellm" {
			timeUnit = "ms"
		}
	}
	table, _ := printout.ReadTable(b.Rows, timeUnit) // findSummaries has read it once
	for _, group := range lo.PartitionBy(table.Doubts, func(d printout.Doubt) string { return d.Why }) {
		texts := lo.Map(group, func(d printout.Doubt, _ int) string { return d.Text })
		s.leftOut = append(s.leftOut, leftOut(b.Line, strings.Join(texts, "; "), group[0].Why))
	}
	for _, result := range table.Rows {
		s.rows = append(s.rows, &row{Result: result, block: b})
	}
	p.tieTable(s, cells)
	p.sheets = append(p.sheets, s)
}

// addSummary puts summaries of one load on one model in one sheet, where they stand side by side.
func (p *Post) addSummary(b *block, summary *printout.Result, cells []*cell) {
	summary.Line += b.Line - 1
	r := &row{Result: summary, block: b}
	r.tieSummary(cells)
	r.Settings = slices.DeleteFunc(r.Settings, func(s printout.Setting) bool { return s.Name == "client_backend" })
	r.Figures = slices.DeleteFunc(r.Figures, func(f printout.Figure) bool {
		// The clients print 0 for a time that they did not take.
		return f.Name == printout.Retokenized || f.Unit == "ms" && f.Value <= 0
	})
	s, found := lo.Find(p.sheets, func(s *sheet) bool {
		first := s.rows[0]
		sameRun := first.block == b && s.tool == "guidellm"
		return s.block.Kind == markdown.Code && s.tool == summary.Tool && (sameRun || first.sharesLoad(r))
	})
	if !found && len(p.sheets) >= mostSheets || found && len(s.rows) >= mostSheets {
		p.omit(summary.Line, "", tooMany)
		return
	}
	if !found {
		s = &sheet{block: b, line: summary.Line, tool: summary.Tool}
		p.sheets = append(p.sheets, s)
	}
	s.rows = append(s.rows, r)
	if len(summary.Unread) > 0 {
		s.leftOut = append(s.leftOut,
			leftOut(summary.Line, strings.Join(summary.Unread, "; "), "assay has no name for these figures"))
	}
	s.settleTies()
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// title names a sheet after its heading, or after the one above if that says only "Results".
func (s *sheet) title() string {
	const longest = 40
	name := ""
	for at := s.block.section; at.heading != nil && name == ""; at = at.parent {
		words := genericWords.ReplaceAllString(at.heading.Text, " ")
		name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(words), "_"), "_")
	}
	if name != "" && name[0] <= '9' {
		name = "with_" + name
	}
	return strings.TrimRight(cmp.Or(name[:min(len(name), longest)], "results"), "_")
}

var genericWords = regexp.MustCompile(`(?i)^[\d.]+ (?:\pL+ ` +
	`)?(?:results?|benchmarks?)|\b(benchmarks?|benchmarking|results?|performance|metrics|outputs?|expected|` +
	`example|sample)\b`)

// nameSummaries names the summaries that nothing tells apart after the words above each.
func (s *sheet) nameSummaries() {
	distinct := func() bool {
		return len(lo.UniqBy(s.rows, func(r *row) string { return fmt.Sprint(r.Settings) })) == len(s.rows)
	}
	if s.block.Kind != markdown.Code || len(s.rows) == 1 || s.tool == "guidellm" && distinct() {
		return
	}
	names := lo.Map(s.rows, func(r *row, _ int) string { return r.caption() })
	for i, r := range s.rows {
		if len(lo.Uniq(names)) < len(names) || slices.Contains(names, "") {
			r.Settings = slices.Insert(r.Settings, 0, printout.Setting{Name: "at_line", Value: float64(r.Line)})
		} else {
			r.Settings = slices.Insert(r.Settings, 0, printout.Setting{Name: plan.KeyTarget, Value: names[i]})
		}
	}
}

// caption gives the few words just above a summary, or else its heading.
func (r *row) caption() string {
	const longest = 60
	blocks := r.block.section.blocks
	for _, b := range slices.Backward(blocks[:slices.Index(blocks, r.block)]) {
		words := strings.Trim(strings.Join(strings.Fields(genericWords.ReplaceAllString(b.Text, " ")), " "), ":. ")
		if b.Kind <= markdown.Heading && words != "" && len(words) <= longest {
			return words
		}
	}
	return ""
}

// armKey is the setting that names the contenders, or "" if none does.
func (s *sheet) armKey() string {
	var names []string
	for _, setting := range s.rows[0].Settings {
		_, isText := setting.Value.(string)
		if isText && !plan.NamesWork(setting.Name) && !strings.HasSuffix(setting.Name, printout.AsPrinted) &&
			len(s.valuesOf(setting.Name)) > 1 || setting.Name == plan.KeyTarget {
			names = append(names, setting.Name)
		}
	}
	if slices.Contains(names, plan.KeyTarget) {
		return plan.KeyTarget
	}
	return lo.FirstOrEmpty(names)
}

func (s *sheet) valuesOf(name string) []any {
	return lo.Uniq(lo.Map(s.rows, func(r *row, _ int) any { return r.Get(name) }))
}

func (s *sheet) cite(what, where string) {
	if s.cited == nil {
		s.cited = map[string][]string{}
	}
	s.cited[what] = plan.Merge(s.cited[what], where)
}

// text gives a setting that is one, or "".
func (r *row) text(name string) string {
	text, _ := r.Get(name).(string)
	return text
}

// assume states what the row does not state yet.
func (r *row) assume(name string, value any) {
	if r.Get(name) == nil && value != "" {
		r.Set(name, value)
	}
}
