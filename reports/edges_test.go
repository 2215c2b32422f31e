package reports_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/artifacts"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports"
	"assay/reports/internal/page"
)

// brief is two short trials of each cell.
func brief(p *plan.Plan, behave func(*plan.Cell) behaviour) *campaign {
	for i := range p.Cells {
		p.Cells[i].Load.Duration = seconds(0.6)
	}
	return &campaign{plan: p, behave: func(cell *plan.Cell, _, _ int) (behaviour, bool) {
		b := behave(cell)
		b.service = 10e6
		return b, true
	}}
}

func oneCell() *campaign {
	return brief(newPlan(2, nil, map[string]any{}), func(*plan.Cell) behaviour { return behaviour{backend: "cpu"} })
}

func TestARunWithNoAttemptSaysSo(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	writer, err := artifacts.Create(dir, hotGPU().lock())
	check(t, err)
	writer.Close()
	run, err := artifacts.Open(dir)
	check(t, err)
	for _, page := range []string{wellMade(t, run)["report.md"], show(t, run)} {
		matches(t, page, `Incomplete\.\** Nothing was measured`, "not sealed", "not measured")
		lacks(t, page, "Passed", `\.svg`, "cuda back end")
	}
	matches(t, showJSON(t, run), `"id":null`, `"attempts":\[\]`)
}

func TestACardBesideACPUBackEndIsNotShownAsItsHardware(t *testing.T) {
	c := brief(newPlan(2, []string{"on"}, sweep(nil, "on", "cpu", "cuda")...), func(cell *plan.Cell) behaviour {
		return behaviour{backend: cell.Params["on"].(string), mhz: 900}
	})
	c.gpu = true
	files := render(t, c.run(t))
	results := tablesOf(t, files["index.html"])[0]
	matches(t, results.at(t, "cpu", "SM clock"), "^no GPU$")
	matches(t, results.at(t, "cuda", "SM clock"), "^900")
	matches(t, files["serve-requests_per_s.svg"], ">cpu back end<", ">cuda back end<")

	c = brief(newPlan(2, nil, map[string]any{}), func(*plan.Cell) behaviour {
		return behaviour{backend: "cpu", mhz: 210}
	})
	c.gpu = true
	c.plan.Reports = []plan.Report{{
		Name:   "r",
		Tables: []plan.Table{{Name: "t", Measures: []string{"serve"}, Metrics: []string{"gpu_power_mean_w"}}},
	}}
	files = render(t, c.run(t))
	lacks(t, files["telemetry.svg"], "SM clock", "Invented GPU")
	matches(t, tablesOf(t, files["index.html"])[0].at(t, "ours", "GPU power"), "The engine ran on the CPU")
}

func TestAWarningOnEveryRowIsOneNoteInTheHeading(t *testing.T) {
	p := newPlan(2, []string{"k"}, sweep(nil, "k", "a", "b", "c")...)
	addGate(p, plan.Gate{
		Name: "client", Implied: true, OnFail: plan.OnWarn, Message: "the generator was the limit",
		Condition: plan.Expr{Source: "trial.client_cpu_pct < 1"},
	})
	addGate(p, plan.Gate{
		Name: "steady", Scope: plan.ScopeCell, OnFail: plan.OnWarn,
		Condition: plan.Expr{Source: "cell.latency_p50_ms.spread < 0"},
	})
	files := render(t, brief(p, func(*plan.Cell) behaviour { return behaviour{backend: "cpu"} }).run(t))
	results := tablesOf(t, files["index.html"])[0]
	matches(t, results.at(t, "k", "Throughput"),
		`^Throughput \(req/s\)\{Gate “client” warned: the generator was the limit\.\} range`)
	matches(t, results.at(t, "k", "Latency p50"), "Gate “client”",
		"Gate “steady” warned: it requires cell.latency_p50_ms.spread < 0")
	matches(t, files["report.md"], `Passed, with warnings`)
	if n := strings.Count(files["report.md"], "Gate “client” warned"); n != 1 {
		t.Errorf("the note is listed %d times", n)
	}
}

func TestAMetricThatOnlySomeCellsHaveIsShownForThem(t *testing.T) {
	p := newPlan(2, []string{"k"}, sweep(nil, "k", "bare", "read")...)
	p.Cells[1].Request.Extract = []plan.Extract{{Name: "work", Path: "work"}}
	p.Reports = []plan.Report{{
		Name:   "r",
		Tables: []plan.Table{{Name: "t", Measures: []string{"serve"}, Metrics: []string{"extract.work.mean"}}},
	}}
	results := tablesOf(t,
		render(t, brief(p, func(*plan.Cell) behaviour { return behaviour{backend: "cpu"} }).run(t))["index.html"])[0]
	matches(t, results.at(t, "bare", "extract"), `^—\{No value`)
	matches(t, results.at(t, "read", "extract"), `^64,000 all equal$`)
}

func TestUsersTextStaysText(t *testing.T) {
	const odd = "<script>x</script> [a](b) | *b* \x1b[2J\u009b\n# h"
	p := newPlan(2, []string{odd}, sweep(nil, odd, odd, "plain")...)
	p.Name, p.Question = odd, odd
	p.Measures[0].Metrics = []plan.UserMetric{{
		Name: "mine", Unit: odd, Description: odd, Value: plan.Expr{Source: "1"},
	}}
	plots := []plan.Plot{{
		Kind: plan.PlotBar, Name: "../up", Title: odd, Measures: []string{"serve"}, X: odd, Y: "mine",
	}}
	p.Reports = []plan.Report{
		{Name: "a", Title: odd, Plots: plots}, {Name: "../up", Title: odd, Plots: plots}, {Name: "Index"},
		{Name: "report"},
	}
	run := brief(p, func(*plan.Cell) behaviour { return behaviour{backend: "cpu", notes: []string{odd}} }).run(t)

	files := render(t, run)
	for _, name := range []string{"up.svg", "up-2.svg", "up.md", "index-2.html", "report-2.md"} {
		if files[name] == "" {
			t.Errorf("there is no %s among %v", name, slices.Sorted(maps.Keys(files)))
		}
	}
	for name, content := range textual(files) {
		lacks(t, content, "\x1b", "\u009b", "\n# h")
		if filepath.Ext(name) != ".md" {
			lacks(t, content, "<script")
		}
	}
	matches(t, files["report.md"], `^# \\<script\\>`)
	lacks(t, show(t, run)+showJSON(t, run), "\x1b", "\u009b")
}

func TestTheRerunCommandIsQuotedAndHoldsNoSecret(t *testing.T) {
	c := oneCell()
	c.plan.Only = []string{"serve"}
	c.plan.Variables = []plan.Variable{
		{Name: "path", Value: "it's here", Argument: "it's here", Given: true, Site: true},
		{Name: "usual", Value: 1.0, Argument: "1"},
		{Name: "token", Given: true, Sensitive: true},
	}
	c.plan.Cells[0].Request.Headers = map[string]plan.Text{"Authorization": plan.NewText("hunter2", "token")}
	page := render(t, c.run(t))["report.md"]
	if want := "\n" + `assay rerun RUN --var 'path=it'\''s here' --var 'token=<secret>'` +
		"\n"; !strings.Contains(page, want) {
		t.Errorf("no %s in %s", want, page)
	}
	lacks(t, page, "hunter2")
}

func TestTheRunsOwnPathIsLeftOut(t *testing.T) {
	run := oneCell().run(t)
	run.Results.Problems = []string{"see " + run.Dir + "/logs/a.log, not " + run.Dir + "2/b.log"}
	matches(t, render(t, run)["report.md"], "See RUN/logs/a.log, not /.*é2/b.log")
}

func TestRenderReplacesTheFolderAndNothingElse(t *testing.T) {
	run, elsewhere := oneCell().run(t), t.TempDir()
	folder, kept := filepath.Join(run.Dir, "report"), filepath.Join(elsewhere, "report.md")
	check(t, os.WriteFile(kept, []byte("mine"), 0o666))
	check(t, os.Symlink(elsewhere, folder))
	abandoned := filepath.Join(run.Dir, ".report-by-assay-1")
	check(t, os.Mkdir(abandoned, 0o777))
	check(t, os.Chtimes(abandoned, time.Time{}, time.Unix(1e9, 0)))
	first := render(t, run)
	if content, _ := os.ReadFile(kept); string(content) != "mine" {
		t.Error("a file outside the run was changed")
	}
	check(t, os.WriteFile(filepath.Join(folder, "stale.svg"), nil, 0o666))
	listed := strings.Join(slices.Collect(maps.Keys(first)), "\n") + "\nstale.svg\n../lock.json\n"
	check(t, os.WriteFile(filepath.Join(folder, ".assay-report"), []byte(listed), 0o666))
	if !maps.Equal(first, render(t, run)) {
		t.Error("a stale file was kept")
	}
	if left, _ := filepath.Glob(filepath.Join(run.Dir, ".report*")); len(left) > 0 {
		t.Errorf("%v is left", left)
	}

	check(t, os.WriteFile(filepath.Join(run.Dir, "telemetry", "000001.arrow"), []byte("damaged"), 0o666))
	if _, err := reports.Render(run); !fault.IsBadInput(err) {
		t.Errorf("damaged telemetry gave %v", err)
	}
	if content, _ := os.ReadFile(filepath.Join(folder, "report.md")); string(content) != first["report.md"] {
		t.Error("a failure lost the old page")
	}
	run.Results.Status = record.StatusIncomplete
	matches(t, render(t, run)["report.md"], "The telemetry of attempt 1 could not be read")
}

func TestRenderLeavesAUsersFiles(t *testing.T) {
	run := oneCell().run(t)
	render(t, run)
	own := []string{"notes.md", "slide.svg", "talk/figure.png"}
	check(t, os.Mkdir(filepath.Join(run.Dir, "report", "talk"), 0o777))
	for _, name := range own {
		check(t, os.WriteFile(filepath.Join(run.Dir, "report", name), []byte("mine"), 0o666))
	}
	for range 2 { // the second time as in a run of a release that kept no list
		_, err := reports.Render(run)
		check(t, err)
		check(t, os.Remove(filepath.Join(run.Dir, "report", ".assay-report")))
	}
	for _, name := range own {
		if content, err := os.ReadFile(filepath.Join(run.Dir, "report", name)); string(content) != "mine" {
			t.Errorf("%s holds %q: %v", name, content, err)
		}
	}
}

func TestAReportElsewhereRemovesNothingBesideIt(t *testing.T) {
	parent := t.TempDir()
	own := []string{filepath.Join(parent, ".report-settings"), filepath.Join(parent, ".report-2026")}
	for _, dir := range own {
		check(t, os.Mkdir(dir, 0o777))
		check(t, os.Chtimes(dir, time.Time{}, time.Unix(1e9, 0)))
	}
	_, err := reports.RenderTo(filepath.Join(parent, "page"), oneCell().run(t))
	check(t, err)
	for _, dir := range own {
		_, err := os.Stat(dir)
		check(t, err)
	}
}

// manyCells makes results by hand, since storing so many attempts would take long.
func manyCells(count int) page.Source {
	var sizes []any
	for i := range count / 20 {
		sizes = append(sizes, float64(i+1))
	}
	points := sweep(sweep(sweep(nil, "on", false, true), "shape", 0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0),
		"size", sizes...)
	p := newPlan(2, []string{"on", "shape", "size"}, points...)
	measures := []string{"serve"}
	p.Reports = []plan.Report{{
		Name: "many",
		Tables: []plan.Table{{
			Name: "all", Measures: measures, Metrics: []string{"requests_per_s"}, Baseline: plan.Selector{"on": false},
		}},
		Plots: []plan.Plot{
			{Kind: plan.PlotLine, Name: "line", Measures: measures, X: "size", Y: "requests_per_s"},
			{Kind: plan.PlotBar, Name: "bar", Measures: measures, X: "size", Y: "requests_per_s"},
		},
	}}
	results := &record.Results{Status: record.StatusPassed}
	for id := range p.Cells {
		low, high := float64(100+id), float64(102+id)
		for repeat, value := range []*float64{&low, &high} {
			results.Attempts = append(results.Attempts, record.Attempt{
				ID: len(results.Attempts) + 1, Cell: id, Repeat: repeat + 1, Valid: true,
				Metrics: map[string]record.Value{"requests_per_s": {Number: value}},
			})
		}
		figure := record.Figure{Median: new(low + 1), Low: &low, High: &high, N: 2, Interval: record.IntervalRange}
		results.Cells = append(results.Cells, record.CellResult{
			Cell: id, Trials: 2, Backend: "cpu", Metrics: map[string]record.Figure{"requests_per_s": figure},
		})
	}
	return page.Source{Lock: (&campaign{plan: p}).lock(), Results: results, Rows: noRows{results}}
}

// noRows stands for a run that has results and nothing else.
type noRows struct{ *record.Results }

func (noRows) Samples(int) ([]record.Sample, error)             { return nil, nil }
func (noRows) Gauges(int) ([]record.Gauge, error)               { return nil, nil }
func (noRows) Events(int) ([]record.Event, error)               { return nil, nil }
func (noRows) Mismatches(int, int) ([]record.Mismatch, error)   { return nil, nil }
func (noRows) Tail(int, string, []float64) (record.Tail, error) { return record.Tail{}, nil }

func (r noRows) Ratio(cell, baseline int, metric string) record.Ratio {
	ratio := *r.Cells[cell].Metrics[metric].Median / *r.Cells[baseline].Metrics[metric].Median
	return record.Ratio{Value: &ratio, Low: new(ratio * 0.99), High: new(ratio * 1.01), N: 2}
}

func TestThousandsOfCellsAreAllListedAndTheirPlotsStayReadable(t *testing.T) {
	slow(t)
	pages, err := page.Build(manyCells(2000))
	check(t, err)
	markdown := pages[0].Markdown()
	if rows := strings.Count(markdown, "| cpu |"); rows != 2000 {
		t.Errorf("%d rows", rows)
	}
	results := tablesOf(t, pages[0].HTML())[0]
	matches(t, results.at(t, "false 0 1 ", "Ratio"), "^baseline$")
	matches(t, results.at(t, "true 0 1 ", "Ratio"), `^10\.9× [\d.]+–[\d.]+ · better$`)
	if pictures := strings.Count(markdown, ".svg)"); pictures != 4+6 {
		t.Errorf("%d pictures", pictures)
	}
	matches(t, markdown, `The other \d+ parts of this plot are not drawn`)
}
