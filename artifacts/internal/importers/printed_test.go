package importers

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func checkSpelling(t *testing.T, r *Result, wantFigures, wantSetup string) {
	t.Helper()
	figures, setup := spell(r)
	if diff := cmp.Diff(sortedWords(wantFigures), figures) + cmp.Diff(sortedWords(wantSetup), setup); diff != "" {
		t.Errorf("%s at line %d:\n%s", r.Tool, r.Line, diff)
	}
}

var summaries = []struct{ file, figures, setup string }{
	{"vllm.txt", `requests_ok=96 requests_failed=4 error_rate=0.04 window_s=25 input_tokens_total=12288
		output_tokens_total=6144 vllm_requests_per_s=3.84 vllm_output_tokens_per_s=245.76 vllm_ttft_mean_ms=55.5
		vllm_ttft_p50_ms=50.25 vllm_ttft_p99_ms=120 vllm_tpot_p50_ms=23.5 vllm_itl_p50_ms=22 vllm_e2e_p50_ms=1540`,
		"tool=vllm load=open rate=4 clients=16 requests=100"},
	{"vllm_2024.txt", `requests_ok=50 window_s=10 input_tokens_total=5210 output_tokens_total=4130
		vllm_requests_per_s=5 vllm_output_tokens_per_s=413 vllm_ttft_p50_ms=900.1 vllm_tpot_p99_ms=40`,
		"tool=vllm load=batch"},
	{"sglang.txt", `requests_ok=50 window_s=8 input_tokens_total=6400 output_tokens_total=3200 sglang_itl_max_ms=90
		sglang_requests_per_s=6.25 sglang_output_tokens_per_s=400 sglang_e2e_p50_ms=1200 sglang_itl_p50_ms=17`,
		"tool=sglang load=closed clients=8 client_backend=vllm"},
	{"aiperf.txt", `requests_ok=200 aiperf_ttft_mean_ms=20.5 aiperf_ttft_p99_ms=1060 aiperf_ttft_p50_ms=18
		aiperf_e2e_mean_ms=500 aiperf_e2e_p50_ms=480 aiperf_output_tokens_per_s=1280 aiperf_requests_per_s=20`,
		"tool=aiperf"},
	{"guidellm.txt", `requests_ok=60 requests_failed=0 error_rate=0 window_s=30 guidellm_e2e_mean_ms=1200
		guidellm_e2e_p95_ms=1500 guidellm_ttft_p50_ms=40 guidellm_requests_per_s=2 guidellm_output_tokens_per_s=128`,
		"tool=guidellm load=open strategy=constant benchmark=1"},
	{"guidellm_2025.txt", `requests_ok=60 requests_failed=0 error_rate=0 window_s=30 guidellm_e2e_mean_ms=1210
		guidellm_e2e_p99_ms=1500 guidellm_requests_per_s=1.98 guidellm_output_tokens_per_s=126.7`,
		"tool=guidellm load=open strategy=constant rate=2"},
}

func TestAPrintedSummaryGivesItsToolsFigures(t *testing.T) {
	for _, c := range summaries {
		text := fixture(t, "printed/"+c.file)
		for _, saved := range []string{
			text, "$ bench\n[1/2] {\"a\": 1}\n```\n" + text + "```\n", strings.ReplaceAll(text, "\n", " \r\n\r\n"),
		} {
			checkSpelling(t, read(t, saved)[0], c.figures, c.setup+" timed_at=client")
		}
	}
	if got := figure(read(t, fixture(t, "printed/sglang.txt"))[0], "sglang_output_tokens_per_s"); got.Caveat == "" {
		t.Error("a count of tokens that SGLang's own contradicts has no caveat")
	}
	if _, cells := Arrange(read(t, fixture(t, "printed/guidellm.txt"))); len(cells) != 2 {
		t.Errorf("a sweep of two rates gives %d cells", len(cells))
	}
}

func TestASummaryCutShortGivesNoWrongFigure(t *testing.T) {
	for _, c := range summaries {
		text := fixture(t, "printed/"+c.file)
		whole := read(t, text)
		for length := range len(text) {
			results, _ := Read([]byte(text[:length]), Options{})
			for i, r := range results {
				for _, f := range r.Figures {
					if f.Missing == "" && f.Value != figure(whole[i], f.Metric).Value {
						t.Fatalf("%s cut at %d gives %+v", c.file, length, f)
					}
				}
			}
		}
	}
}

func TestALogWithJSONAndASummaryIsOneResult(t *testing.T) {
	results := read(t, fixture(t, "printed/vllm.txt")+fixture(t, "vllm.json"))
	if len(results) != 1 || results[0].Setup["model"] != "acme/tiny" {
		t.Errorf("%+v", stored(results))
	}
}

func TestATableIsReadByItsOwnHeadings(t *testing.T) {
	const figures = "ttft_p50_ms=31.5 latency_p99_ms=1200 output_tokens_per_s=1400.5"
	for _, text := range []string{
		"Engine,ISL,Run,Median TTFT (ms),P99 E2E Latency (s),Output tok/s\nMy Engine,512.0,1,3.15e1,1.2,\"1,400.5\"\n",
		"Tuesday;;\n\nEngine;ISL;Median TTFT (ms);P99 E2E Latency (s);Output tok/s;\n" +
			"My Engine;512;31,5;1,2;1400,5;\n;;;;;\n",
		"# Results\n\n| Engine | ISL | Median TTFT | p99 latency | Output tok/s |\n|-|-|-|-|-|\n" +
			"| My Engine | 512 | **31.5 ms** | 1.2 s | 1,400.5 |\n| Total | | 1 ms | 2 ms | 3 |\n",
		"| Metric | My Engine | Other | Gain |\n|-|-|-|-|\n| ISL | 512 | 512 | |\n" +
			"| Median TTFT (ms) | 31.5 | - | 2x |\n" +
			"| P99 latency (s) | 1.2 | - | |\n| Output tok/s | 1400.5 | n/a | |\n",
	} {
		results := read(t, text)
		if len(results) != 1 || results[0].Target != "My-Engine" {
			t.Fatalf("%q gives %+v", text, stored(results))
		}
		checkSpelling(t, results[0], figures, "tool=table input_tokens=512")
	}
	const gaps = "Concurrency,Median TPOT (ms),Median ITL (ms)\n8,10,90\n"
	if r := read(t, gaps)[0]; !slices.ContainsFunc(r.Notes, func(n string) bool { return strings.Contains(n, "ITL") }) {
		t.Errorf("the ITL is dropped in silence: %q", r.Notes)
	}
	results, err := Read([]byte(gaps), Options{Tool: VLLM})
	if err != nil {
		t.Fatal(err)
	}
	checkSpelling(t, results[0], "vllm_tpot_p50_ms=10 vllm_itl_p50_ms=90", "tool=vllm clients=8")
	for text, want := range map[string]string{
		"Engine,Median TTFT\na,31\n": "no unit", "Engine;Median TTFT (ms)\na;1,400\n": "thousands or decimals",
		"Engine;Median TTFT (ms)\na;1.400,5\nb;3\n": "no plain number",
		"Engine,Median TTFT (ms)\na,1,400\n":        "has 3 cells",
	} {
		if _, err := Read([]byte(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}
