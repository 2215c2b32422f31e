package printout

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestAHeadingIsKnownOnlyIfAllItsWordsAre(t *testing.T) {
	for heading, want := range map[string]string{
		"Median TTFT (ms)": "ttft_p50_ms", "TTFT p99 [s]": "ttft_p99_ms", "Avg. TPOT, ms/token ↓": "tpot_mean_ms",
		"95%ile (ms)": "latency_p95_ms", "Average (ms)": "latency_mean_ms", "P99.9 E2EL (ms)": "latency_p999_ms",
		"mean_itl_ms": "itl_mean_ms", "Median TTFT": "ttft_p50", "TTFT (ms)": "ttft_ms",
		"Current RPS":  "requests_per_s",
		"Output tok/s": "output_tokens_per_s", "Throughput (tokens/s)": "tokens_per_s", "Time (s)": "window_s",
		"Total Token throughput (tok/s)": "total_tokens_per_s", "Request Throughput(req/s)": "requests_per_s",
		"Max concurrency": "clients", "Request rate (req/s)": "rate", "Inference Engine": "target",
		"TTFT gain": "", "Peak output token throughput (tok/s)": "", "Output tok/s/GPU": "", "Throughput": "",
		"TTFT (%)": "", "Median": "", "Median probe E2EL (ms)": "", "Time to Second Token (ms)": "", "": "",
	} {
		h := ReadHeading(heading)
		column, _, _ := h.In("")
		if got := map[Role]string{IsFigure: column.Name, IsSetting: h.Name}[h.Role]; got != want {
			t.Errorf("%q is %q, and should be %q", heading, got, want)
		}
	}
}

func TestACellKeepsItsDigits(t *testing.T) {
	for cell, want := range map[string]string{
		"1,032.0": "1032.0", "~507": "~507", "1.234 s": "1234", "1.2s": "1.2e3", "812.00us": "0.81200", "1.5k": "1.5e3",
		"9.7 ± 0.4": "9.7", "378.2*": "378.2", "✅ 12 ms (−3%)": "12",
		"1,5": "", "10-20": "", "<1": "", "2x": "", "12 GB": "", "1,70…": "", "100+": "", ".5": "", "5 req/s": "",
	} {
		r := &Result{}
		r.add(ReadHeading("Mean TTFT (ms)"), "", cell)
		if f, _ := r.Figure("ttft_mean_ms"); f.Text != want {
			t.Errorf("%q is %q, and should be %q", cell, f.Text, want)
		}
	}
}

func TestMovingThePointChangesOnlyTheScale(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	significant := func(text string) string {
		digits, _, _ := strings.Cut(text, "e")
		return strings.TrimLeft(strings.Replace(digits, ".", "", 1), "0")
	}
	for range 2000 {
		text, places := strconv.FormatFloat(random.ExpFloat64()*100, 'f', random.IntN(5), 64), random.IntN(13)-6
		was, _ := strconv.ParseFloat(text, 64)
		moved, _ := Shift(text, places)
		is, err := strconv.ParseFloat(moved, 64)
		if err != nil || math.Abs(is-was*math.Pow10(places)) > 1e-9*is || significant(moved) != significant(text) {
			t.Fatalf("%s moved by %d is %q", text, places, moved)
		}
	}
}

func TestATablesLayoutSettlesWhatItsHeadingsLeaveOpen(t *testing.T) {
	for text, want := range map[string]string{
		"RPS|Engine|Median TTFT;4|a|30;inf|a|90": "rate=4 target=a load=open ttft_p50=30; " +
			"target=a load=batch ttft_p50=90",
		"Gateway|RPS|p99 (ms);a|5000|3;b|1200|9": "target=a requests_per_s=5000 latency_p99_ms=3; " +
			"target=b requests_per_s=1200 latency_p99_ms=9",
		"Output Tokens|Time (s)|tok/s;9,000|10.0|900": "output_tokens_total=9000 window_s=10.0 " +
			"output_tokens_per_s=900",
		"Output Tokens|Time (s)|tok/s;90|10.0|900": "output_tokens=90 window_s=10.0 tokens_per_s=900",
		"Batch|vLLM (tok/s)|SGLang (tok/s)|Gain;8|10|20|2": "batch=8 target=vLLM tokens_per_s=10; " +
			"batch=8 target=SGLang tokens_per_s=20",
		"Baseline TPOT (ms)|Mine TPOT (ms);8|7": "target=Baseline tpot_ms=8; target=Mine tpot_ms=7",
		"Latency|A (500 QPS)|B;50%|4ms|1ms": "target=A rate=500 load=open latency_p50_ms=4; " +
			"target=B latency_p50_ms=1", "Setting|Value;Warmup|15s": "",
		"Metric|Value;Median latency|59 ms;RPS|1,207": "latency_p50_ms=59 requests_per_s=1207",
		"ISL|Prefill (s);1K|0.5;1K|0.6": "input_tokens_as_printed=1K table_row=1 prefill_ms=0.5e3; " +
			"input_tokens_as_printed=1K table_row=2 prefill_ms=0.6e3",
		"Workload|CPU|RAM;1-2K RPS|4 cores|8GB": "", "Metric|p50|p99;TTFT (ms)|3|9": "ttft_p50_ms=3 ttft_p99_ms=9",
	} {
		var cells [][]string
		for row := range strings.SplitSeq(text, ";") {
			cells = append(cells, strings.Split(row, "|"))
		}
		var rows []string
		if table, err := ReadTable(cells, ""); err == nil {
			for _, r := range table.Rows {
				var words []string
				for _, s := range r.Settings {
					words = append(words, fmt.Sprint(s.Name, "=", s.Value))
				}
				for _, f := range r.Figures {
					words = append(words, f.Name+"="+f.Text)
				}
				rows = append(rows, strings.Join(words, " "))
			}
		}
		if got := strings.Join(rows, "; "); got != want {
			t.Errorf("%s\n gives %s\n  want %s", text, got, want)
		}
	}
}
