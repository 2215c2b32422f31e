package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
)

// Convert gives a wholly known value as the Go type of its Form, or nil for null. An error is the
// end of a sentence that starts with the setting's name, and never holds a sensitive value.
func (t Type) Convert(value cty.Value) (any, error) {
	if value.IsNull() {
		return nil, nil
	}
	switch t.Form {
	case Text:
		return t.text(value)
	case Body:
		return t.payload(value)
	case List:
		return t.list(value)
	case Map:
		return t.mapping(value)
	}
	if secrets := Secrets(value); secrets != nil {
		return nil, fmt.Errorf("would put the sensitive variable %q in the run's files. "+
			"A secret may go only in a command, env, or the path, headers or body of a request. "+
			"If the value is public, write nonsensitive(...) around it", secrets[0])
	}
	switch t.Form {
	case Custom:
		return value, nil
	case Reference:
		return t.reference(value)
	case Key:
		if _, name, ok := referent(value); ok {
			return name, nil
		}
		return data(value)
	case Data:
		return data(value)
	}
	return t.scalar(value)
}

func (t Type) mismatch(value cty.Value) error {
	hint := ""
	if t.Form == List && t.Element.Form == Text && value.Type() == cty.String {
		hint = `. No shell splits it: write ["program", "argument"], or ["sh", "-c", "..."]`
	}
	if t.Form == Duration {
		hint = `. Write it in quotes, with a unit: "250ms", "20s", "1m30s"`
	}
	if t.Choices != nil && value.Type() == cty.String {
		if nearest := diag.Nearest(value.AsString(), t.Choices); nearest != "" {
			hint = fmt.Sprintf(". Did you mean %q?", nearest)
		}
	}
	return fmt.Errorf("must be %s, not %s%s", t.expected(), Describe(value), hint)
}

// Describe spells a value briefly, for a message.
func Describe(value cty.Value) string {
	switch {
	case value.ContainsMarked():
		return "a sensitive value"
	case value.IsNull():
		return "null"
	case expr.IsList(value):
		return "a list"
	case !value.IsWhollyKnown() && value.Type().IsPrimitiveType():
		return "a " + value.Type().FriendlyName()
	case !value.IsWhollyKnown():
		return "a map"
	case value.Type() == cty.String:
		return fmt.Sprintf("%.60q", value.AsString())
	case value.Type() == cty.Number:
		return value.AsBigFloat().Text('g', 15)
	case value.Type() == cty.Bool:
		return fmt.Sprint(value.True())
	}
	if blockType, name, ok := referent(value); ok {
		return blockType + "." + name
	}
	return "a map"
}

func (t Type) checkLate(text string) error {
	for _, p := range Placeholders(text) {
		if !slices.Contains(t.Late, p.family()) {
			return fmt.Errorf("cannot hold %s, which has a value only while the run is under way", p.Reference())
		}
	}
	return nil
}

func (t Type) text(value cty.Value) (plan.Text, error) {
	plain, _ := value.UnmarkDeep()
	converted, err := convert.Convert(plain, cty.String)
	if err != nil {
		return plan.Text{}, t.mismatch(value)
	}
	return plan.NewText(converted.AsString(), Secrets(value)...), t.checkLate(converted.AsString())
}

func (t Type) payload(value cty.Value) (Payload, error) {
	structured := !value.Type().IsPrimitiveType()
	if structured {
		encoded, err := stdlib.JSONEncode(value)
		if err != nil {
			return Payload{}, t.mismatch(value)
		}
		plain, marks := encoded.Unmark()
		escaped, err := EscapeColumns(plain.AsString())
		if err != nil {
			return Payload{}, err
		}
		value = cty.StringVal(escaped).WithMarks(marks)
	}
	text, err := t.text(value)
	return Payload{text, structured}, err
}

func (t Type) list(value cty.Value) (any, error) {
	plain, marks := value.Unmark()
	if !expr.IsList(plain) {
		if !t.Lone {
			return nil, t.mismatch(value)
		}
		plain = cty.TupleVal([]cty.Value{plain})
	}
	items := []any{}
	for i, element := range plain.AsValueSlice() {
		item, err := t.Element.Convert(element.WithMarks(marks))
		if err != nil {
			return nil, fmt.Errorf("has an element, number %d, that %w", i+1, err)
		}
		if item == nil && !t.Lone {
			return nil, fmt.Errorf("has an element, number %d, that is null", i+1)
		}
		if item != nil {
			items = append(items, item)
		}
	}
	return items, nil
}

func (t Type) mapping(value cty.Value) (any, error) {
	if !expr.IsMap(value) {
		return nil, t.mismatch(value)
	}
	if value.IsMarked() {
		return nil, errors.New("has keys that depend on a sensitive variable. Only its values may")
	}
	items := map[string]any{}
	for key, element := range value.Elements() {
		if err := (Type{}).checkLate(key.AsString()); err != nil {
			return nil, fmt.Errorf("has a key that %w", err)
		}
		item, err := t.Element.Convert(element)
		if err != nil {
			return nil, fmt.Errorf("has an entry %.60q that %w", key.AsString(), err)
		}
		if keepsNull := t.Element.Form == Data || t.Element.Form == Key; item != nil || keepsNull {
			items[key.AsString()] = item
		}
	}
	return items, nil
}

// reference takes a block's name in quotes too. The caller checks that there is such a block.
func (t Type) reference(value cty.Value) (any, error) {
	if value.Type() == cty.String {
		return strings.TrimPrefix(value.AsString(), t.Of+"."), t.checkLate(value.AsString())
	}
	if blockType, name, ok := referent(value); ok && blockType == t.Of {
		return name, nil
	}
	return nil, t.mismatch(value)
}

func (t Type) scalar(value cty.Value) (any, error) {
	if value.Type() == cty.String {
		if err := t.checkLate(value.AsString()); err != nil {
			return nil, err
		}
	}
	want := map[Form]cty.Type{
		String: cty.String, Duration: cty.String, Bool: cty.Bool, Int: cty.Number, Number: cty.Number,
	}[t.Form]
	converted, err := convert.Convert(value, want)
	if err != nil {
		return nil, t.mismatch(value)
	}
	switch t.Form {
	case Bool:
		return converted.True(), nil
	case String:
		if t.Choices == nil || slices.Contains(t.Choices, converted.AsString()) {
			return converted.AsString(), nil
		}
	case Duration:
		if d, err := time.ParseDuration(converted.AsString()); err == nil && t.holds(float64(d)) {
			return plan.Duration(d), nil
		}
	case Number:
		if number, _ := converted.AsBigFloat().Float64(); t.holds(number) {
			return number, nil
		}
	case Int:
		// Rounding to a float64 first lets 0.1 * 30 be the whole number that it looks like.
		if number, _ := converted.AsBigFloat().Float64(); t.holds(number) && number == float64(int64(number)) {
			return int64(number), nil
		}
	}
	return nil, t.mismatch(value)
}

func (t Type) holds(number float64) bool { return number >= t.Min && number <= t.Max }

func data(value cty.Value) (any, error) {
	switch {
	case value.IsNull():
		return nil, nil
	case value.Type() == cty.String:
		return value.AsString(), Type{}.checkLate(value.AsString())
	case value.Type() == cty.Bool:
		return value.True(), nil
	case value.Type() == cty.Number:
		number, _ := value.AsBigFloat().Float64()
		if exact, accuracy := value.AsBigFloat().Int64(); accuracy == 0 && int64(number) != exact ||
			number >= 1<<63 && number < 1e20 {
			return nil, fmt.Errorf("holds %s, a whole number too long to store exactly. Write it in quotes",
				value.AsBigFloat().Text('f', 0))
		}
		return number, nil
	}
	if _, _, ok := referent(value); ok {
		return nil, fmt.Errorf("must hold plain values, not the reference %s. Its .name is one", Describe(value))
	}
	list, object := []any{}, map[string]any{}
	for key, element := range value.Elements() {
		item, err := data(element)
		if err != nil {
			return nil, err
		}
		if expr.IsList(value) {
			list = append(list, item)
		} else {
			object[key.AsString()] = item
		}
	}
	if expr.IsList(value) {
		return list, nil
	}
	return object, nil
}
