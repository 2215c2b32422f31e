// Package export writes a run's figures and tables in the formats of other tools.
package export

import "github.com/samber/lo"

// Kind is the type of a column.
type Kind int

// The kinds. A JSON column holds lists and maps, as JSON text.
const (
	Int Kind = iota
	Float
	Bool
	Text
	JSON
)

// Column names one column of a sheet.
type Column struct {
	Name string
	Kind Kind
}

// Value is one cell, in the field for its column's kind. The zero Value is null.
type Value struct {
	Set   bool
	Bool  bool
	Int   int64
	Float float64
	Text  string
}

// Sheet is a flat table that is read once. A row is valid only during its call.
type Sheet struct {
	Columns []Column
	Rows    func(each func([]Value) error) error
}

func whole(n int) Value   { return Value{Set: true, Int: int64(n)} }
func truth(b bool) Value  { return Value{Set: true, Bool: b} }
func text(s string) Value { return Value{Set: s != "", Text: s} }

func number(x *float64) Value {
	if x == nil {
		return Value{}
	}
	return Value{Set: true, Float: *x}
}

func columns(kind Kind, names ...string) []Column {
	return lo.Map(names, func(name string, _ int) Column { return Column{name, kind} })
}
