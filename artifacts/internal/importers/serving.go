package importers

import (
	"maps"
	"math"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
)

// SGLang's client began as a copy of vLLM's, and their files still share these fields.
func readServing(o object, endToEnd string) {
	o.takeWindow("duration", 1)
	o.take(metric.InputTokensTotal, "total_input_tokens")
	o.take(metric.OutputTokensTotal, "total_output_tokens")
	o.take(o.own(metric.RequestsPerS), "request_throughput")
	o.take(o.own(metric.OutputTokensPerS), "output_throughput")
	for _, timing := range [][2]string{
		{metric.TTFT, "ttft"}, {metric.E2E, endToEnd}, {metric.TPOT, "tpot"}, {metric.ITL, "itl"},
	} {
		for _, stat := range metric.Stats {
			field := stat.Name + "_" + timing[1] + "_ms"
			if median := "median_" + timing[1] + "_ms"; stat.Name == "p50" && o.has(median) {
				field = median
			}
			takeTiming(o, metric.Timing(o.own(timing[0]), stat), field)
		}
	}
	if o.setting("mean_tpot_ms") < 0 || o.setting("median_tpot_ms") < 0 {
		o.caveat("Other statistics of this time are below zero, so it is no pace of decoding.", "_tpot_")
	}
	o.stateText("client_backend", o.text("backend", "endpoint_type"))
	o.stateText("label", o.text("label", "tag"))
	o.stateLoad(o.setting("request_rate"), o.setting("max_concurrency"), o.setting("num_prompts"))
	o.warnOfCap()
}

func (r *Result) warnOfCap() {
	if r.Setup["rate"] != nil && r.Setup["clients"] != nil {
		r.caveat("The clock starts after any wait for a free place under the cap on requests in flight.",
			"_ttft_", "_e2e_")
	}
}

// warnOfRecount takes SGLang's own count of the tokens in the replies' text.
func (r *Result) warnOfRecount(recounted float64) {
	if math.Abs(recounted-r.value(metric.OutputTokensTotal)) > 0.05*recounted {
		r.caveat("SGLang's count of output tokens, which may be the length asked for, "+
			"is more than 5% from its own count of the text.", "output_tokens", "_tpot_")
	}
}

const (
	tpotBelowZero = " gave a time below zero, as it does when replies come in one piece"
	bundledGaps   = "With speculative decoding an event carries several tokens, " +
		"so the gap between events is not a time per token."
)

// takeTiming takes a time of the two clients. Their TPOT is a difference of two readings of a clock, which SGLang takes
// in the wrong order: if a reply comes in one event, it is just below zero.
func takeTiming(o object, name, field string) {
	if strings.Contains(field, "_tpot_") && o.setting(field) < 0 {
		o.lack(name, field, o.Tool+tpotBelowZero)
		return
	}
	o.takeTime(name, field, 1)
}

func readVLLM(o object) {
	switch completed := o.count("completed"); {
	case o.has("failed"):
		o.addOutcomes("completed", completed, "failed", o.count("failed"))
	case o.has("num_prompts"):
		o.addOutcomes("completed", completed, "num_prompts - completed", max(0, o.count("num_prompts")-completed))
	default:
		o.addUncounted("completed", completed)
	}
	readServing(o, "e2el")
	o.stateText("model", o.text("model_id"))
	if o.Setup["rate"] != nil {
		o.stateNumber("burstiness", o.setting("burstiness"))
	}
	if o.has("ramp_up_strategy") {
		o.Setup["load"] = plan.LoadOpen
		o.stateText("ramp_up", o.text("ramp_up_strategy"))
	}
	if o.has("probe_completed") {
		o.Setup["probes"] = "on"
	}
	if o.has("spec_decode_num_drafts") {
		o.Setup["speculation"] = "on"
		o.caveat(bundledGaps, "_itl_")
	}
	o.finishServing()
	readMetadata(o)
}

func (r *Result) addUncounted(field string, completed float64) {
	r.add(metric.RequestsOK, field, completed)
	for _, name := range []string{metric.RequestsFailed, metric.ErrorRate} {
		r.lack(name, "", "the file of "+r.Tool+" does not say how many requests failed")
	}
}

func readSGLang(o object) {
	completed := o.count("completed")
	// With --output-details there is an entry for every request, and otherwise no trace of one that failed.
	if o.get("errors").IsArray() {
		o.addOutcomes("completed", completed, "errors", max(0, o.count("errors.#")-completed))
	} else {
		o.addUncounted("completed", completed)
	}
	readServing(o, "e2e_latency")
	if o.text("request_rate") == "trace" {
		o.Setup["load"] = plan.LoadTrace
	}
	if recounted, found := o.figure("total_output_tokens_retokenized"); found {
		o.warnOfRecount(recounted)
	}

	dataset := o.text("dataset_name")
	o.stateText("dataset", dataset)
	switch ratio := o.setting("random_range_ratio"); {
	case !strings.HasPrefix(dataset, "random"):
		o.stateNumber("output_tokens", o.setting("sharegpt_output_len"))
	case ratio == 1:
		o.stateNumber("input_tokens", o.setting("random_input_len"))
		o.stateNumber("output_tokens", o.setting("random_output_len"))
	default:
		o.stateNumber("random_input_len", o.setting("random_input_len"))
		o.stateNumber("random_output_len", o.setting("random_output_len"))
		o.stateNumber("random_range_ratio", ratio)
		o.Notes = append(o.Notes, "With random_range_ratio below 1, SGLang's lengths are upper limits: "+
			"prompts and replies were shorter on average.")
	}
	for _, name := range slices.Sorted(maps.Keys(o.members)) {
		if strings.HasPrefix(name, "gsp_") { // the shape of generated-shared-prefix
			o.stateSetting(name, o.text(name))
		}
	}
	readSGLangServer(o)
	o.finishServing()
	o.clues = append(o.clues, clue{completed + o.value(metric.RequestsFailed), 0.1})
}

func readSGLangServer(o object) {
	o.stateText("model", o.text("server_info.served_model_name", "server_info.model_path"))
	o.stateText("revision", o.text("server_info.revision"))
	o.stateText("version", o.text("server_info.version"))
	if precision := o.text("server_info.quantization", "server_info.dtype"); precision != "auto" {
		o.stateText("precision", precisionName(precision))
	}
	o.stateText("cache", map[string]string{"true": "off", "false": "on"}[o.text("server_info.disable_radix_cache")])
	o.stateText("speculation", o.text("server_info.speculative_algorithm"))
	for _, name := range []string{"tp_size", "dp_size", "pp_size"} {
		o.stateNumber(name, o.setting("server_info."+name))
	}
	o.keepSettings(o.get("server_info"), settingsDepth)
}

// precisionName spells a format of weights as the method keys do.
func precisionName(name string) string {
	name = strings.ToLower(name)
	if short, ok := map[string]string{
		"half": "f16", "float16": "f16", "bfloat16": "bf16", "float": "f32", "float32": "f32",
	}[name]; ok {
		return short
	}
	return name
}
