package reports_test

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/artifacts"
	"assay/reports"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		check(t, os.WriteFile(path, []byte(got), 0o666))
	}
	want, err := os.ReadFile(path)
	check(t, err)
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s differs; if that is meant, run go test ./reports -update\n%s", path, diff)
	}
}

var picture = regexp.MustCompile(`(?s)<svg.*?</svg>|<style>.*?</style>`)

// wellMade checks what must hold of every run's report, and gives its files.
func wellMade(t *testing.T, run *artifacts.Run) map[string]string {
	t.Helper()
	files := render(t, run)
	if !maps.Equal(files, render(t, run)) {
		t.Error("a second rendering differs")
	}
	for name, content := range textual(files) {
		lacks(t, content, regexp.QuoteMeta(filepath.Dir(run.Dir)),
			`NaN|\bInf\b|<nil>|%!|<script|<img|<link|@import|url\(`)
		for _, link := range regexp.MustCompile(`(?:href="|[^\\]\]\()([^")]*)`).FindAllStringSubmatch(content, -1) {
			file, id, _ := strings.Cut(link[1], "#")
			if file == "" {
				file = name
			}
			if !strings.HasPrefix(file, "https://") &&
				(files[file] == "" || id != "" && strings.Count(files[file], `id="`+id+`"`) != 1) {
				t.Errorf("%s links to %s, which is not there", name, link[1])
			}
		}
	}
	return files
}

// textual leaves out the files that are not text.
func textual(files map[string]string) map[string]string {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(name, _ string) bool { return filepath.Ext(name) == ".png" })
	return files
}

// slow leaves a test of many rows out of a short run. Rendering starts no goroutine, so it holds no race.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow")
	}
}

func TestDefaultPageOfACPURun(t *testing.T) {
	slow(t)
	run := healthyCPU().run(t)
	files := wellMade(t, run)
	golden(t, "cpu.md", files["report.md"])
	golden(t, "cpu.html", picture.ReplaceAllString(files["index.html"], ""))
	golden(t, "cpu.txt", show(t, run))

	for name, content := range textual(files) {
		matches(t, content, `cpu back end \(no GPU\)`)
		if name != "index.html" {
			lacks(t, content, "SM clock", "cuda")
		}
	}
	results := tablesOf(t, files["index.html"])[0]
	matches(t, results.at(t, "light", "Back end"), "^cpu$")
	matches(t, results.at(t, "endpoint", "Throughput"), `\(req/s\) 95% CI · spread`)
	matches(t, results.at(t, "heavy", "Latency p99"), `^\d+\.\d\{.*too few for a p99\.\} [\d.]+–[\d.]+ · [\d.]+%$`)
	lacks(t, results.at(t, "light", "Latency p99"), "too few")
}

func TestPageOfAHotGPU(t *testing.T) {
	slow(t)
	run := hotGPU().run(t)
	files := wellMade(t, run)
	golden(t, "gpu.md", files["report.md"])
	golden(t, "gpu.txt", show(t, run))
	want := strings.Fields(
		"frontier.html frontier.md frontier.png frontier.svg index.html latency.png latency.svg " +
			"over-time-cell-0.svg over-time-cell-1.svg over-time-cell-2.svg over-time-cell-3.svg " +
			"over-time-cell-4.svg over-time-cell-5.svg over-time.html over-time.md report.md " +
			"scaling.png scaling.svg telemetry.png telemetry.svg trials.html trials.md")
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, want) {
		t.Errorf("the folder holds %v", got)
	}
	tables := tablesOf(t, files["index.html"])
	results, ratios, setAside := tables[0], tables[1], tables[4]

	t.Run("the card's state is in every row", func(t *testing.T) {
		for _, b := range []table{results, ratios, tables[5]} {
			matches(t, b.at(t, "true 16", "SM clock"), "^900$")
			matches(t, b.at(t, "true 16", "Top temp."), "^87")
			matches(t, b.at(t, "true 16", "Thermal share"), "^100") // of one trial in six, which a median would hide
		}
	})
	t.Run("the whole window is beside the trimmed one", func(t *testing.T) {
		matches(t, strings.Join(results[0], "|"), `GPU power, trimmed \(W\)[^|]*\|GPU power, whole window \(W\)`)
	})
	t.Run("ratios", func(t *testing.T) {
		matches(t, ratios.at(t, "true 1 ", "Throughput"), `^1\.4\d× 1\.\d+–1\.\d+ · better$`)
		matches(t, ratios.at(t, "true 1 ", "Latency p50"), `^0\.\d+× .* better$`)
		matches(t, ratios.at(t, "true 4", "Throughput"), `SM clocks that differ`)
		matches(t, ratios.at(t, "true 4", "SM clock"), `^840 vs 900$`)
		matches(t, ratios.at(t, "true 16", "Throughput"), `^no difference found`, `Gate “faster” warned`,
			`had not cooled`)
		lacks(t, ratios.at(t, "true 16", "Latency p50"), "faster", "better", "worse")
	})
	t.Run("every attempt set aside is listed", func(t *testing.T) {
		if len(setAside) != 1+4 {
			t.Fatalf("got %q", setAside)
		}
		matches(t, setAside.at(t, "8 ", "SM clock"), "^360$")
		matches(t, setAside.at(t, "8 ", "Throughput"), `^1\d\d$`)
		matches(t, setAside.at(t, "8 ", "Reason"), `gate clock .*360`)
	})
	t.Run("pictures", func(t *testing.T) {
		matches(t, files["scaling.svg"], "users, log scale", "cuda back end on Invented GPU L4, SM clock 840–900 MHz",
			"graphs=true")
		matches(t, files["telemetry.svg"], "SM clock", "temperature", "power", "load generator", "attempt set aside",
			"thermal slowdown", ">8<")
		matches(t, files["index.html"], `stroke:var\(--blue\)`)
		lacks(t, files["scaling.svg"], `var\(`)
	})
}

func TestPageOfASickRun(t *testing.T) {
	slow(t)
	run := sick().run(t)
	files := wellMade(t, run)
	golden(t, "sick.md", files["report.md"])
	tables := tablesOf(t, files["index.html"])
	results, ratios, causes := tables[0], tables[1], tables[2]
	matches(t, files["report.md"], `\*\*Incomplete\.\*\*`, "Gate `errors` failed for 3 of 6 cells",
		"Gate `power` had no data")

	t.Run("a server that refuses work does not look faster", func(t *testing.T) {
		matches(t, results.at(t, "refusing", "Failed"), `^50(\.0)?% [\d,]+ of [\d,]+$`)
		matches(t, results.at(t, "good", "Failed"), `^0%$`)
		matches(t, ratios.at(t, "refusing", "Failed"), `^50(\.0)?% vs 0%$`)
		matches(t, ratios.at(t, "refusing", "Latency p50"), `^0\.\d+×\{`)
		lacks(t, ratios.at(t, "refusing", "Latency p50"), "better")
		matches(t, causes.at(t, "refusing", "By cause"), "× status 503")
		matches(t, files["bars.svg"], `, 50(\.0)?% failed<`)
	})
	t.Run("time-outs give a lower bound", func(t *testing.T) {
		matches(t, results.at(t, "stalling", "Latency p99"), `^at least 200\{`)
		matches(t, files["lines.svg"], "at least this")
	})
	t.Run("cells without evidence appear and are not ranked", func(t *testing.T) {
		matches(t, results.at(t, "dead", "Latency p50"), `^—\{No value: no request succeeded\.\}$`)
		matches(t, results.at(t, "dead", "Failed"), "^100% all failed$")
		matches(t, results.at(t, "once", "Throughput"), `^\d+ n = 1$`)
		matches(t, results.at(t, "skipped", "n"), "^0 not measured$")
		for _, row := range []string{"dead", "once", "skipped"} {
			matches(t, ratios.at(t, row, "Throughput"), `^—\{Not compared: .+\}$`)
		}
		matches(t, files["bars.svg"], ">all failed<", ">not measured<", `\(n = 1\)<`)
		matches(t, files["report.md"], `Not drawn: case=dead \(all failed\); case=skipped \(not measured\)`)
	})
	t.Run("three trials give a range", func(t *testing.T) {
		lacks(t, results.at(t, "case", "Throughput"), "CI")
		matches(t, results.at(t, "case", "Throughput"), "range")
	})
	t.Run("JSON", func(t *testing.T) {
		data := showJSON(t, run)
		matches(t, data, `^\{"status":"incomplete"`, `"at_least":\{"latency_max_ms":200,`,
			`"verdict":"no_data","fails":true`, `"failures":\{"status 503":`,
			`"latency_p50_ms":\{"median":null,"low":null,"high":null,"interval":"range","n":0,[^}]*"missing":"no `+
				`request succeeded","caveats":\[\],`,
			`"params":\{"case":"once"\},"baseline":0,"metric":"requests_per_s","value":null`)
	})
}

// showJSON gives compact JSON, in which no list or object is null.
func showJSON(t *testing.T, run *artifacts.Run) string {
	t.Helper()
	var out strings.Builder
	check(t, reports.ShowJSON(&out, run))
	compact, err := json.Marshal(json.RawMessage(out.String()))
	check(t, err)
	lacks(t, string(compact),
		`"(problems|attempts|cells|ratios|gates|params|reasons|notes|metrics|failures|caveats)":null`)
	return string(compact)
}
