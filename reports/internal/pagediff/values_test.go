package pagediff

import (
	"fmt"
	"strings"
	"testing"
)

const today = `# Sizing

Throughput is [**120 tok/s**](trials.md#cell-0)<sup>[1]</sup>, 20% higher than before.

> **Passed.** 12 valid trials in 2 cells. Every gate passed. Audit: 2 warnings.

## Results

| Target | TTFT (ms) | TPOT (ms)<sup>[2]</sup> | Outcome |
| :-- | --: | --: | :-- |
| alpha | 41.5<sup>[1]</sup> | 9.25 | passed in 1 cell |
| beta | 77.0 | at least 12.5 | failed in 1 cell |

- \[1\] Fewer than 6 requests.

## Audit

26 rules were checked.

## Methodology

- **Load:** Closed loop with 8 clients.
`

func differencesAfter(edits ...string) string {
	stored := strings.NewReplacer(edits...).Replace(today)
	if stored == today {
		panic(fmt.Sprint(edits, " change nothing"))
	}
	return fmt.Sprint(CompareValues("report.md", stored, today, map[string]bool{"alpha": true, "beta": true}))
}

func TestAnotherReleasesWordsAreNoDifference(t *testing.T) {
	for _, edits := range [][]string{
		{"## Results", "## Figures", "TTFT (ms)", "First token (ms)", "Throughput is", "It made"},
		{"<sup>[1]</sup>", "<sup>[3,4]</sup>", `\[1\] Fewer than 6 requests`, `\[3\] Under 6 of them`},
		{"Audit: 2 warnings", "Audit: 1 note", "26 rules", "25 rules"},
		{"passed in 1 cell", "Passed for 1 cell", "Closed loop with", "A closed loop of"},
		{" TPOT (ms)<sup>[2]</sup> |", "", " 9.25 |", "", " at least 12.5 |", ""},
		{"\n", "\r\n"},
	} {
		if got := differencesAfter(edits...); got != "[]" {
			t.Errorf("%q: %s", edits, got)
		}
	}
}

func TestAnotherValueOrDecisionIsFoundWhateverTheWords(t *testing.T) {
	for want, edits := range map[string][]string{
		`row 1 (alpha), column "TTFT (ms)" it shows "14.5"`: {"41.5", "14.5"},
		`it shows "14.5"`:              {"41.5", "14.5", "TTFT (ms)", "First token (ms)", "## Results", "## Figures"},
		`it shows "12.5"`:              {"at least 12.5", "12.5"},
		`it shows "passed in 1 cell"`:  {"failed in", "passed in"},
		`it shows "beta"`:              {"alpha", "beta", "beta", "alpha"},
		`it shows "ours"`:              {"alpha", "ours"},
		`table 1 (Results)`:            {"TTFT (ms)", "TPOT (ms)", "TPOT (ms)", "TTFT (ms)"},
		`not those of any table`:       {"| beta ", "beta "},
		`it says "Throughput is 210`:   {"120 tok/s", "210 tok/s"},
		`it shows "TTFT (µs)"`:         {"TTFT (ms)", "TTFT (µs)"},
		`120 req/s`:                    {"120 tok/s", "120 req/s"},
		`it shows "9.25 · better"`:     {"9.25", "9.25 · better"},
		`the run gives no 9,000`:       {"## Results\n", "## Results\n\nIt scales to 9,000 users.\n"},
		`20% lower than before`:        {"higher", "lower"},
		`Failed. 12 valid trials`:      {"**Passed.", "**Failed."},
		`or the verdict it says ""`:    {"> **Passed.**", "> **Fine.**"},
		`Closed loop with 64 clients.`: {"8 clients", "64 clients"},
	} {
		if got := differencesAfter(edits...); !strings.Contains(got, want) {
			t.Errorf("%q: %q is not in %s", edits, want, got)
		}
	}
}

func TestAPlotWithTheSameWordsHasTheSamePoints(t *testing.T) {
	const plot = `<svg><path d="M10,20"/><text x="5">Users 8</text></svg>`
	for stored, differs := range map[string]bool{
		strings.Replace(plot, "M10,20", "M10,10", 1):             true,
		strings.Replace(plot, "Users 8", "Users 9", 1):           true,
		strings.Replace(plot, `"5">Users`, `"3">Concurrency`, 1): false,
	} {
		if got := CompareValues("plot.svg", stored, plot, nil); (got != nil) != differs {
			t.Errorf("%s: %v", stored, got)
		}
	}
}
