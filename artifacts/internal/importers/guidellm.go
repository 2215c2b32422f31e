package importers

import (
	"regexp"
	"strconv"

	"github.com/tidwall/gjson"

	"assay/internal/metric"
	"assay/internal/plan"
)

// readGuideLLM reads a report whose list of benchmarks starts at the given line.
func readGuideLLM(report object, line int) ([]*Result, error) {
	data := report.get("config.spec.data", "args.data")
	version := report.text("metadata.guidellm_version")
	return readEach(report.get("benchmarks"), line, func(benchmark gjson.Result, line int) ([]*Result, error) {
		o, err := newObject(benchmark, line)
		if err != nil {
			return nil, err
		}
		o.Result = newResult(GuideLLM, line)
		readGuideFigures(o)
		readGuideSetup(o, data)
		o.stateText("tool_version", version)
		o.finishServing()
		return []*Result{o.Result}, nil
	})
}

func readGuideFigures(o object) {
	totals, _ := o.find("metrics.request_totals", "request_totals")
	o.addOutcomes(totals+".successful", o.count(totals+".successful"), totals+".errored", o.count(totals+".errored"))
	o.takeWindow("duration", 1)
	o.take(metric.InputTokensTotal, "metrics.prompt_token_count.successful.total_sum")
	o.take(metric.OutputTokensTotal, "metrics.output_token_count.successful.total_sum")
	o.take(o.own(metric.RequestsPerS), "metrics.requests_per_second.successful.mean")
	o.take(o.own(metric.OutputTokensPerS), "metrics.output_tokens_per_second.successful.mean")
	for _, timing := range []struct {
		name, field string
		msPerUnit   float64
	}{
		{metric.TTFT, "time_to_first_token_ms", 1}, {metric.E2E, "request_latency", 1e3},
		{metric.TPOT, "time_per_output_token_ms", 1}, {metric.ITL, "inter_token_latency_ms", 1},
	} {
		summary := "metrics." + timing.field + ".successful."
		for _, stat := range metric.Stats {
			name, field := metric.Timing(o.own(timing.name), stat), summary+"percentiles."+stat.Name
			if other, ok := map[string]string{"mean": "mean", "p50": "median", "max": "max"}[stat.Name]; ok {
				field = summary + other
			}
			if timing.name == metric.TPOT && o.has("run_stats") {
				o.lack(name, field, "in GuideLLM's older layout this time leaves out the wait for the first token, "+
					"so it is another figure")
				continue
			}
			o.takeTime(name, field, timing.msPerUnit)
		}
		if timing.name == metric.TTFT && o.has(summary+"min") && o.setting(summary+"min") == 0 {
			o.caveat("GuideLLM counted 0 ms for requests whose first token it did not see.", "_ttft_")
		}
	}
	if o.setting(totals+".incomplete") > 0 {
		o.caveat(
			"Requests still in flight when GuideLLM stopped count as neither successful nor failed, and are left out.",
			"_ms", "_per_s", metric.ErrorRate)
	}
}

// guideLength finds a length of synthetic prompts, in "prompt_tokens=256,..." or in JSON,
// which may itself be in a string.
var guideLength = regexp.MustCompile(`\b(prompt|output)_tokens[\\"']*\s*[=:]\s*(\d+)`)

// The layout of 2025 keeps a benchmark's setup under args, and later ones under config.
func readGuideSetup(o object, data gjson.Result) {
	strategy, _ := o.find("config.strategy", "args.strategy")
	requests := guideLimit(o, "args.max_number", []string{"max_requests", "max_number"}, "args.count", "max_num")
	kind := o.text(strategy + ".type_")
	switch kind {
	case "synchronous":
		o.stateLoad(0, 1, requests)
	case "concurrent":
		o.stateLoad(0, o.setting(strategy+".streams"), requests)
	case "throughput":
		o.stateLoad(0, o.setting(strategy+".max_concurrency"), requests)
		o.Setup["load"] = plan.LoadClosed
	default:
		o.stateLoad(o.setting(strategy+".rate"), 0, requests)
	}
	o.stateText("strategy", kind)
	o.stateDuration(guideLimit(o, "args.max_duration", []string{"max_duration", "max_seconds"}, "args.seconds",
		"max_duration"))
	o.stateText("model", o.text("config.backend.model", "worker.backend_model"))
	o.stateText("url", o.text("config.backend.target", "worker.backend_target"))

	if !data.Exists() {
		data = o.get("request_loader.data", "config.requests.data")
	}
	for _, match := range guideLength.FindAllStringSubmatch(data.Raw, 2) {
		length, _ := strconv.ParseFloat(match[2], 64)
		o.stateNumber(map[string]string{"prompt": "input_tokens", "output": "output_tokens"}[match[1]], length)
	}
	o.keepSettings(data, settingsDepth)
	o.keepSettings(o.get("config.backend"), settingsDepth)
}

// guideLimit gives what ended a benchmark. A constraint may list a value for each benchmark of the report.
func guideLimit(o object, older string, constraints []string, fields ...string) float64 {
	for _, name := range constraints {
		constraint := o.get("config.constraints." + name)
		for _, field := range fields {
			if values := constraint.Get(field).Array(); len(values) > 0 {
				return values[min(max(0, constraint.Get("current_index").Int()), int64(len(values)-1))].Float()
			}
		}
	}
	return o.setting(older)
}
