package write

import (
	"slices"

	"assay/internal/plan"
	"assay/pipelines/internal/adopt/campaign"
	"assay/pipelines/internal/adopt/value"
)

// variable is one that the pipeline declares.
type variable struct {
	name   string
	source value.Variable // the first that it stands for
	// value is its default, and small its value in a quick check. Either may be "".
	value, small string
}

// refer declares a variable once it is read. Those of a source that have one name and one value are one.
func (w *writer) refer(v *value.Variable) string {
	if v == w.Model {
		return "var.model"
	}
	if v.Swept {
		return "sweep." + w.sweepKey(v)
	}
	i := slices.IndexFunc(w.variables, func(known *variable) bool {
		return known.source.Name == v.Name && known.source.Default == v.Default && known.source.Unknown == v.Unknown
	})
	if i < 0 {
		i = len(w.variables)
		declared := w.declare(v.Name, value.Literal(v.Default), value.Literal(smallValue(v)))
		declared.source = *v
	}
	return "var." + w.variables[i].name
}

func (w *writer) declare(name string, full, small value.Value) *variable {
	v := &variable{name: w.variableNames.New(identifier(w.Mask(name))), value: w.scope.Any(full)}
	if spelt := w.scope.Any(small); spelt != v.value {
		v.small = spelt
	}
	w.variables = append(w.variables, v)
	return v
}

// sweepKey notes a swept variable's value in the run that is being written.
func (w *writer) sweepKey(v *value.Variable) string {
	key := identifier(w.Mask(v.Name))
	// Two loops may share a variable's name.
	for key == plan.KeyTarget || key == plan.KeyMeasure ||
		w.swept.Member(key).IsSet() && w.swept.Member(key).Text != v.Default {
		key += "_"
	}
	// The variable is kept for its Small, and is written as its value.
	fixed := &value.Variable{Default: v.Default, Small: v.Small}
	w.swept = w.swept.With(key, value.Of(fixed))
	return key
}

func smallValue(v *value.Variable) string {
	if v.Small > 0 && value.Of(v).Float() > v.Small {
		return value.Number(v.Small).Text
	}
	return v.Default
}

func (w *writer) declarations() []string {
	if len(w.Runs) == 0 {
		return nil
	}
	model := "default = " + w.quote(w.Model.Default)
	if w.Model.Unknown {
		model = ""
		w.Omit(unknown(w.Model.Default, "model"))
	} else if w.Model.Default == "" {
		model = "default = null"
	}
	client := plan.ClientAssay
	if w.onlyOriginal() {
		client = plan.ClientOriginal
	}
	blocks := []string{
		block(`variable "url"`, lines(`description = "a server that is already up; none is then started"`,
			"type = string", w.defaultURL(), "site = true")),
		block(`variable "model"`, lines("type = string", model)),
	}
	if w.keyed() {
		blocks = append(blocks, block(`variable "key"`, lines(
			`description = "the key of the server at url; give it as ASSAY_VAR_key"`,
			"type = string", "default = null", "sensitive = true")))
	}
	short := []string{`variable "client" { default = "` + client + `" }`, `variable "repeats" { default = 6 }`}
	for _, v := range w.variables {
		heading := `variable "` + v.name + `"`
		switch {
		case v.source.Unknown:
			w.Omit(unknown("${"+v.source.Name+"}", v.name))
			blocks = append(blocks, block(heading, "type = string"))
		case v.source.Secret:
			blocks = append(blocks, block(heading, lines("type = string", "default = null", "sensitive = true")))
		case v.source.Site:
			blocks = append(blocks, block(heading, lines("default = "+v.value, "site = true")))
		case slices.Contains([]byte(v.value), '\n'):
			blocks = append(blocks, block(heading, "default = "+v.value))
		default:
			short = append(short, heading+" { default = "+v.value+" }")
		}
	}
	return append(blocks, lines(short...))
}

func unknown(text, name string) campaign.LeftOut {
	return campaign.LeftOut{Where: "var." + name, Text: text, Why: "the source does not give it, so the run must"}
}

func (w *writer) onlyOriginal() bool {
	return !slices.ContainsFunc(w.Runs, func(run campaign.Run) bool { return run.Load.Request != nil })
}

func (w *writer) small() string {
	settings := []string{"# A quick check that the pipeline works, which says nothing of the published figures."}
	if len(w.Runs) > 0 {
		settings = append(settings, "repeats = 1")
	}
	for _, v := range w.variables {
		if v.small != "" {
			settings = append(settings, v.name+" = "+v.small)
		}
	}
	return lines(settings...) + "\n"
}
