package scrape

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/record"
)

const exposition = `# HELP vllm:success_total Count of requests.
# TYPE vllm:success_total counter
vllm:success_total{reason="stop",engine="0"} 3.0
# TYPE vllm:success_total counter
vllm:success_total{engine="0", reason="a \"b\", c"} 1e+03 1700000000000

# TYPE ttft histogram
ttft_bucket{le="+Inf"} 7
ttft_sum 0.25
idle{quantile="0.5"} NaN`

func TestPrometheusSeries(t *testing.T) {
	want := []record.Counter{
		{Series: `idle{quantile="0.5"}`, Missing: "the server gave NaN"},
		{Series: `ttft_bucket{le="+Inf"}`, Value: 7},
		{Series: "ttft_sum", Value: 0.25},
		{Series: `vllm:success_total{engine="0",reason="a \"b\", c"}`, Value: 1000},
		{Series: `vllm:success_total{engine="0",reason="stop"}`, Value: 3},
	}
	for _, document := range []string{exposition, "\uFEFF" + strings.ReplaceAll(exposition+"\n# EOF\n", "\n", "\r\n")} {
		got, err := parsePrometheus([]byte(document))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	for document, want := range map[string]string{
		"# nothing\n": "no series", "# a page\n<html>": "line 2 of", `{"a": 1}`: "line 1 of",
	} {
		if _, err := parsePrometheus([]byte(document)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", document, err)
		}
	}
}

func FuzzScrapesGiveFiniteNamedNumbers(f *testing.F) {
	f.Add([]byte(exposition))
	f.Add([]byte(`{"a": [1, null, "2"]}`))
	f.Fuzz(func(t *testing.T, document []byte) {
		for _, parse := range parsers {
			rows, _ := parse(document)
			for _, row := range rows {
				if row.Series == "" || math.IsNaN(row.Value) || math.IsInf(row.Value, 0) {
					t.Errorf("%+v", row)
				}
			}
		}
	})
}
