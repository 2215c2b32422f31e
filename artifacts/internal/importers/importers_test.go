package importers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func fixtures(t testing.TB) (names []string) {
	entries, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names
}

// edited is a fixture with each old text replaced by the new one after it.
func edited(t *testing.T, name string, pairs ...string) string {
	t.Helper()
	text := fixture(t, name)
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("%s has no %q", name, pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

type failer interface {
	Helper()
	Fatal(...any)
}

func read(t failer, text string) []*Result {
	t.Helper()
	results, err := Read([]byte(text), Options{})
	if err != nil {
		t.Fatal(err)
	}
	return results
}

func figure(r *Result, name string) record.Reported {
	if i := slices.IndexFunc(r.Figures, func(f record.Reported) bool { return f.Metric == name }); i >= 0 {
		return r.Figures[i]
	}
	return record.Reported{Missing: "absent"}
}

// spell gives the figures that have a value, and the setup, each as sorted NAME=VALUE words.
func spell(r *Result) (figures, setup []string) {
	for _, f := range r.Figures {
		if f.Missing == "" {
			figures = append(figures, fmt.Sprintf("%s=%.6g", f.Metric, f.Value))
		}
	}
	for key, value := range r.Setup {
		setup = append(setup, key+"="+strings.ReplaceAll(plan.FormatValue(value), " ", "~"))
	}
	slices.Sort(figures)
	slices.Sort(setup)
	return figures, setup
}

func sortedWords(text string) []string { return slices.Sorted(slices.Values(strings.Fields(text))) }

func TestEachToolsFiguresKeepItsNamesAndTakeTheCataloguesUnits(t *testing.T) {
	const llama = "tool=llama-bench timed_at=server model=tiny~1B~Q4_K~-~Medium precision=q4_k_m version=0123abcd " +
		"device=NVIDIA~L4 backends=CUDA n_gpu_layers=99 "
	type expected struct {
		file           string
		index, line    int
		figures, setup string
	}
	cases := []expected{
		{"vllm.json", 0, 1,
			`requests_ok=96 requests_failed=4 error_rate=0.04 window_s=20 input_tokens_total=12288
			output_tokens_total=6144
			vllm_requests_per_s=4.8 vllm_output_tokens_per_s=307.2 vllm_ttft_mean_ms=55.5 vllm_ttft_p50_ms=50.25
			vllm_ttft_p99_ms=120
			vllm_tpot_mean_ms=24 vllm_tpot_p50_ms=23.5 vllm_itl_mean_ms=25 vllm_itl_p50_ms=22 vllm_itl_p99_ms=61
			vllm_e2e_p50_ms=1540`,
			"tool=vllm timed_at=client load=closed clients=8 requests=100 model=acme/tiny client_backend=openai-chat"},
		{"sglang.jsonl", 1, 2,
			`requests_ok=50 window_s=8 input_tokens_total=6400 output_tokens_total=3200 sglang_requests_per_s=6.25
			sglang_output_tokens_per_s=400
			sglang_e2e_mean_ms=630 sglang_e2e_p50_ms=620 sglang_ttft_p50_ms=30 sglang_tpot_p50_ms=9.5
			sglang_itl_p95_ms=12`,
			"tool=sglang timed_at=client load=closed clients=4 model=acme/tiny client_backend=sglang dataset=random " +
				"input_tokens=128 output_tokens=64 precision=bf16 cache=on tp_size=2 version=0.5.5"},
		{"sglang.jsonl", 2, 3,
			`requests_ok=3 requests_failed=1 error_rate=0.25 window_s=2 input_tokens_total=180 output_tokens_total=96
			sglang_requests_per_s=1.5
			sglang_output_tokens_per_s=48 sglang_e2e_mean_ms=300 sglang_ttft_p50_ms=20`,
			"tool=sglang timed_at=client load=open rate=2.5 client_backend=sglang dataset=random " +
				"random_input_len=128 random_output_len=64"},
		{"aiperf.json", 0, 1,
			`requests_ok=30 requests_failed=10 error_rate=0.25 window_s=15 input_tokens_total=3840
			output_tokens_total=1920 aiperf_requests_per_s=2
			aiperf_output_tokens_per_s=128 aiperf_e2e_mean_ms=1500 aiperf_e2e_p50_ms=1250 aiperf_e2e_max_ms=3000
			aiperf_ttft_mean_ms=80 aiperf_ttft_p50_ms=75 aiperf_ttft_p99_ms=140 aiperf_itl_mean_ms=22`,
			"tool=aiperf tool_version=0.10.0 timed_at=client load=closed clients=4 requests=40 warmup=8~requests " +
				"model=acme/tiny api=chat"},
		{"guidellm.json", 0, 5,
			`requests_ok=18 requests_failed=0 error_rate=0 window_s=10 input_tokens_total=576 output_tokens_total=144
			guidellm_requests_per_s=1.8
			guidellm_output_tokens_per_s=14.5 guidellm_e2e_mean_ms=250 guidellm_e2e_p50_ms=125 guidellm_e2e_p99_ms=500
			guidellm_e2e_max_ms=500
			guidellm_ttft_mean_ms=40 guidellm_ttft_p50_ms=42 guidellm_tpot_mean_ms=31.25 guidellm_itl_mean_ms=30`,
			"tool=guidellm tool_version=0.8.0 timed_at=client load=open strategy=poisson rate=2 duration=10s " +
				"model=acme/tiny url=http://llm.example:8000/v1 input_tokens=32 output_tokens=8"},
		{"guidellm_2025.json", 0, 1, `requests_ok=60 requests_failed=0 error_rate=0 window_s=6.5 ` +
			`guidellm_e2e_mean_ms=625 guidellm_e2e_p50_ms=500 guidellm_e2e_p90_ms=750 guidellm_itl_mean_ms=4.94`,
			"tool=guidellm timed_at=client load=closed strategy=concurrent clients=6 requests=60 model=acme/tiny " +
				"url=http://llm.example input_tokens=256 output_tokens=128"},
		{"wrk.txt", 0, 2,
			`requests_ok=899005 requests_failed=1000 requests_timed_out=95 error_rate=0.0011111 window_s=90
			wrk_requests_per_s=10000
			wrk_latency_mean_ms=28.1 wrk_latency_p50_ms=0.812 wrk_latency_p90_ms=35.5 wrk_latency_p99_ms=1070
			wrk_latency_max_ms=1950`,
			"tool=wrk timed_at=client load=closed clients=300 threads=16 duration=1m30s url=http://web.example/infer"},
		{"wrk2.txt", 0, 2, `requests_ok=59900 requests_failed=0 error_rate=0 window_s=30 wrk2_requests_per_s=1996.67
			wrk2_latency_mean_ms=2.5 wrk2_latency_p50_ms=2 wrk2_latency_p90_ms=4 wrk2_latency_p95_ms=6.125
			wrk2_latency_p99_ms=20 wrk2_latency_max_ms=80`,
			"tool=wrk2 timed_at=client load=open rate=2000 clients=10 threads=2 duration=30s url=http://web.example/"},
		{"llama.md", 0, 5, "llama_bench_pp_tokens_per_s=9000.5 llama_bench_pp_tokens_per_s_stddev=12.25",
			llama + "input_tokens=512 output_tokens=0 n_depth=0"},
		{"smi.csv", 0, 1, "window_s=3.002", "tool=nvidia-smi device=NVIDIA~L4 gpus=2"},
	}
	for file, line := range map[string]int{"llama.md": 6, "llama.csv": 3, "llama.json": 15, "llama.jsonl": 2} {
		cases = append(cases, expected{
			file, 1, line, "llama_bench_tg_tokens_per_s=210.25 llama_bench_tg_tokens_per_s_stddev=0.5",
			llama + "input_tokens=0 output_tokens=128 n_depth=256",
		})
	}
	for _, c := range cases {
		result := read(t, fixture(t, c.file))[c.index]
		figures, setup := spell(result)
		if diff := cmp.Diff([]any{c.line, sortedWords(c.figures), sortedWords(c.setup)},
			[]any{result.Line, figures, setup}); diff != "" {
			t.Errorf("%s, result %d (-want +got):\n%s", c.file, c.index, diff)
		}
	}
}

func TestEveryFigureIsAMetricOfItsCell(t *testing.T) {
	for _, name := range fixtures(t) {
		p, cells := Arrange(read(t, fixture(t, name)))
		for i, repeats := range cells {
			metrics := metric.Of(&p.Measures[0], &p.Cells[i])
			for _, f := range repeats[0].Figures {
				if !slices.ContainsFunc(metrics, func(m metric.Metric) bool { return m.Name == f.Metric }) ||
					!slices.Contains(plan.Tools, f.Tool) {
					t.Errorf("%s gives %s of %s, which its cell does not have", name, f.Metric, f.Tool)
				}
			}
		}
	}
}

func TestWhatAFigureHidesIsSaid(t *testing.T) {
	allLate := edited(t, "wrk.txt", "28.10ms", "0.00us", "1.95s", "0.00us", "812.00us", "0.00us", "timeout 95",
		"timeout 900000")
	silent := edited(t, "wrk.txt", "900000 requests", "0 requests", "read 3, write 2, timeout 95",
		"read 0, write 0, timeout 0", "responses: 900", "responses: 0")
	for _, c := range []struct{ text, metric, missing, caveat string }{
		{fixture(t, "vllm.json"), "vllm_tpot_p99_ms", "no finite number", ""},
		{fixture(t, "vllm.json"), "vllm_ttft_p50_ms", "", "Some requests failed"},
		{edited(t, "vllm.json", "50.25", "0.0"), "vllm_ttft_p50_ms", "stands for no timed request", ""},
		{edited(t, "vllm.json", `"failed": 4`, `"spec_decode_num_drafts": 9`), "vllm_itl_p50_ms", "", "several tokens"},
		{edited(t, "vllm.json", `"inf"`, "3"), "vllm_ttft_p50_ms", "", "after any wait"},
		{edited(t, "sglang.jsonl", "11.75", "-3.1e-06"), "sglang_tpot_p50_ms", "below zero", ""},
		{edited(t, "vllm.json", "23.5", "-0.4"), "vllm_tpot_mean_ms", "", "no pace"},
		{fixture(t, "sglang.jsonl"), "requests_failed", "does not say how many", ""},
		{edited(t, "sglang.jsonl", "3190", "2000"), "sglang_output_tokens_per_s", "", "length asked for"},
		{edited(t, "aiperf.json", `"was_cancelled": false`, `"was_cancelled": true`), "aiperf_requests_per_s", "",
			"cancelled"},
		{fixture(t, "guidellm.json"), "guidellm_ttft_mean_ms", "", "counted 0 ms"},
		{fixture(t, "guidellm.json"), "error_rate", "", "still in flight"},
		{fixture(t, "guidellm_2025.json"), "guidellm_tpot_mean_ms", "older layout", ""},
		{fixture(t, "wrk.txt"), "wrk_latency_p99_ms", "", "true figure is higher"},
		{fixture(t, "wrk.txt"), "wrk_requests_per_s", "", "error replies"},
		{allLate, "wrk_latency_mean_ms", "no timed request", ""},
		{silent, "error_rate", "no request ended", ""},
		{edited(t, "wrk.txt", "     50%  812.00us\n", ""), "wrk_latency_p50_ms", "--latency", ""},
		{fixture(t, "wrk2.txt"), "requests_timed_out", "not requests", ""},
		{edited(t, "llama.md", "12.25", "0.00"), "llama_bench_pp_tokens_per_s_stddev", "single repetition", ""},
	} {
		got := figure(read(t, c.text)[0], c.metric)
		if (got.Missing == "") != (c.missing == "") || !strings.Contains(got.Missing, c.missing) ||
			!strings.Contains(got.Caveat, c.caveat) {
			t.Errorf("%s is %+v; want missing for %q, or a caveat of %q", c.metric, got, c.missing, c.caveat)
		}
	}
	if got := figure(read(t, allLate)[0], "requests_ok"); got.Value != 0 {
		t.Errorf("with every reply late, %v succeeded", got.Value)
	}
}

func TestOlderAIPerfFilesStateTheirLoadInOneSection(t *testing.T) {
	const metrics = `"request_count": {"unit": "requests", "avg": 5}, "time_to_first_token": {"unit": "ns", "avg": 2e6}`
	const config = `"input_config": {"endpoint": {"model_names": ["m"]}, "loadgen": {"request_rate": ` +
		`3, "benchmark_duration": 30, "request_count": 10}, "input": {"prompt": {"input_tokens": {"mean": 550}}}}`
	for _, text := range []string{
		"{" + metrics + ", " + config + "}", `{"records": {` + metrics + "}, " + config + "}",
	} {
		figures, setup := spell(read(t, text)[0])
		want := [][]string{
			sortedWords("requests_ok=5 requests_failed=0 error_rate=0 aiperf_ttft_mean_ms=2"),
			sortedWords("tool=aiperf timed_at=client model=m load=open rate=3 duration=30s input_tokens=550"),
		}
		if diff := cmp.Diff(want, [][]string{figures, setup}); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBadFilesGetTheirCauseAndLine(t *testing.T) {
	wrk, sglang := fixture(t, "wrk.txt"), fixture(t, "sglang.jsonl")
	for _, c := range [][2]string{
		{" \n", "it is empty"},
		{"\x1f\x8b\x08\x00", "compressed"},
		{"{\x00}\x00", "UTF-16 with no byte-order mark"},
		{"\x7fELF\x02\x01\x00\x00\x01", "not text"},
		{"hello", "not a result that assay knows"},
		{`{"a": 1}`, "not a result that assay knows"},
		{"[]", "holds no result"},
		{sglang[:len(sglang)-30], "line 3: the JSON that starts here is cut short"},
		{sglang + "PLANTED\n", "line 4: text that is not a JSON object"},
		{sglang + `{"a": 1}`, "line 4: it is not a result"},
		{edited(t, "aiperf.json", `"avg": 15.0}`, `"avg": 15.0,}`), "line 5: the JSON is broken"},
		{edited(t, "aiperf.json", `"unit": "sec"`, `"unit": "PLANTED"`), "not a unit of time"},
		{edited(t, "vllm.json", "50.25", `"PLANTED"`), "median_ttft_ms is not a number"},
		{edited(t, "vllm.json", "50.25", "-1"), "cannot have measured"},
		{edited(t, "vllm.json", "96", "Infinity"), "not a whole number"},
		{fixture(t, "llama.csv") + "Total,,,,,198,512,128,256,9210.75,12.75\n", "line 4: the test names no model"},
		{edited(t, "vllm.json", "96", "9.5"), "not a whole number"},
		{edited(t, "vllm.json", `"failed": 4`, `"completed": 4`), "two values under one name"},
		{edited(t, "wrk.txt", "Requests/sec", "") + wrk, "line 2: the run of wrk that starts here is cut short"},
		{edited(t, "wrk.txt", "35.50ms", "35.50"), "line 2: Latency p90"},
		{edited(t, "wrk.txt", ", timeout 95", ""), "line 13: this line of errors"},
		{edited(t, "wrk.txt", "Running", ""), "line 12: these totals"},
		{edited(t, "llama.md", "210.25 ± 0.50", "fast"), "line 6: the row needs"},
		{edited(t, "llama.csv", `,"0.5"`, ""), "line 3: the row has 10 cells"},
		{edited(t, "llama.csv", "9000.5", "9,000"), "line 2: avg_ts has a comma"},
		{strings.Repeat(fixture(t, "llama.jsonl"), MaxResults), "more than 2000 results"},
		{`{"a":` + strings.Repeat("[", 20_000), "nested more than 200 deep"},
		{`{"timestamp": 0, "input_length": 5, "output_length": 5}`, "trace"},
		{"TIMESTAMP,ContextTokens,GeneratedTokens\n2023-01-01 00:00:00,3,4\n", "trace"},
		{`[{"conversations": []}]`, "data set"},
		{`{"model_stats": []}`, "Triton"},
		{"# HELP up Whether it is up\nup 1\n", "Prometheus"},
		{`{"metadata": {"x_request_id": "a"}, "metrics": {}}`, "profile_export_aiperf.json"},
		{`{"request_count": {"avg": 1}, "input_config": {"subcommand": "profile"}}`, "GenAI-Perf"},
		{"===== Serving Benchmark Result =====\nSuccessful requests: 8\n", "cut short"},
	} {
		_, err := Read([]byte(c[0]), Options{})
		if err == nil || !strings.Contains(err.Error(), c[1]) || strings.Contains(err.Error(), "PLANTED") {
			t.Errorf("%.60q: got %v, want %q", c[0], err, c[1])
		}
	}
}

// arranged spells the cells that a text's results make.
func arranged(t failer, text string) string {
	p, cells := Arrange(read(t, text))
	var labels []string
	for i, repeats := range cells {
		labels = append(labels, fmt.Sprintf("%s n=%d", p.Cells[i].Label(), len(repeats)))
	}
	return strings.Join(labels, "; ")
}

func TestOnlyLikeSetupsAreRepeats(t *testing.T) {
	_, wrkOutput, _ := strings.Cut(fixture(t, "wrk.txt"), "\n")
	_, wrk2Output, _ := strings.Cut(fixture(t, "wrk2.txt"), "\n")
	vllm := func(pairs ...string) string { return fixture(t, "vllm.json") + edited(t, "vllm.json", pairs...) }
	for name, c := range map[string][2]string{
		"another date and speed": {vllm("20260301", "20260302", "307.2", "290"), "vllm: imported n=2"},
		"fewer clients": {vllm(`"max_concurrency": 8`, `"max_concurrency": 2`),
			"vllm: imported, clients=2 n=1; vllm: imported, clients=8 n=1"},
		"a label on one": {vllm(`"label": null`, `"label": "b"`),
			"vllm: imported, label=unstated n=1; vllm: imported, label=b n=1"},
		"longer prompts": {vllm("12288", "98304"),
			"vllm: imported, input_tokens=128 n=1; vllm: imported, input_tokens=1024 n=1"},
		"longer random prompts": {edited(t, "vllm.json", "12288", "12001") + edited(t, "vllm.json", "12288", "98001"),
			"vllm: imported, variant=1 n=1; vllm: imported, variant=2 n=1"},
		"unknown metadata": {vllm(`"date"`, `"graphs": "off", "date"`),
			"vllm: imported, graphs=unstated n=1; vllm: imported, graphs=off n=1"},
		"a loop around wrk": {fixture(t, "wrk.txt") + wrkOutput, "wrk: imported n=2"},
		"another query": {wrkOutput + strings.ReplaceAll(wrkOutput, "?key", "?size=9&key"),
			"wrk: imported, variant=1 n=1; wrk: imported, variant=2 n=1"},
		"wrk2 at an unknown rate": {wrk2Output + strings.ReplaceAll(wrk2Output, "1996.67", "998.00"),
			"wrk2: imported, variant=1 n=1; wrk2: imported, variant=2 n=1"},
		"two tools": {fixture(t, "wrk2.txt") + wrkOutput, "wrk2: imported n=1; wrk: imported n=1"},
	} {
		if got := arranged(t, c[0]); got != c[1] {
			t.Errorf("%s: got %q, want %s", name, got, c[1])
		}
	}

	if results := read(t, fixture(t, "sglang.jsonl")); !results[0].repeats(results[1]) {
		t.Error("a server's seed and port made another setup")
	} else if results[0].repeats(read(t, edited(t, "sglang.jsonl", `"page_size": 1`, `"page_size": 16`))[0]) {
		t.Error("a server's page size made no other setup")
	}
}
