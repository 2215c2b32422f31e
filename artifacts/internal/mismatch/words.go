package mismatch

import (
	"reflect"
	"slices"
	"strings"
)

// wordFields are the fields that only explain a value or a decision. A later release may word them otherwise.
var wordFields = []string{"missing", "message", caveats}

const caveats = "caveats"

// onlyWords reports whether a difference at a path changes no value and no decision.
// A caveat may be reworded, but not dropped.
func onlyWords(path string, stored, expected reflect.Value) bool {
	field := path[strings.LastIndex(path, ".")+1:]
	if !slices.Contains(wordFields, field) {
		return false
	}
	for _, value := range []reflect.Value{stored, expected} {
		// A user's metric may have such a name too.
		if value.IsValid() && value.Kind() != reflect.String && value.Type() != reflect.TypeFor[[]string]() {
			return false
		}
	}
	return field != caveats || lengthOf(stored) >= lengthOf(expected)
}

func lengthOf(list reflect.Value) int {
	if !list.IsValid() {
		return 0
	}
	return list.Len()
}
