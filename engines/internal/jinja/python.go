package jinja

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/ardanlabs/jinja"
	"github.com/tidwall/gjson"
)

// whitespace is what Python strips, which is a little more than Go does.
const whitespace = " \t\n\v\f\r\x1c\x1d\x1e\x1f\u0085\u00a0\u1680" +
	"\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u2028\u2029\u202f\u205f\u3000"

type function = func(args []jinja.Value, named map[string]jinja.Value) (jinja.Value, error)

// functions take the place of the library's. One that is given too few arguments panics, which Render reports.
var functions = map[string]function{
	"_trim": trim, "_string": toString, "_tojson": toJSON, "range": boundedRange, "strftime_now": strftimeNow,
}

//nolint:unparam // the library fixes the signature
func trim(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	cutset := whitespace
	if len(args) > 1 {
		cutset = args[1].AsString()
	}
	return jinja.NewString(strings.Trim(str(args[0]), cutset)), nil
}

//nolint:unparam // the library fixes the signature
func toString(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	return jinja.NewString(str(args[0])), nil
}

func str(value jinja.Value) string {
	switch {
	case value.IsString():
		return value.AsString()
	case value.IsFloat():
		return formatFloat(value.AsFloat())
	case value.IsUndefined():
		return ""
	}
	return value.String()
}

func boundedRange(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	start, stop, step := int64(0), args[0].AsInt(), int64(1)
	if len(args) > 1 {
		start, stop = stop, args[1].AsInt()
	}
	if len(args) > 2 {
		step = args[2].AsInt()
	}
	var items []jinja.Value
	for i := start; step >= 0 && i < stop || step <= 0 && i > stop; i += step {
		if len(items) == maxRange {
			return jinja.None(), fmt.Errorf("a range may have at most %d items", maxRange)
		}
		items = append(items, jinja.NewInt(i))
	}
	return jinja.NewList(items), nil
}

// today is the date that Llama 3's templates fall back on. With the real one, no prompt could be sent again.
var today = strings.NewReplacer("%Y", "2024", "%y", "24", "%m", "07", "%B", "July", "%b", "Jul", "%d",
	"26", "%-d", "26",
	"%A", "Friday", "%a", "Fri", "%H", "00", "%M", "00", "%S", "00", "%%", "%")

//nolint:unparam // the library fixes the signature
func strftimeNow(args []jinja.Value, _ map[string]jinja.Value) (jinja.Value, error) {
	return jinja.NewString(today.Replace(args[0].AsString())), nil
}

// fromJSON keeps the order of keys, and tells integers from floats, as Python does.
func fromJSON(from gjson.Result) jinja.Value {
	switch {
	case from.IsObject():
		object := jinja.NewDict()
		for key, member := range from.ForEach {
			object.AsDict().Set(key.Str, fromJSON(member))
		}
		return object
	case from.IsArray():
		list := jinja.NewList(nil)
		for _, item := range from.ForEach {
			list.AsList().Append(fromJSON(item))
		}
		return list
	case from.Type != gjson.Number:
		return jinja.FromGoValue(from.Value())
	case strings.ContainsAny(from.Raw, ".eE"):
		return jinja.NewFloat(from.Num)
	}
	return jinja.NewInt(from.Int())
}

// toJSON is Python's json.dumps without ensure_ascii. The library's sorts keys when it indents, and writes 1.0 as 1.
func toJSON(args []jinja.Value, named map[string]jinja.Value) (jinja.Value, error) {
	if len(args) > 1 || named["ensure_ascii"].IsTruthy() || named["sort_keys"].IsTruthy() {
		return jinja.None(), errors.New("tojson supports only indent and separators, by name")
	}
	comma, colon := ", ", ": "
	if separators := named["separators"]; separators.IsList() {
		comma, colon = separators.AsList().Get(0).AsString(), separators.AsList().Get(1).AsString()
	}
	text := dump(args[0], comma, colon, 0)
	if !named["indent"].IsInt() {
		return jinja.NewString(text), nil
	}
	var indented bytes.Buffer
	err := json.Indent(&indented, []byte(text), "", strings.Repeat(" ", int(named["indent"].AsInt())))
	return jinja.NewString(indented.String()), err
}

func dump(value jinja.Value, comma, colon string, depth int) string {
	var parts []string
	switch {
	case depth > maxStackFrames:
		panic(errors.New("tojson was given a value that holds itself"))
	case value.IsDict():
		for _, key := range value.AsDict().Keys {
			parts = append(parts, quote(key)+colon+dump(value.AsDict().Data[key], comma, colon, depth+1))
		}
		return "{" + strings.Join(parts, comma) + "}"
	case value.IsList():
		for _, item := range value.AsList().Items {
			parts = append(parts, dump(item, comma, colon, depth+1))
		}
		return "[" + strings.Join(parts, comma) + "]"
	case value.IsString():
		return quote(value.AsString())
	case value.IsFloat():
		return formatFloat(value.AsFloat())
	case value.IsInt(), value.IsBool():
		return strings.ToLower(value.String())
	}
	return "null"
}

func quote(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // every string encodes
	return strings.TrimSuffix(quoted.String(), "\n")
}

// formatFloat is Python's repr.
func formatFloat(x float64) string {
	switch size := math.Abs(x); {
	case size >= 1e16 || size > 0 && size < 1e-4:
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
