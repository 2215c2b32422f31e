package schema

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"assay/internal/plan"
)

// Manual names a type in the manual.
func (t Type) Manual() string {
	if t.Phrase != "" {
		return t.Phrase
	}
	switch t.Form {
	case Int:
		return "whole number, " + t.bounds()
	case Number:
		return "number, " + t.bounds()
	case Reference:
		return "`" + t.Of + ".NAME`"
	case List:
		return "list of " + t.Element.Manual()
	case Map:
		return "map of " + t.Element.Manual()
	}
	if t.Choices != nil {
		return "`\"" + strings.Join(t.Choices, "\"`, `\"") + "\"`"
	}
	return map[Form]string{
		String: "string", Text: "text", Body: "text, map or list", Bool: "bool", Duration: "duration",
		Data: "any", Key: "any",
	}[t.Form]
}

func (t Type) bounds() string {
	if t.Max > 1e21 { // too long to spell out
		return fmt.Sprint(t.Min, " to ", t.Max)
	}
	return plan.FormatValue(t.Min) + " to " + plan.FormatValue(t.Max)
}

// expected names a type in a message.
func (t Type) expected() string {
	switch {
	case t.Choices != nil:
		return "one of " + strings.ReplaceAll(t.Manual(), "`", "")
	case t.Form == Int:
		return "a whole number from " + t.bounds()
	case t.Form == Number:
		return "a number from " + t.bounds()
	case t.Form == Duration:
		return fmt.Sprintf("a duration from %v to %.0fh", time.Duration(t.Min), time.Duration(t.Max).Hours())
	case t.Form == Reference:
		return "a reference such as " + t.Of + ".NAME"
	}
	return cmp.Or(map[Form]string{Bool: "true or false", List: "a list", Map: "a map"}[t.Form], "a string")
}
