package value

import (
	"slices"

	"github.com/tidwall/gjson"
)

// The constants of the pipeline language.
var (
	True  = Raw("true")
	False = Raw("false")
	Null  = Raw("null")
)

// List is a list.
func List(elements ...Value) Value { return compound(list, "", elements) }

// Object is a map with no members. With adds them, and they keep their order.
func Object() Value { return Value{form: object} }

// With gives a map with a member added or replaced. An unset member changes nothing.
func (v Value) With(key string, member Value) Value {
	if !member.IsSet() {
		return v
	}
	keys, parts := slices.Clone(v.keys), slices.Clone(v.parts)
	if i := slices.Index(keys, key); i >= 0 {
		parts[i] = member
	} else {
		keys, parts = append(keys, key), append(parts, member)
	}
	v = compound(object, "", parts)
	v.keys = keys
	return v
}

// Merge gives a map with all of another's members too.
func (v Value) Merge(other Value) Value {
	for i, key := range other.keys {
		v = v.With(key, other.parts[i])
	}
	return v
}

// Keys lists those of a map.
func (v Value) Keys() []string { return v.keys }

// Member gives that of a map, or the zero Value.
func (v Value) Member(key string) Value {
	if i := slices.Index(v.keys, key); i >= 0 {
		return v.parts[i]
	}
	return Value{}
}

// IsObject reports whether it is a map.
func (v Value) IsObject() bool { return v.form == object }

// longestJSON keeps the nesting of a value within reason, too.
const longestJSON = 8 << 10

// JSON reads a JSON text. It gives the zero Value if the text is not one, or is very long.
func JSON(text string) Value {
	if len(text) > longestJSON || !gjson.Valid(text) {
		return Value{}
	}
	return fromJSON(gjson.Parse(text))
}

func fromJSON(json gjson.Result) Value {
	switch {
	case json.IsArray():
		var elements []Value
		for _, element := range json.Array() {
			elements = append(elements, fromJSON(element))
		}
		return List(elements...)
	case json.IsObject():
		members := Object()
		json.ForEach(func(key, member gjson.Result) bool {
			members = members.With(key.Str, fromJSON(member))
			return true
		})
		return members
	case json.Type == gjson.String:
		return String(json.Str)
	}
	return Raw(json.Raw) // a number, true, false or null, which HCL spells alike
}

// Replace gives the value with another in place of each whole text in it that is old, at any depth of lists and maps.
func (v Value) Replace(old string, with Value) Value {
	if v.form != list && v.form != object {
		if v.Text == old && v.form != raw && v.form != unset {
			return with
		}
		return v
	}
	v.parts = slices.Clone(v.parts)
	for i, part := range v.parts {
		v.parts[i] = part.Replace(old, with)
	}
	return v
}
