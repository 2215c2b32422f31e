package metric

import "slices"

// The metrics of llama-bench. Each has a twin that Deviation names.
const (
	LlamaPrompt     = "llama_bench_pp_tokens_per_s"
	LlamaGeneration = "llama_bench_tg_tokens_per_s"
	LlamaBoth       = "llama_bench_pg_tokens_per_s"
)

// Deviation names the standard deviation that a tool gives beside a mean.
func Deviation(name string) string { return name + "_stddev" }

// reportedMetrics are those that only another tool gives, through an import or a command request.
var reportedMetrics = slices.Concat(
	reportedBy("wrk", wrkMetrics("wrk", []string{"mean", "p50", "p90", "p99", "max"},
		"the time from a request's first write to the end of its reply, whatever the status, "+
			"without replies that outlast its time-out, and with samples that it adds for stalls")),
	reportedBy("wrk2", wrkMetrics("wrk2", []string{"mean", "p50", "p90", "p95", "p99", "max"},
		"the time from when a request was due to the end of its reply, whatever the status, "+
			"after about 10 s of calibration")),
	reportedBy("llama-bench", slices.Concat(
		llamaMetrics(LlamaPrompt, "prompt tokens over the time to process them"),
		llamaMetrics(LlamaGeneration, "generated tokens over the time to generate them"),
		llamaMetrics(LlamaBoth, "prompt and generated tokens together, over the time for both"),
	)),
)

func reportedBy(tool string, metrics []Metric) []Metric {
	for i := range metrics {
		m := &metrics[i]
		m.Tool, m.applies, m.Definition = tool, reported, "as "+tool+" defines it: "+m.Definition
	}
	return metrics
}

func wrkMetrics(tool string, printed []string, latency string) []Metric {
	metrics := []Metric{{
		Name: tool + "_" + RequestsPerS, Unit: "req/s", Better: Higher,
		Definition: "replies of any status, over its whole run",
	}}
	for i, m := range timings(tool+"_"+Latency, Lower, latency) {
		if slices.Contains(printed, Stats[i].Name) {
			metrics = append(metrics, m)
		}
	}
	return metrics
}

func llamaMetrics(name, rate string) []Metric {
	return []Metric{
		{
			Name: name, Unit: "tok/s", Better: Higher,
			Definition: rate + ", with no server, tokenizing or sampling; the mean of its repetitions",
		},
		{
			Name: Deviation(name), Unit: "tok/s",
			Definition: "the standard deviation of " + name + " over repetitions in one process",
		},
	}
}
