package write

import (
	"path"
	"slices"

	"assay/internal/plan"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/value"
)

func (w *writer) duration(seconds value.Value) string {
	if !seconds.IsSet() {
		return ""
	}
	return set("duration", value.Join(seconds, value.Literal("s")), w.scope.Text)
}

// warmup gives the settings of a load's warmup block, or "" if it has none.
func (w *writer) warmup(load *campaign.Load) string {
	warmup, number, reset := load.Warmup, w.scope.Number, ""
	if load.Request == nil {
		return ""
	}
	traffic := lines(set("requests", warmup.Requests, number), w.duration(warmup.Seconds))
	if traffic != "" {
		traffic = lines(traffic, set("clients", warmup.Clients, number),
			set("output_tokens", warmup.OutputTokens, number))
	}
	if warmup.Reset != "" {
		reset = block("reset", lines(`method = "POST"`, "path = "+w.quote(warmup.Reset)))
	}
	return join("\n\n", traffic, reset)
}

// loadBlocks gives a measure's load, request and original blocks.
func (w *writer) loadBlocks(load *campaign.Load) string {
	env := load.OriginalEnv
	if load.Keyed {
		env = env.With("OPENAI_API_KEY", value.Raw("var.key"))
	}
	if load.Request == nil {
		return w.original(load, env)
	}
	var settings []string
	for _, name := range load.Request.Settings.Keys() {
		spell := w.scope.Any
		if name == "headers" || name == "model" {
			spell = w.scope.Text
		}
		settings = append(settings, set(name, load.Request.Settings.Member(name), spell))
	}
	return join("\n\n", w.pace(load.Pace), block(`request "`+load.Request.Kind+`"`, lines(settings...)),
		w.original(load, env))
}

func (w *writer) original(load *campaign.Load, env value.Value) string {
	heading := "original"
	if load.Request == nil && !w.onlyOriginal() {
		heading = `request "command"`
	}
	tool := ""
	if program := path.Base(load.Original[0].Text); !slices.Contains(plan.Tools, program) {
		tool = "tool = " + w.quote(load.Tool)
	}
	return block(heading,
		lines("command = "+w.command(load.Original), tool, set("env", env, w.scope.Text), `timeout = "24h"`))
}

func (w *writer) pace(pace campaign.Pace) string {
	number := w.scope.Number
	length := lines(set("requests", pace.Requests, number), w.duration(pace.Seconds))
	if !pace.Rate.IsSet() {
		return block(`load "closed"`, lines(set("clients", pace.Clients, number), length))
	}
	exact := ""
	if pace.ExactRate {
		exact = "exact_rate = true"
	}
	return block(`load "open"`, lines(set("rate", pace.Rate, number), "arrivals = "+w.quote(pace.Arrivals),
		set("burstiness", pace.Burstiness, number), exact, set("max_in_flight", pace.Clients, number), length))
}
