package compile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/plan"
	"assay/internal/printout"
	"assay/pipelines/internal/printed"
	"assay/pipelines/internal/schema"
)

var publishedSpec = &schema.Spec{Type: "published", Name: schema.Named, Settings: []schema.Setting{
	{Name: "source", Type: str, Required: true, Doc: "the title or address of what printed it"},
	{Name: "measure", Type: reference("measure"), Doc: "the measure that reruns it"},
	{Name: "method", Type: custom("map of method keys"), Doc: "what the source states of all rows"},
	{Name: "columns", Type: listOf(str), Unset: "all of `file`", Doc: "cell keys, method keys and metrics"},
	{Name: "rows", Type: custom("list of lists"), Doc: "a value for each column"},
	{Name: "file", Type: str, Doc: "or a CSV file of them, whose header names the columns"},
	{
		Name: "metrics", Type: custom("map of maps"),
		Doc: "metrics of its own, as `{ NAME = { unit = \"ms\", better = \"lower\" } }`",
	},
	{Name: "claims", Type: custom("list of maps"), Doc: "the comparisons that the source draws"},
}}

// published is a published block on its way into the plan.
type published struct {
	plan.Published
	settings settings
	measure  *measure // that reruns it, or nil
	columns  []column
	places   []place // of each row
}

func (c *compiler) compilePublished() {
	for _, block := range c.root.All("published") {
		before := c.problems.Reports()
		s := c.settings(block, c.global)
		t := &published{settings: s, Published: plan.Published{
			Name: block.Name, Source: strings.TrimSpace(get[string](s, "source")), Measure: get[string](s, "measure"),
			Where: fmt.Sprintf("%s:%d", c.storedName(block.At.Filename), block.At.Start.Line),
		}}
		if s.has("source") && t.Source == "" {
			s.fail("source", "is empty. Figures need credit to where they were printed")
		}
		if s.has("measure") && c.find(s, "measure", "measure", t.Measure) != nil {
			t.measure = c.measureNamed(t.Measure)
		}
		method := compileMethod(s)
		written := readGrid(s)
		t.classify(written)
		for _, row := range written.rows {
			t.addRow(row, method)
		}
		sound := c.problems.Reports() == before && t.Rows != nil && s.sure("method", "measure", "metrics")
		t.compileClaims(sound && t.tellRowsApart())
		c.plan.Published = append(c.plan.Published, t.Published)
	}
}

func (t *published) addRow(written gridRow, method plan.Method) {
	row := plan.PublishedRow{Keys: plan.Selector{}, Method: maps.Clone(method), Figures: map[string]plan.Printed{}}
	for i, col := range t.columns {
		value := written.values[i]
		if value.IsNull() || value.Type() == cty.String && strings.TrimSpace(value.AsString()) == "" {
			continue
		}
		if err := t.setValue(&row, col, value, written.untyped); err != nil {
			t.failRow(written.place, written.outline.item(i).at, "Invalid value", sentence("%s %v", col.name, err))
		}
	}
	t.Rows, t.places = append(t.Rows, row), append(t.places, written.place)
}

func (t *published) failRow(row place, at hcl.Range, summary, detail string) {
	t.settings.c.problems.Add(at, summary, "In %s: %s", row.name, detail)
}

// setValue puts a method column among the keys too, until tellRowsApart has chosen.
func (t *published) setValue(row *plan.PublishedRow, col column, value cty.Value, untyped bool) error {
	if col.role == isUnknown {
		return nil
	}
	if col.role == isMetric {
		figure, err := parseFigure(value)
		if err == nil && col.shift != 0 {
			figure, err = shifted(figure, col.shift)
		}
		row.Figures[col.name] = figure
		return err
	}
	key, err := selectorType.Element.Convert(value)
	if err != nil {
		return err
	}
	swept, isSwept := t.sweptValue(col.name, key)
	if col.role == isMethod {
		converted, err := methodFields[col.name].Convert(value)
		switch {
		case err == nil:
			row.Method[col.name] = stated(converted)
			if _, isDuration := converted.(plan.Duration); !isDuration {
				key = stated(converted)
			}
		case !isSwept: // a sweep may use the name in another sense
			return err
		}
	} else if untyped {
		key = guessType(value.AsString())
	}
	if isSwept {
		key = swept
	}
	row.Keys[col.name] = key
	return nil
}

// sweptValue finds the value of the measure's key that a row means,
// so that neither quotes nor a trailing .0 can part them.
func (t *published) sweptValue(key string, written any) (any, bool) {
	if t.measure == nil {
		return nil, false
	}
	spelled := plan.FormatValue(written)
	if key == plan.KeyTarget {
		return spelled, true
	}
	number, err := strconv.ParseFloat(spelled, 64)
	for _, p := range t.measure.points {
		if value, has := p.params[key]; has &&
			(plan.FormatValue(value) == spelled || err == nil && value == any(number)) {
			return value, true
		}
	}
	return nil, false
}

// guessType reads a file's field as a number or a bool only if that spells it the same.
func guessType(text string) any {
	if number, err := strconv.ParseFloat(text, 64); err == nil && number-number == 0 &&
		plan.FormatValue(number) == text {
		return number
	}
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	return text
}

func parseFigure(value cty.Value) (plan.Printed, error) {
	if value.Type() == cty.Number {
		return plan.Printed{}, fmt.Errorf("must be in quotes, digit for digit as printed. "+
			"The digits say how it was rounded, and the bare number %s does not keep them", schema.Describe(value))
	}
	if value.Type() != cty.String {
		return plan.Printed{}, fmt.Errorf(`must be a figure in quotes, such as "6.34", not %s`, schema.Describe(value))
	}
	figure, err := printed.Parse(value.AsString())
	if err != nil {
		return figure, fmt.Errorf("has %s, which %w", schema.Describe(value), err)
	}
	return figure, nil
}

func shifted(figure plan.Printed, places int) (plan.Printed, error) {
	text, ok := printout.Shift(figure.Text, places)
	if !ok {
		return figure, errors.New("has a figure that is no plain number, so its unit cannot be changed")
	}
	return printed.Parse(text)
}

// tellRowsApart keeps as keys only those method columns that the measure sweeps or that the rows need,
// the earlier for choice. It reports whether the rows differ.
func (t *published) tellRowsApart() bool {
	for _, col := range t.columns {
		if col.role != isMetric {
			t.Keys = append(t.Keys, col.name)
		}
	}
	if first, second := t.alikeBy(t.Keys); second > 0 {
		t.failRow(t.places[second], t.places[second].at, "Duplicate row",
			"nothing tells it from "+t.places[first].name+". Add a column that does.")
		return false
	}
	for _, col := range slices.Backward(t.columns) {
		if col.role != isMethod || t.measure != nil && slices.Contains(t.measure.SweepKeys, col.name) {
			continue
		}
		fewer := slices.DeleteFunc(slices.Clone(t.Keys), func(key string) bool { return key == col.name })
		if _, second := t.alikeBy(fewer); second == 0 {
			t.Keys = fewer
			for _, row := range t.Rows {
				delete(row.Keys, col.name)
			}
		}
	}
	return true
}

// alikeBy gives the first two rows that agree in some keys, or zeros.
func (t *published) alikeBy(keys []string) (first, second int) {
	seen := map[string]int{}
	for i, row := range t.Rows {
		var identity strings.Builder
		for _, key := range keys {
			identity.WriteString(strconv.Quote(plan.FormatValue(row.Keys[key])))
		}
		if earlier, alike := seen[identity.String()]; alike {
			return earlier, i
		}
		seen[identity.String()] = i
	}
	return 0, 0
}

// tablesAlone reports whether the pipeline has published tables in place of measures.
func (c *compiler) tablesAlone() bool {
	return c.root.All("measure") == nil && !c.doubtful("measure") && c.root.All("published") != nil
}

func (c *compiler) checkTablesAlone() {
	if !c.tablesAlone() {
		return
	}
	idle := c.root.All("gate")
	for _, report := range c.root.All("report") {
		idle = append(idle, report.Blocks...)
	}
	for _, block := range idle {
		c.problems.Add(block.At, "Nothing to measure",
			"A %s needs a measure, and this pipeline has only published tables.", block.Type)
	}
}
