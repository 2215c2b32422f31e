// Package value holds what a source says, both as the text that it comes to there and as the variables and arithmetic
// that made it. A pipeline can then be given the variables, and follow when one of them is changed.
package value

import (
	"math"
	"strconv"
	"strings"
)

// Value is a text or a number, or a list or a map of them. The zero Value is unset.
type Value struct {
	// Text is what it comes to in the source. A variable with no value stands in it as ${NAME}.
	Text string

	form     form
	variable *Variable
	operator string // or function
	parts    []Value
	keys     []string
	unknown  bool
	size     int // of the tree below it
}

type form int

const (
	unset form = iota
	literal
	quoted // a literal that is a string even if it looks like a number
	raw
	reference
	joined
	arithmetic
	call
	choice
	list
	object
)

// Variable is a name that the source gives to a value.
type Variable struct {
	Name    string
	Default string
	// Unknown is set if the source does not give its value, and the user must.
	Unknown bool
	// Swept is set if Default is its value in one turn of a loop.
	Swept bool
	// Pinned is set once its value has decided something that a pipeline cannot decide again. It is then written out.
	Pinned bool
	// Secret is set if it is a key. It has no default, and is null unless the user gives it.
	Secret bool
	// Site is set if it is a path on the author's machine.
	Site bool
	// Small, if not zero, is the most that it should be in a quick check.
	Small float64
}

// Literal is a text, which is written as a number where it is one.
func Literal(text string) Value { return Value{Text: text, form: literal} }

// String is a text that is never written as a number.
func String(text string) Value { return Value{Text: text, form: quoted} }

// Number is a number.
func Number(number float64) Value { return Literal(strconv.FormatFloat(number, 'f', -1, 64)) }

// Raw is an expression of the pipeline language, such as self.port. No text of a source may be in it.
func Raw(expression string) Value { return Value{Text: expression, form: raw} }

// Of reads a variable.
func Of(v *Variable) Value {
	if v.Unknown {
		return Value{Text: "${" + v.Name + "}", form: reference, variable: v, unknown: true}
	}
	return Value{Text: v.Default, form: reference, variable: v}
}

// Choose is one value where a condition of the pipeline language holds, as it does in the source, and else another.
func Choose(condition string, then, otherwise Value) Value {
	v := compound(choice, condition, []Value{then, otherwise})
	v.Text = then.Text
	return v
}

// Literals makes the words of a command.
func Literals(texts ...string) []Value {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i] = Literal(text)
	}
	return values
}

// Texts gives the Text of each.
func Texts(values []Value) []string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = v.Text
	}
	return texts
}

func compound(f form, operator string, parts []Value) Value {
	v := Value{form: f, operator: operator, parts: parts}
	for _, part := range parts {
		v.unknown = v.unknown || part.unknown
		v.size += part.size + 1
	}
	return v
}

// largestTree bounds an expression. Past it, its variables are pinned and only its text is kept.
const largestTree = 200

func bounded(v Value) Value {
	if v.size <= largestTree {
		return v
	}
	if v.unknown {
		return Of(&Variable{Name: "computed", Unknown: true})
	}
	return Literal(v.Pin())
}

// Join puts texts one after another.
func Join(values ...Value) Value {
	var parts []Value
	var text strings.Builder
	for _, v := range values {
		text.WriteString(v.Text)
		for _, part := range v.Parts() {
			last := len(parts) - 1
			switch {
			case part.Text == "" && part.form != reference:
			case last >= 0 && part.form == literal && parts[last].form == literal:
				parts[last].Text += part.Text
			default:
				parts = append(parts, part)
			}
		}
	}
	switch len(parts) {
	case 0:
		return Literal("")
	case 1:
		return parts[0]
	}
	v := compound(joined, "", parts)
	v.Text = text.String()
	return bounded(v)
}

// Parts gives the texts that were joined, or else the value alone.
func (v Value) Parts() []Value {
	if v.form == joined {
		return v.parts
	}
	return []Value{v}
}

// Cut is strings.Cut. A variable whose value holds the separator is pinned.
func (v Value) Cut(separator string) (before, after Value, found bool) {
	parts := v.Parts()
	for i, part := range parts {
		left, right, found := strings.Cut(part.Text, separator)
		if found && !part.unknown && part.form != raw {
			part.Pin()
			before = Join(Join(parts[:i]...), Literal(left))
			return before, Join(Literal(right), Join(parts[i+1:]...)), true
		}
	}
	return v, Value{}, false
}

// Split is strings.Split.
func (v Value) Split(separator string) (fields []Value) {
	for more := true; more; {
		var field Value
		field, v, more = v.Cut(separator)
		fields = append(fields, field)
	}
	return fields
}

var operators = map[string]func(a, b float64) float64{
	"+": func(a, b float64) float64 { return a + b },
	"-": func(a, b float64) float64 { return a - b },
	"*": func(a, b float64) float64 { return a * b },
	"/": func(a, b float64) float64 { return a / b },
	"%": math.Mod,
}

// Compute applies one of + - * / %. What is no number gives NaN.
func Compute(a Value, operator string, b Value) Value {
	neutral := map[string]string{"+": "0", "-": "0", "*": "1", "/": "1"}[operator]
	switch {
	case b.form == literal && b.Text == neutral:
		return a
	case a.form == literal && a.Text == neutral && (operator == "+" || operator == "*"):
		return b
	}
	return computed(compound(arithmetic, operator, []Value{a, b}), operators[operator](a.Float(), b.Float()))
}

var functions = map[string]func(numbers ...float64) float64{
	"floor": func(n ...float64) float64 { return math.Floor(n[0]) },
	"ceil":  func(n ...float64) float64 { return math.Ceil(n[0]) },
	"min":   func(n ...float64) float64 { return min(n[0], n[1]) },
	"max":   func(n ...float64) float64 { return max(n[0], n[1]) },
}

// Call applies floor or ceil to one number, or min or max to two.
func Call(function string, arguments ...Value) Value {
	numbers := make([]float64, len(arguments))
	for i, argument := range arguments {
		numbers[i] = argument.Float()
	}
	return computed(compound(call, function, arguments), functions[function](numbers...))
}

func computed(v Value, result float64) Value {
	v.Text = Number(result).Text
	if v.unknown {
		v.Text = "$((" + strings.Join(Texts(v.parts), " "+v.operator+" ") + "))"
	}
	return bounded(v)
}

// IsSet reports whether it is any value but the zero one.
func (v Value) IsSet() bool { return v.form != unset }

// Known reports whether the source gives all that it is made from.
func (v Value) Known() bool { return !v.unknown }

// Float gives its number, or NaN.
func (v Value) Float() float64 {
	number, err := strconv.ParseFloat(v.Text, 64)
	if err != nil {
		return math.NaN()
	}
	return number
}

// Variables lists those that it reads and that are not pinned.
func (v Value) Variables() (variables []*Variable) {
	if v.variable != nil && !v.variable.Pinned {
		return []*Variable{v.variable}
	}
	for _, part := range v.parts {
		variables = append(variables, part.Variables()...)
	}
	return variables
}

// Pin gives its text to a caller who decides something by it.
func (v Value) Pin() string {
	for _, variable := range v.Variables() {
		variable.Pinned = !variable.Unknown
	}
	return v.Text
}

// Or gives the value, or another if it is unset.
func (v Value) Or(other Value) Value {
	if v.IsSet() {
		return v
	}
	return other
}
