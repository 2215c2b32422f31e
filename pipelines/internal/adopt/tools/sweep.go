package tools

import (
	"math"
	"slices"
	"strings"

	"assay/pipelines/internal/adopt/value"
)

// Sweep finds the runs of a client that differ only in numbers, as those of a list of commands do. Each number that
// differs becomes a swept variable, named after its flag, so that they are one measure, as if a loop had made them.
func Sweep(runs []*Options) {
	alike := map[string][]*Options{}
	for _, o := range runs {
		alike[o.shape()] = append(alike[o.shape()], o)
	}
	for _, group := range alike {
		numbers := make([][]*option, len(group))
		for i, o := range group {
			o.spellAs(group[0])
			numbers[i] = slices.DeleteFunc(o.kept(), func(given *option) bool { return !given.isNumber() })
		}
		for j, first := range numbers[0] {
			differs := func(other []*option) bool { return other[j].values[0].Text != first.values[0].Text }
			if !slices.ContainsFunc(numbers, differs) {
				continue
			}
			for _, own := range numbers {
				name := strings.TrimLeft(own[j].name, "-")
				swept := &value.Variable{Name: name, Default: own[j].values[0].Text, Swept: true}
				own[j].values = []value.Value{value.Of(swept)}
			}
		}
	}
}

// spellAs gives the flags the order and the spelling that they have in a command of the same shape.
func (o *Options) spellAs(model *Options) {
	order := slices.Clone(model.list)
	place := func(given *option) int {
		return slices.IndexFunc(order, func(other *option) bool { return other.name == given.name })
	}
	slices.SortStableFunc(o.list, func(a, b *option) int { return place(a) - place(b) })
	for _, given := range o.list {
		if i := place(given); i >= 0 {
			given.spelt = order[i].spelt
		}
	}
}

// kept lists the options that the original command keeps, by name.
func (o *Options) kept() []*option {
	f := o.client.flags
	kept := slices.DeleteFunc(slices.Clone(o.list), func(given *option) bool { return f.has(f.dropped, given.name) })
	slices.SortStableFunc(kept, func(a, b *option) int { return strings.Compare(a.name, b.name) })
	return kept
}

func (given *option) isNumber() bool {
	if len(given.values) != 1 || given.name == "" {
		return false
	}
	v := given.values[0]
	return len(v.Variables()) == 0 && !math.IsNaN(v.Float()) && !math.IsInf(v.Float(), 0)
}

// shape is the same for commands that differ only in numbers.
func (o *Options) shape() string {
	words := value.Texts(o.program)
	for _, given := range o.kept() {
		words = append(words, given.name)
		if !given.isNumber() {
			words = append(words, value.Texts(given.values)...)
		}
	}
	return strings.Join(words, "\x00")
}

// Split gives a run for each value of a flag that takes a list, such as AIPerf's --concurrency 1,8.
// Any other run is alone.
func (o *Options) Split() []*Options {
	for i, given := range o.list {
		if len(given.values) != 1 || !slices.Contains(o.client.lists, given.name) {
			continue
		}
		items := given.values[0].Split(",")
		if len(items) == 1 || len(items) > longestList {
			continue
		}
		runs := make([]*Options, len(items))
		for j, item := range items {
			run := *o
			run.list = make([]*option, len(o.list))
			for k, other := range o.list {
				own := *other
				run.list[k] = &own
			}
			run.list[i].values, runs[j] = []value.Value{item}, &run
		}
		return runs
	}
	return []*Options{o}
}

const longestList = 64
