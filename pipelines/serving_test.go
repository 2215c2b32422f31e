package pipelines_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/pipelines"
)

const serving = "testdata/valid/serving"

// measuring loads the smallest pipeline with other blocks in its measure, beside some files.
func measuring(t *testing.T, blocks string, files ...string) string {
	t.Helper()
	return folder(t,
		append(files, "main.hcl", "provision \"persistent\" \"engine\" {}\nmeasure \"only\" {\n"+blocks+"\n}\n")...)
}

const oneRequest = "load \"closed\" {\nclients = 1\nrequests = 1\n}\n"

func TestAnOpenAIRequestGetsEveryDefault(t *testing.T) {
	p := load(t, measuring(t, oneRequest+`request "openai" {}`), pipelines.Options{})
	length := plan.Length{Min: 128, Max: 128}
	equal(t, "request", p.Cells[0].Request, plan.Request{
		Kind: "openai", HTTPCall: plan.HTTPCall{Method: "POST", Path: plan.NewText("/v1/chat/completions")},
		Timeout: seconds(600),
		OpenAI:  &plan.OpenAI{API: "chat", InputTokens: length, OutputTokens: length, IgnoreEOS: true},
	})
}

func TestLengthsComeFromTheSettingsOrFromTheRows(t *testing.T) {
	p := load(t, serving, pipelines.Options{})
	equal(t, "synthetic", p.Cells[0].Request.OpenAI, &plan.OpenAI{
		API: "chat", InputTokens: plan.Length{Min: 60, Max: 140, Mean: 100, StdDev: 10}, SharedPrefixTokens: 32,
		OutputTokens: plan.Length{Min: 8, Max: 16}, IgnoreEOS: true,
		ExtraBody: plan.NewText(`{"temperature":null,"top_k":1}`),
	})
	oracle := p.CellsOf("oracle")[0].Request
	equal(t, "oracle", []any{oracle.Path, oracle.Dataset, oracle.OpenAI},
		[]any{plan.NewText("/v1/completions"), "questions.csv", &plan.OpenAI{
			API: "completions", Prompt: plan.NewText("Q: ${row.question}"),
		}})
	equal(t, "trace", p.CellsOf("replay")[0].Request.OpenAI, &plan.OpenAI{API: "chat", IgnoreEOS: true})
}

func TestEachKindOfLoadHasItsOwnGates(t *testing.T) {
	p := load(t, serving, pipelines.Options{})
	assertSound(t, p)
	equal(t, "loads", each(p.Cells[1:], func(c plan.Cell) plan.Load { return c.Load }), []plan.Load{
		{Kind: "batch", Clients: 8, Requests: 24},
		{Kind: "cold_start", Requests: 1},
		{Kind: "trace", File: "trace.csv", Speed: 1, MaxInFlight: 1000},
		{Kind: "search", Duration: seconds(2), Arrivals: "constant", MaxInFlight: 1000, Search: &plan.Search{
			Over: "rate", Min: 1, Max: 100, Precision: 0.05,
			Condition: plan.Expr{Source: "trial.slack > 0", Where: "main.hcl:54"},
		}},
		{Kind: "external", Clients: 300},
	})
	equal(t, "gates", gateSummaries(p), []string{
		"errors trial [0 1 2 3 4] fail/fail 0", "client trial [0 1] warn/warn 0", "lengths trial [0 1 3] warn/warn 0",
		"truncation trial [0 1 2 3] fail/warn 0", "cache trial [0 1 3] fail/warn 0",
		"quiet cell [0 1 2 3 4 5] warn/warn 0",
		"client trial [3 4] warn/warn 0", "search trial [4] fail/fail 0", "errors trial [5] fail/warn 0",
	})
}

func TestASearchMayNameItsRangeEitherWay(t *testing.T) {
	for _, written := range []string{"clients = [2, 64]", "over = \"clients\"\nmin = 2\nmax = 64"} {
		p := load(t, measuring(t, "load \"search\" {\nrequests = 9\ncondition = trial.error_rate == 0\n"+written+
			"\n}\nrequest \"http\" {}"), pipelines.Options{})
		equal(t, "heaviest", []any{p.Cells[0].Load.Search.Min, p.Cells[0].Load.Heaviest()}, []any{
			2.0, plan.Load{Kind: "closed", Clients: 64, Requests: 9},
		})
		equal(t, "gate", p.Gates[2].Condition.Source, "trial.search_clients > 0")
	}
}

func TestAMeasuresProtocolReachesItsCells(t *testing.T) {
	p := load(t, serving, pipelines.Options{})
	equal(t, "measures", each(p.Measures[:2], func(m plan.Measure) []any {
		return []any{m.Match, m.Inputs, m.Restart}
	}), [][]any{
		{&plan.Match{Cell: plan.Selector{"clients": 1.0}}, "same", "change"},
		{&plan.Match{Expected: true}, "fresh", "trial"},
	})
	cell := p.Cells[0]
	equal(t, "cell", []any{cell.SLO.Source, cell.PricePerHour, p.Target(&cell).Ready.Completion, cell.Scrapes}, []any{
		"request.ttft_ms < 200", 0.5, true,
		[]plan.Scrape{{
			Kind: "prometheus", Name: "own", From: "server", Path: "/metrics", Interval: seconds(1), Settle: seconds(1),
		}},
	})
}

func TestAMeasureThatAnotherIsComparedWithKeepsItsReplies(t *testing.T) {
	dir := folder(t, "main.hcl",
		smallest+"measure \"again\" {\nmatch = { measure = measure.only }\n"+oneRequest+"request \"http\" {}\n}\n")
	first := load(t, dir, pipelines.Options{}).Measures[0]
	equal(t, "the first", []any{first.Match, first.Inputs}, []any{&plan.Match{}, "same"})
	refusal(t, dir, pipelines.Options{Only: []string{"again"}}, `compared with those of "only"`)
}

func TestAColumnIsEncodedForWhereItStands(t *testing.T) {
	equal(t, "call", load(t, serving, pipelines.Options{}).CellsOf("capacity")[0].Request.HTTPCall, plan.HTTPCall{
		Method: "POST", Path: plan.NewText("/a%20b/${row.id}?q=is+${row.url.Question}"),
		Body: plan.NewText(`{"text":"${row.json.question}"}`),
		Headers: map[string]plan.Text{
			"Content-Type": plan.NewText("application/json"), "Row": plan.NewText(`["${row.json.id}"]`),
		},
	})
}

func TestAToolIsToldFromItsCommandOnlyWhereThatIsPlain(t *testing.T) {
	for command, want := range map[string]string{
		`"/usr/bin/wrk", "-c4"`: "wrk", `"wrk", "-R100"`: "wrk2", `"python3", "-m", "sglang.bench_serving"`: "sglang",
		`"sh", "wrk"`: "",
	} {
		cell := load(t, measuring(t, `request "command" { command = [`+command+`] }`), pipelines.Options{}).Cells[0]
		equal(t, command, []any{cell.Request.Tool, cell.Load, cell.Request.Timeout},
			[]any{want, plan.Load{Kind: "external"}, seconds(3600)})
	}
}

func TestARunCarriesItsSmallFilesAndItsServersScript(t *testing.T) {
	equal(t, "files", each(load(t, serving, pipelines.Options{}).Files, func(f plan.File) string {
		return fmt.Sprint(f.Path, " ", f.Executable, " ", string(f.Content) == read(filepath.Join(serving, f.Path)))
	}), []string{"main.hcl false true", "questions.csv false true", "serve.sh true true", "trace.csv false true"})
}

func TestALargeDataSetIsHashedAndMayHaveMoved(t *testing.T) {
	rows := "prompt\n" + strings.Repeat(strings.Repeat("word ", 200)+"\n", 9000)
	dir := measuring(t, oneRequest+`request "openai" { dataset = "./big.csv" }`, "big.csv", rows)
	before := load(t, dir, pipelines.Options{})
	equal(t, "file", before.Files[1], plan.File{
		Path: "big.csv", Role: "input", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(rows))), Bytes: int64(len(rows)),
	})

	elsewhere := filepath.Join(t.TempDir(), "moved.csv")
	if err := os.Rename(filepath.Join(dir, "big.csv"), elsewhere); err != nil {
		t.Fatal(err)
	}
	refusal(t, dir, pipelines.Options{}, "no such file")
	after := load(t, dir, pipelines.Options{Moved: map[string]string{"big.csv": elsewhere}})
	equal(t, "moved", []any{digest(t, after), after.Locate(after.Cells[0].Request.Dataset)},
		[]any{digest(t, before), elsewhere})
}

func TestAPublishedTableHasKeysMethodFiguresAndClaims(t *testing.T) {
	p := load(t, serving, pipelines.Options{})
	table := p.Published[0]
	equal(t, "keys", table.Keys, []string{"target", "clients", "device"})
	equal(t, "metrics", table.Metrics, []plan.Column{
		{Name: "ttft_p50_ms", Unit: "ms", Better: "lower"}, {Name: "tokens_per_joule", Unit: "tok/J", Better: "higher"},
	})
	equal(t, "row", table.Rows[0], plan.PublishedRow{
		Keys: plan.Selector{"target": "server", "clients": 8.0, "device": "L4"},
		Method: plan.Method{
			"load": "closed", "n": 1.0, "duration": "1m0s", "clients": 8.0, "device": "L4", "precision": "f16",
		},
		Figures: map[string]plan.Printed{
			"ttft_p50_ms":      {Text: "111.8", Value: 111.8, Low: 111.75, High: 111.85},
			"tokens_per_joule": {Text: "~5", Value: 5, Low: 4.5, High: 5.5},
		},
	})
	equal(t, "figures", each(table.Rows, func(r plan.PublishedRow) int { return len(r.Figures) }), []int{2, 1, 1})
	equal(t, "claim", []any{table.Claims[0].OfRow, table.Claims[0].OverRow, table.Claims[0].Ratio.Value},
		[]any{1, 0, 20.3})
	equal(t, "waivers", each(p.Waivers, func(w plan.Waiver) []string {
		return w.Subjects
	}), [][]string{{"published.theirs"}, {"measure.tool"}})
	equal(t, "tolerance", p.AbsoluteTolerance, map[string]float64{"error_rate": 0.01})

	var stored plan.Published
	encoded, _ := json.Marshal(table)
	if err := json.Unmarshal(encoded, &stored); err != nil {
		t.Fatal(err)
	}
	equal(t, "as a lock gives it back", stored, table)
	equal(t, "without its measure", len(load(t, serving, pipelines.Options{Only: []string{"tool"}}).Published), 0)
}

func tableFrom(t *testing.T, csv string) string {
	t.Helper()
	return folder(t, "main.hcl", "published \"t\" {\nsource = \"s\"\nfile = \"t.csv\"\n}\n", "t.csv", csv)
}

func TestATableAloneLoadsTheSameHoweverItsFileWasSaved(t *testing.T) {
	for _, csv := range []string{
		"batch,rate,requests_per_s\n1,0.5,\"1,032.0\"\n16,,6.340\n",
		"\ufeffbatch;rate;requests_per_s\r\n1;0,5;1.032,0\r\n\r\n16;;6,340\r\n",
		"batch\tRATE\tRequests per s\n1\t0.5\t1,032.0\n16\t\t6.340\n",
	} {
		p := load(t, tableFrom(t, csv), pipelines.Options{})
		equal(t, "cells and files", []int{len(p.Cells), len(p.Files)}, []int{0, 2})
		equal(t, csv, p.Published[0].Rows, []plan.PublishedRow{
			{
				Keys: plan.Selector{"batch": 1.0}, Method: plan.Method{"rate": 0.5}, Figures: map[string]plan.Printed{
					"requests_per_s": {Text: "1,032.0", Value: 1032, Low: 1031.95, High: 1032.05},
				},
			},
			{
				Keys: plan.Selector{"batch": 16.0}, Method: plan.Method{}, Figures: map[string]plan.Printed{
					"requests_per_s": {Text: "6.340", Value: 6.34, Low: 6.3395, High: 6.3405},
				},
			},
		})
	}
	refusal(t, tableFrom(t, "batch;requests_per_s\n1;1,032\n"), pipelines.Options{},
		"could be decimal or part thousands")
	refusal(t, tableFrom(t, "batch,requests_per_s\n1,5\n2,fast\n"), pipelines.Options{}, "In line 3 of t.csv")
}

func TestAVersionIsNoEvidenceOfADecimalMark(t *testing.T) {
	refusal(t, tableFrom(t, "Version;requests_per_s\n2.5;1,032\n"), pipelines.Options{},
		"could be decimal or part thousands")
	row := load(t, tableFrom(t, "target;version;requests_per_s\n1.100;0.27;6,34\n"),
		pipelines.Options{}).Published[0].Rows[0]
	equal(t, "row", []any{row.Keys["target"], row.Method["version"], row.Figures["requests_per_s"].Value},
		[]any{"1.100", "0.27", 6.34})
}

func TestATablesColumnsDependOnWhatIsMeasured(t *testing.T) {
	dir := measuring(t, "load \"cold_start\" {}\nrequest \"openai\" {}", "report.hcl",
		"report \"r\" {\ntable \"t\" {}\n}")
	if got := load(t, dir, pipelines.Options{}).Reports[0].Tables[0].Metrics; got[0] != "cold_start_ms" ||
		!slices.Contains(got, "ttft_p50_ms") {
		t.Errorf("the columns are %v", got)
	}
}
