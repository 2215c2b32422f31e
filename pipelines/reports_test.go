package pipelines_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

const reported = `
provision "persistent" "engine" {}

measure "closed" {
  sweep = { users = [1, 2], path = ["/light", "/heavy"] }
  load "closed" {
    clients  = sweep.users
    duration = "1s"
  }
  request "http" { path = sweep.path }
}

report "r" {
  plot "tradeoff" "frontier" { cells = { path = "/heavy" } }
  text "said" { body = upper("a ${ratio("requests_per_s", { users = 2, path = "/heavy" }, { users = 1 }, "short")} b") }
  text "unsaid" { body = "" }
  table "all" {}
}
`

func TestProseKeepsItsPlaceAndNamesWholeCells(t *testing.T) {
	report := load(t, folder(t, "main.hcl", reported), pipelines.Options{}).Reports[0]
	cell := func(users float64) plan.Selector {
		return plan.Selector{"measure": "closed", "target": "engine", "users": users, "path": "/heavy"}
	}
	equal(t, "texts", report.Texts, []plan.Prose{{
		Name: "said", Body: "A " + string(plan.QuoteMark(0)) + " B",
		Quotes: []plan.Quote{{Kind: "ratio", Metric: "requests_per_s", Cell: cell(2), Baseline: cell(1), Short: true}},
	}})
	equal(t, "order", each(report.Order, func(p plan.Placed) string {
		return p.Name
	}), []string{"frontier", "said", "unsaid", "all"})
	equal(t, "axes", []string{report.Plots[0].X, report.Plots[0].Y}, []string{"requests_per_s", "latency_p99_ms"})
}

func TestAPublishedTableMayKeepItsOwnHeadings(t *testing.T) {
	table := func(columns string) string {
		path := filepath.Join(t.TempDir(), "main.hcl")
		text := `published "t" {
  source  = "a page"
  columns = [` + columns + `]
  rows    = [["a", 8, "1.25", "30"]]
}`
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	p, err := pipelines.Load(table(`"Engine", "Max concurrency", "Median TTFT (s)", "P99 ITL (ms)"`),
		pipelines.Options{})
	if err != nil {
		t.Fatal(err)
	}
	row := p.Published[0].Rows[0]
	equal(t, "row", []any{row.Keys["target"], row.Method["clients"], row.Figures["itl_p99_ms"].Value},
		[]any{"a", 8.0, 30.0})
	equal(t, "time", row.Figures["ttft_p50_ms"], plan.Printed{Text: "1.25e3", Value: 1250, Low: 1245, High: 1255})
	for columns, want := range map[string]string{
		`"Engine", "clients", "Median TTFT", "P99 ITL (ms)"`:  "no unit",
		`"Engine", "RPS", "Median TTFT (ms)", "P99 ITL (ms)"`: "offered or achieved",
	} {
		if _, err := pipelines.Load(table(columns), pipelines.Options{}); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", columns, err)
		}
	}
}

func TestAChoiceIsCompiledAndItsMistakesAreNamed(t *testing.T) {
	with := func(blocks string) string {
		return folder(t, "main.hcl", strings.Replace(reported, `table "all" {}`, blocks, 1))
	}
	report := load(t, with(`choice "best" {
    minimize = "latency_p99_ms"
    where    = cell.requests_per_s_per_gpu.median >= 10 * sweep.users
    per      = "path"
  }
  text "won" { body = "${choice("best")} ${figure("requests_per_s", "best")}" }
  text "clean" {
    headline = true
    cells    = { users = 1 }
    where    = cell.error_rate.max == 0
    body     = "None failed."
  }
  table "sorted" {
    sort  = "users"
    where = cell.error_rate.max == 0
  }`), pipelines.Options{}).Reports[0]
	choice := report.Choices[0]
	equal(t, "choice", []any{choice.Metric, choice.Minimize, choice.Per, choice.Measures, choice.Where.Source}, []any{
		"latency_p99_ms", true, []string{"path"}, []string{"closed"},
		"cell.requests_per_s_per_gpu.median >= 10 * sweep.users",
	})
	equal(t, "quotes", report.Texts[1].Quotes,
		[]plan.Quote{{Kind: "choice", Choice: "best"}, {Kind: "figure", Metric: "requests_per_s", Choice: "best"}})
	clean := report.Texts[2]
	equal(t, "condition", []any{clean.Where.Source, clean.Measures, clean.Cells},
		[]any{"cell.error_rate.max == 0", []string{"closed"}, plan.Selector{"users": 1.0}})
	equal(t, "table", []string{report.Tables[0].Sort, report.Tables[0].Where.Source},
		[]string{"users", "cell.error_rate.max == 0"})

	const sound = "choice \"c\" {\nmaximize = \"requests_per_s\"\n"
	for blocks, want := range map[string]string{
		`choice "c" {}`: "needs maximize or minimize",
		`choice "c" { maximize = "request_per_s" }`:            `Did you mean "requests_per_s"`,
		sound + "minimize = \"latency_p99_ms\"\n}":             "cannot go with maximize",
		sound + "per = \"user\"\n}":                            `no key "user"`,
		sound + "where = cell.slo_share.median > 0.99\n}":      "slo_share",
		sound + "where = trial.error_rate == 0\n}":             "trial",
		sound + "where = cell.error_rate.max\n}":               "Not a condition",
		sound + "}\n" + `text "t" { body = choice("other") }`:  `no choice "other"`,
		"text \"t\" {\nbody = \"x\"\ncells = { users = 1 }\n}": "has no where",
		`table "t" { sort = "speed" }`:                         `"speed"`,
	} {
		if _, err := pipelines.Load(with(blocks), pipelines.Options{}); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", blocks, err)
		}
	}
}
