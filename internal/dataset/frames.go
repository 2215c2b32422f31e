package dataset

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"
	"github.com/tidwall/gjson"
)

// field is a named value of a JSON row.
type field struct {
	name  string
	value gjson.Result
}

func fieldsOf(object gjson.Result) (fields []field) {
	if object.IsObject() {
		for name, value := range object.ForEach {
			fields = append(fields, field{name.Str, value})
		}
	}
	return fields
}

func namesOf(fields []field) []string {
	return lo.Map(fields, func(f field, _ int) string { return f.name })
}

// unnamed names the values of a row that is a list by their places, as pandas does. A lone value is a text.
func unnamed(values []gjson.Result) []field {
	if len(values) == 1 {
		return []field{{textColumn, values[0]}}
	}
	return lo.Map(values, func(value gjson.Result, i int) field { return field{strconv.Itoa(i), value} })
}

// frameRows gives the rows of an object in which pandas' to_json has laid a table out by "split",
// "columns" or "index". It gives none for any other object.
func frameRows(object gjson.Result) ([][]field, error) {
	outer := fieldsOf(object)
	names := namesOf(outer)
	has := func(name string) bool { return slices.Contains(names, name) }
	switch {
	case len(outer) == 0:
		return nil, nil
	case len(outer) <= 3 && (has("columns") || has("name") && has("index")) && object.Get("data").IsArray():
		return splitRows(object)
	case !slices.ContainsFunc(outer, func(f field) bool { return !f.value.IsObject() }):
		return nestedRows(outer), nil
	case !areNumbers(names):
		return nil, nil
	}
	rows := make([][]field, len(outer)) // of a Series
	for i, f := range outer {
		rows[i] = []field{{textColumn, f.value}}
	}
	return rows, nil
}

func splitRows(object gjson.Result) (rows [][]field, err error) {
	columns := object.Get("columns")
	names := columns.Array()
	if !columns.Exists() { // a Series
		names = []gjson.Result{object.Get("name")}
	}
	for _, data := range object.Get("data").ForEach {
		values := []gjson.Result{data}
		if columns.Exists() {
			values = data.Array()
		}
		if len(values) != len(names) {
			return nil, fmt.Errorf("row %d of \"data\" has %d values for %d columns", len(rows)+1,
				len(values), len(names))
		}
		row := unnamed(values)
		for i, name := range names {
			if name.Type == gjson.String {
				row[i].name = name.Str
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// nestedRows reads an object of objects. Rows are labelled by numbers, unless the frame had an
// index of its own: the columns are then on the side that has a name which this package knows.
func nestedRows(outer []field) (rows [][]field) {
	inner := lo.Map(outer, func(f field, _ int) []field { return fieldsOf(f.value) })
	outerNames, innerNames := namesOf(outer), namesOf(inner[0])
	aligned := !slices.ContainsFunc(inner, func(fields []field) bool {
		return !slices.Equal(namesOf(fields), innerNames)
	})
	labelled := aligned && len(outer) > 1 && anyKnown(outerNames) != anyKnown(innerNames)
	if aligned && areNumbers(innerNames) || labelled && anyKnown(outerNames) {
		rows = make([][]field, len(innerNames))
		for column, cells := range inner {
			for i, cell := range cells {
				rows[i] = append(rows[i], field{outerNames[column], cell.value})
			}
		}
		return rows
	}
	if labelled || areNumbers(outerNames) {
		return inner
	}
	return nil
}

func areNumbers(names []string) bool {
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !numeric.MatchString(name) })
}

func anyKnown(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return knownNames[fold(name)] })
}
