package schema

import (
	"slices"
	"time"

	"assay/internal/plan"
)

// Root describes a source file. A new kind of provision, load, request, scrape or plot is one more Spec in it.
var Root = &Spec{Blocks: slices.Concat(
	[]*Spec{Pipeline, variable, locals, host},
	provisions(),
	[]*Spec{warmup, measure, gate, report, published, waive},
)}

func seconds(n int) plan.Duration { return plan.Duration(time.Duration(n) * time.Second) }

// Pipeline describes the pipeline block, whose defaults hold even if it is left out.
var Pipeline = &Spec{Type: "pipeline", Name: Titled, Single: true, Settings: []Setting{
	{Name: "question", Type: str, Doc: "what the campaign asks; it heads the report"},
	{Name: "requires", Type: str, Doc: "the versions of assay that may run it, such as `\">= 0.1, < 1.0\"`"},
	{Name: "seed", Type: whole(0, 1<<53), Default: int64(1), Doc: "the seed of arrivals and inputs"},
	{Name: "telemetry_interval", Type: span, Default: plan.Duration(250 * time.Millisecond), Doc: "time between samples of the cards and the host"},
	{Name: "tolerance", Type: custom("number, or map of numbers"), Unset: "`0.1`", Doc: "the relative change that a rerun may show, by metric name or `default`"},
	{Name: "absolute_tolerance", Type: mapOf(number(0, 1e300)), Doc: "in its place, the change that a rerun may show in a metric's own unit, by metric name; for values at or below zero"},
}}

var variable = &Spec{Type: "variable", Name: Named, Settings: []Setting{
	{Name: "type", Type: syntax("type"), Unset: "that of a string, number or bool `default`", Doc: "`string`, `number`, `bool`, `any`, `list(T)`, `set(T)`, `map(T)`, `tuple([...])` or `object({...})`"},
	{Name: "default", Type: syntax("any"), Unset: "a value must be given", Doc: "its value unless another is given"},
	{Name: "description", Type: str, Doc: "what it is for"},
	{Name: "sensitive", Type: boolean, Default: false, Doc: "keep the value out of every file and message"},
	{Name: "random", Type: boolean, Default: false, Doc: "it is sensitive and, unless a value is given, a token is drawn for each run"},
	{Name: "site", Type: boolean, Default: false, Doc: "the value belongs to a machine, not to the method: a path, a host"},
}}

var locals = &Spec{Type: "locals", Open: true}
