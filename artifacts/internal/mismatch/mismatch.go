// Package mismatch finds where a stored value differs from the expected one, and names the places as JSON does.
package mismatch

import (
	"cmp"
	"encoding"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// tolerance allows for logarithms and powers, whose last bit differs between processors.
const tolerance = 1e-12

// Difference is one place at which two values differ.
type Difference struct {
	Path, Stored, Expected string
	// OnlyWords is set if it lies in a reason, a message or a caveat.
	OnlyWords bool
}

// Between compares values that are made of structs, maps with string keys, slices and scalars. Empty equals absent.
func Between(stored, expected any) []Difference {
	var found differences
	found.add("", reflect.ValueOf(stored), reflect.ValueOf(expected))
	return found
}

type differences []Difference

func (d *differences) add(path string, stored, expected reflect.Value) {
	stored, expected = content(stored), content(expected)
	if stored.IsValid() && expected.IsValid() && stored.Type() == expected.Type() {
		if first, second := members(stored), members(expected); first != nil {
			both := maps.Clone(first)
			maps.Copy(both, second)
			for _, name := range slices.Sorted(maps.Keys(both)) {
				d.add(strings.Trim(path+"."+name, "."), first[name], second[name])
			}
			return
		}
		if stored.CanFloat() &&
			math.Abs(stored.Float()-expected.Float()) <= tolerance*
				min(math.Abs(stored.Float()), math.Abs(expected.Float())) {
			return
		}
	}
	if a, b := spell(stored), spell(expected); a != b {
		*d = append(*d, Difference{path, a, b, onlyWords(path, stored, expected)})
	}
}

// content looks through pointers and interfaces. It is not valid if there is nothing.
func content(value reflect.Value) reflect.Value {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0 {
		return reflect.Value{}
	}
	return value
}

// members gives nil for a value that is compared whole.
func members(value reflect.Value) map[string]reflect.Value {
	if _, whole := value.Interface().(encoding.TextMarshaler); whole {
		return nil
	}
	named := map[string]reflect.Value{}
	switch value.Kind() {
	case reflect.Map:
		for key, member := range value.Seq2() {
			named[key.String()] = member
		}
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(value.Type()) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.IsExported() && !field.Anonymous {
				named[cmp.Or(name, strings.ToLower(field.Name))] = value.FieldByIndex(field.Index)
			}
		}
	default:
		return nil
	}
	return named
}

func spell(value reflect.Value) string {
	value = content(value)
	switch {
	case !value.IsValid():
		return "nothing"
	case value.CanFloat():
		return strconv.FormatFloat(value.Float(), 'f', -1, 64)
	case value.Kind() == reflect.String:
		return strconv.Quote(value.String())
	case value.Kind() == reflect.Slice:
		items := make([]string, value.Len())
		for i := range items {
			items[i] = spell(value.Index(i))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	named := members(value)
	if named == nil {
		return fmt.Sprint(value.Interface())
	}
	var items []string
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if !named[name].IsZero() {
			items = append(items, name+": "+spell(named[name]))
		}
	}
	return "{" + strings.Join(items, ", ") + "}"
}
