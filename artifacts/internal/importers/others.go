package importers

import (
	"regexp"
)

// otherKind is the error for content that is sound, and is not a result.
type otherKind string

func (o otherKind) Error() string { return string(o) }

const (
	errUnknown otherKind = "it is not a result that assay knows; " +
		"it reads the JSON and the printed summaries of vllm bench serve, SGLang's bench_serving, " +
		"AIPerf and GuideLLM, " +
		"tables with headings such as Median TTFT (ms), " +
		"the output of llama-bench, wrk and wrk2, and CSV logs of nvidia-smi --query-gpu"
	errTrace otherKind = `it is a trace of requests, not a result; ` +
		`to replay it, give it to a pipeline as the file of load "trace"`
	errDataset otherKind = "it is a data set of prompts, not a result; " +
		"to send them, give it to a pipeline as the dataset of a request"
)

func otherJSON(o object, line int) error {
	kind := errUnknown
	switch {
	case o.has("input_length", "hash_ids") && o.has("timestamp"):
		kind = errTrace
	case o.has("messages", "conversations", "prompt", "instruction"):
		kind = errDataset
	case o.has("model_stats"):
		kind = "it holds Triton's statistics, which count from the server's start and so are not a result; " +
			"to read them across a window, use a scrape block in a pipeline"
	case o.has("metadata.x_request_id", "metadata.request_start_ns"):
		kind = "it holds AIPerf's records of single requests; import the profile_export_aiperf.json beside it"
	case o.has("aggregation_type", "metadata.aggregation_type", "request_latency.ci_low",
		"metrics.request_latency_avg"):
		kind = "it is AIPerf's aggregate of several runs; " +
			"import each run's profile_export_aiperf.json, and they become repeats"
	case isGenAIPerf(o):
		kind = "it is a result of GenAI-Perf, whose definitions assay does not keep; " +
			"it reads those of its successor, AIPerf"
	case o.has("format_version") && o.has("plan_sha256", "files"):
		kind = "it is part of a run of assay, which needs no import; give its folder to assay show"
	case o.has("benchmarks") && o.has("metadata.guidellm_version"):
		kind = "it is a report of GuideLLM with no benchmark in it"
	}
	if line > 1 {
		return atLine(line, kind)
	}
	return kind
}

var otherTexts = []struct {
	sign *regexp.Regexp
	kind otherKind
}{
	{
		regexp.MustCompile(`(?m)^# (HELP|TYPE) [a-zA-Z_:]`),
		`it is one scrape of Prometheus metrics, which count from the server's start and so are not a result; ` +
			`to read them across a window, use scrape "prometheus" in a pipeline`,
	},
	{regexp.MustCompile(`(?i)ContextTokens.*GeneratedTokens|Request tokens.*Response tokens`), errTrace},
	{
		regexp.MustCompile(`NVIDIA-SMI \d|NVSMI LOG|(?m)^# +gpu +(pwr|sm|pid)`),
		"it is a display of nvidia-smi; assay reads the logs of nvidia-smi " +
			"--query-gpu=timestamp,uuid,clocks.sm,temperature.gpu,clocks_event_reasons.active --format=csv -lms 250",
	},
	{regexp.MustCompile(`(?m)^Metric,avg,min,max`),
		"it is AIPerf's CSV; import the profile_export_aiperf.json beside it"},
	{regexp.MustCompile(`(?m)^benchmarks:\s*$`), "it is YAML; have GuideLLM write its report as JSON"},
	{regexp.MustCompile(`(?m)^\s*\d+ requests in \S+, \S+ read`),
		`it has totals of wrk, and no "Running ... test @" line before them`},
	{regexp.MustCompile(`(?m)^(provision|measure|published|pipeline) "`),
		"it is a pipeline; give it to assay run, or to assay audit"},
}

func otherText(text string) error {
	for _, other := range otherTexts {
		if other.sign.MatchString(text[:min(len(text), 1<<20)]) {
			return other.kind
		}
	}
	return errUnknown
}
