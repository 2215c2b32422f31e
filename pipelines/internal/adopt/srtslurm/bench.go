package srtslurm

import (
	"slices"
	"strings"

	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/tools"
	"assay/pipelines/internal/adopt/value"
)

// words makes a command of strings, which are split at spaces, and of values.
func words(parts ...any) (command []value.Value) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			command = append(command, value.Literals(strings.Fields(part)...)...)
		case value.Value:
			command = append(command, part)
		case []value.Value:
			command = append(command, part...)
		}
	}
	return command
}

// loads gives sa-bench's at each concurrency.
func (r *recipe) loads() (loads []*campaign.Load) {
	var counts []value.Value
	for _, item := range r.Get("benchmark", "concurrencies").OneOrMore() {
		counts = append(counts, r.point.fill(item.Text()).Split("x")...)
	}
	const mostCounts = 64
	if len(counts) == 0 || len(counts) > mostCounts {
		r.refuse(r.Get("benchmark"), "it needs from 1 to 64 concurrencies")
		return nil
	}
	for _, count := range counts {
		if len(count.Variables()) == 0 {
			count = value.Of(&value.Variable{Name: "concurrency", Default: count.Text, Swept: len(counts) > 1})
		}
		loads = append(loads, r.load(count))
	}
	return loads
}

// load follows sa-bench's bench.sh, which runs a copy of InferenceX's client twice: to warm up, and to measure.
func (r *recipe) load(clients value.Value) *campaign.Load {
	benchmark := r.Get("benchmark")
	setting := func(key, otherwise string) value.Value { return r.point.fill(benchmark.Get(key).Or(otherwise)) }
	// With url, the server is not one that was given the recipe's name for the model.
	model := r.servedName()
	if model.Text != r.Model.Default {
		model = value.Choose("var.url == null", model, value.Of(r.Model))
	}
	dataset := setting("dataset_name", "random")
	args := words("python3 -u src/srtctl/benchmarks/scripts/sa-bench/benchmark_serving.py --model", model,
		"--tokenizer", value.Of(r.Model), "--backend dynamo --endpoint /v1/completions --disable-tqdm --dataset-name",
		dataset, "--num-prompts", value.Compute(clients, "*", setting("num_prompts_mult", "10")),
		"--ignore-eos --request-rate", setting("req_rate", "inf"), "--max-concurrency", clients, "--trust-remote-code")
	if dataset.Text == "random" {
		if !benchmark.Get("isl").IsSet() || !benchmark.Get("osl").IsSet() {
			r.refuse(benchmark, "it needs an isl and an osl")
		}
		args = words(args, "--random-input-len", setting("isl", ""), "--random-output-len", setting("osl", ""),
			"--random-range-ratio", setting("random_range_ratio", "0.8"))
	}
	for _, key := range []string{"dataset_path", "custom_tokenizer"} {
		if given := setting(key, ""); given.Text != "" {
			args = words(args, "--"+strings.ReplaceAll(key, "_", "-"), given)
		}
	}
	if strings.EqualFold(setting("use_chat_template", "true").Pin(), "true") {
		args = words(args, "--use-chat-template")
	}
	load, leftOut := tools.Read(campaign.Command{
		Where: benchmark.Where(), Text: "sa-bench", Args: args,
	}).Client.Load(nil)
	r.Campaign.Omit(leftOut...)
	if benchmark.Get("reuse_http_connections").Text() == "true" {
		load.Original = words(load.Original, "--reuse-http-connections")
	}

	// Each run of the client starts with one request that tests the server.
	load.Warmup.Requests = value.Number(1)
	if turns := setting("num_warmup_mult", "2"); turns.Text != "0" {
		count := value.Compute(clients, "*", turns)
		load.Warmup.Requests = value.Compute(count, "+", value.Number(2))
		load.Original = slices.Concat([]value.Value{value.Literal("sh"), value.Literal("-c"), value.Literal(warmFirst),
			count}, load.Original)
		r.Campaign.Omit(campaign.LeftOut{
			Where: benchmark.Where(), Text: "sa-bench",
			Why: "it paces its warm-up at 250 requests a second, and assay sends as many with no pace",
		})
	}
	if load.Pace.Rate.IsSet() {
		load.Warmup.Clients = clients
	}
	return load
}

// warmFirst runs a client twice. Of a flag that is repeated, the last counts.
const warmFirst = `"$@" --num-prompts "$0" --request-rate 250 && exec "$@"`
