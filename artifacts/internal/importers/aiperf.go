package importers

import (
	"cmp"
	"fmt"
	"maps"
	"math"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"

	"assay/internal/metric"
	"assay/internal/plan"
)

func isAIPerf(o object) bool {
	return o.has("request_count.avg", "error_request_count.avg", "records.request_count.avg",
		"records.error_request_count.avg") && !isGenAIPerf(o)
}

// GenAI-Perf, AIPerf's forerunner, writes the same names with definitions of its own.
func isGenAIPerf(o object) bool {
	return o.has("input_config.perf_analyzer", "input_config.subcommand", "input_config.service_kind")
}

var msPerUnit = map[string]float64{"ns": 1e-6, "us": 1e-3, "ms": 1, "s": 1e3, "sec": 1e3}

func readAIPerf(o object) {
	// The first versions kept the metrics one level down.
	maps.Copy(o.members, o.get("records").Map())
	// A count of zero is left out of the file.
	var ok, failed float64
	if o.has("request_count") {
		ok = o.count("request_count.avg")
	}
	if o.has("error_request_count") {
		failed = o.count("error_request_count.avg")
	}
	summarised := lo.SumBy(o.get("error_summary.#.count").Array(), gjson.Result.Float)
	o.addOutcomes("request_count", ok, "error_request_count", math.Max(failed, summarised))

	timeUnit := func(name string) float64 {
		scale, known := msPerUnit[o.text(name+".unit")]
		if !known && o.has(name) {
			o.fail("%s.unit is not a unit of time", name)
		}
		return scale
	}
	o.takeWindow("benchmark_duration.avg", timeUnit("benchmark_duration")/1e3)
	o.take(metric.InputTokensTotal, "total_isl.avg")
	o.take(metric.OutputTokensTotal, "total_osl.avg")
	for _, rate := range [][3]string{
		{metric.RequestsPerS, "request_throughput", "requests/sec"},
		{metric.OutputTokensPerS, "output_token_throughput", "tokens/sec"},
	} {
		if o.has(rate[1]) && o.text(rate[1]+".unit") != rate[2] {
			o.fail("%s.unit is not %s", rate[1], rate[2])
		}
		o.take(o.own(rate[0]), rate[1]+".avg")
	}
	for _, timing := range [][2]string{
		{metric.TTFT, "time_to_first_token"}, {metric.E2E, "request_latency"}, {metric.ITL, "inter_token_latency"},
	} {
		for _, stat := range metric.Stats {
			field := stat.Name
			if field == "mean" {
				field = "avg"
			}
			o.takeTime(metric.Timing(o.own(timing[0]), stat), timing[1]+"."+field, timeUnit(timing[1]))
		}
	}
	if o.get("was_cancelled").Bool() {
		o.caveat("AIPerf was cancelled before its run ended.", "")
	}
	readAIPerfSetup(o)
	o.finishServing()
}

// splitPhases puts the measured phase and the warm-up among the members, each if there is just one.
// A phase may have any name if it states its kind; older files tell the warm-up by its name or its exclusion.
func splitPhases(o object) {
	byKind := map[string][]gjson.Result{}
	for _, phase := range o.get("input_config.phases").Array() {
		kind := cmp.Or(phase.Get("kind").Str, phase.Get("name").Str)
		if kind == "warmup" || phase.Get("exclude_from_results").Bool() {
			byKind["warmup_phase"] = append(byKind["warmup_phase"], phase)
		} else {
			byKind["measured_phase"] = append(byKind["measured_phase"], phase)
		}
	}
	for kind, phases := range byKind {
		if len(phases) == 1 {
			o.members[kind] = phases[0]
		}
	}
	if count := len(byKind["warmup_phase"]); count > 1 {
		o.stateText("warmup", fmt.Sprintf("%d phases", count))
	}
	if count := len(byKind["measured_phase"]); count > 1 {
		o.stateNumber("phases", float64(count))
		o.caveat("It covers several phases of AIPerf, whose loads may differ.", "_ms", "_per_s")
	}
}

// Older files have one loadgen section, and newer ones a list of phases.
func readAIPerfSetup(o object) {
	const loadgen, phase, warmup = "input_config.loadgen.", "measured_phase.", "warmup_phase."
	splitPhases(o)
	o.stateText("tool_version", o.text("aiperf_version"))
	o.stateText("model", o.text("input_config.endpoint.model_names.0", "input_config.models.items.0.name"))
	o.stateText("api", o.text("input_config.endpoint.type"))
	o.stateLoad(o.setting(loadgen+"request_rate", phase+"rate"), o.setting(loadgen+"concurrency", phase+"concurrency"),
		o.setting(loadgen+"request_count", phase+"requests"))
	o.stateDuration(o.setting(loadgen+"benchmark_duration", phase+"duration"))
	if o.has(loadgen + "benchmark_duration") {
		delete(o.Setup, "requests") // the count may be only its default
	}
	if o.get("input_config.input.fixed_schedule").Bool() || o.text(phase+"type") == "fixed_schedule" {
		o.Setup["load"] = plan.LoadTrace
	}
	if requests := o.setting(loadgen+"warmup_request_count", warmup+"requests"); requests > 0 {
		o.stateText("warmup", plan.FormatValue(requests)+" requests")
	} else if duration := toDuration(o.setting(loadgen+"warmup_duration", warmup+"duration")); duration > 0 {
		o.stateText("warmup", duration.String())
	}
	if !o.has("input_config.input.file", "input_config.input.public_dataset") {
		const older, newer = "input_config.input.prompt.", "input_config.datasets.0.prompts."
		o.stateNumber("input_tokens",
			o.setting(older+"input_tokens.mean", newer+"isl.mean", newer+"isl.value", newer+"isl"))
		o.stateNumber("output_tokens",
			o.setting(older+"output_tokens.mean", newer+"osl.mean", newer+"osl.value", newer+"osl"))
	}
	for _, section := range []string{"endpoint", "input", "loadgen", "datasets", "phases"} {
		o.keepSettings(o.get("input_config."+section), settingsDepth)
	}
}
