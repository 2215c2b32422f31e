package expr

import (
	"encoding/base64"
	"errors"
	"maps"
	"math"
	"net/url"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/samber/lo"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Functions gives the language's functions by name. All are pure.
func Functions() map[string]function.Function { return maps.Clone(functions) }

var functions = map[string]function.Function{
	"abs":   stdlib.AbsoluteFunc,
	"ceil":  stdlib.CeilFunc,
	"floor": stdlib.FloorFunc,
	"log":   onNumbers(logarithm, "number", "base"),
	"max":   stdlib.MaxFunc,
	"min":   stdlib.MinFunc,
	"pow":   onNumbers(func(x []float64) float64 { return math.Pow(x[0], x[1]) }, "number", "power"),
	"sqrt":  onNumbers(func(x []float64) float64 { return math.Sqrt(x[0]) }, "number"),

	"base64encode": onString(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
	"endswith":     onTwoStrings(strings.HasSuffix),
	"format":       Guard(stdlib.FormatFunc, boundFormat),
	"join":         join,
	"jsondecode":   Guard(stdlib.JSONDecodeFunc, boundJSON),
	"jsonencode":   stdlib.JSONEncodeFunc,
	"lower":        stdlib.LowerFunc,
	"replace":      Guard(stdlib.ReplaceFunc, boundReplace),
	"split":        Guard(stdlib.SplitFunc, boundSplit),
	"startswith":   onTwoStrings(strings.HasPrefix),
	"strcontains":  onTwoStrings(strings.Contains),
	"strlen":       stdlib.StrlenFunc,
	"substr":       stdlib.SubstrFunc,
	"trimspace":    stdlib.TrimSpaceFunc,
	"upper":        stdlib.UpperFunc,
	"urlencode":    onString(url.QueryEscape),

	"concat":   stdlib.ConcatFunc,
	"contains": stdlib.ContainsFunc,
	"distinct": distinct,
	"flatten":  stdlib.FlattenFunc,
	"keys":     stdlib.KeysFunc,
	"length":   length,
	"lookup":   lookup,
	"merge":    stdlib.MergeFunc,
	"range":    stdlib.RangeFunc,
	"values":   stdlib.ValuesFunc,

	"can":      tryfunc.CanFunc,
	"coalesce": coalesce,
	"tonumber": stdlib.MakeToFunc(cty.Number),
	"tostring": stdlib.MakeToFunc(cty.String),
	"try":      tryfunc.TryFunc,

	"nonsensitive": identity,
}

// identity is nonsensitive where no value is a secret, as in a gate. Settings have one of their own.
var identity = function.New(&function.Spec{
	Params: []function.Parameter{anything("value", cty.DynamicPseudoType)},
	Type:   function.StaticReturnType(cty.DynamicPseudoType),
	Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return args[0], nil },
})

var takesNumbers = map[string]bool{
	"abs": true, "ceil": true, "floor": true, "log": true, "max": true, "min": true, "pow": true, "sqrt": true,
	"range": true,
}

// logarithm is exact for powers of the common bases, so that floor(log(1000, 10)) is 3.
func logarithm(x []float64) float64 {
	result := math.Log(x[0]) / math.Log(x[1])
	if whole := math.Round(result); x[1] != 1 && math.Pow(x[1], whole) == x[0] {
		return whole
	}
	return result
}

// coalesce gives its first argument that is not null, and null rather than an error if all are.
var coalesce = function.New(&function.Spec{
	VarParam: new(anything("values", cty.DynamicPseudoType)),
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		for _, arg := range args {
			if !arg.IsNull() {
				return arg, nil
			}
		}
		return null, nil
	},
})

var length = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "value", Type: cty.DynamicPseudoType, AllowMarked: true}},
	Type:   function.StaticReturnType(cty.Number),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if args[0].Type() == cty.String {
			return stdlib.Strlen(args[0])
		}
		value, marks := args[0].Unmark()
		if !value.CanIterateElements() {
			return cty.NilVal, errors.New("only a string, a list or a map has a length")
		}
		return cty.NumberIntVal(int64(value.LengthInt())).WithMarks(marks), nil
	},
})

// lookup differs from cty's in that the default may be null, or of any type.
var lookup = function.New(&function.Spec{
	Params: []function.Parameter{
		{Name: "map", Type: cty.DynamicPseudoType, AllowMarked: true},
		{Name: "key", Type: cty.String},
		anything("default", cty.DynamicPseudoType),
	},
	Type: function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		from, marks := args[0].Unmark()
		if !IsMap(from) {
			return cty.NilVal, function.NewArgErrorf(0, "a map is required")
		}
		if value, found := from.AsValueMap()[args[1].AsString()]; found {
			return value.WithMarks(marks), nil
		}
		return args[2].WithMarks(marks), nil
	},
})

// join converts each element by itself: cty takes quadratic time to make a list of a tuple.
var join = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "separator", Type: cty.String}, {Name: "list", Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.String),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if !IsList(args[1]) {
			return cty.NilVal, function.NewArgErrorf(1, "a list is required")
		}
		if !args[1].IsWhollyKnown() {
			return cty.UnknownVal(cty.String), nil
		}
		if err := boundString(args[1].LengthInt() * len(args[0].AsString())); err != nil {
			return cty.NilVal, err
		}
		var parts []string
		for _, element := range args[1].Elements() {
			part, err := convert.Convert(element, cty.String)
			if err != nil || part.IsNull() {
				return cty.NilVal, function.NewArgErrorf(1, "each element must be a string, a number or a bool")
			}
			parts = append(parts, part.AsString())
		}
		return cty.StringVal(strings.Join(parts, args[0].AsString())), nil
	},
})

// distinct takes linear time, where cty's compares every pair.
var distinct = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "list", Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if !IsList(args[0]) {
			return cty.NilVal, function.NewArgErrorf(0, "a list is required")
		}
		if !args[0].IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		var kept []cty.Value
		seen := map[string]bool{}
		for _, element := range args[0].Elements() {
			key, err := stdlib.JSONEncode(element)
			if err != nil {
				return cty.NilVal, err
			}
			if !seen[key.AsString()] {
				seen[key.AsString()] = true
				kept = append(kept, element)
			}
		}
		return cty.TupleVal(kept), nil
	},
})

// IsList reports whether a value is a list, a tuple or a set.
func IsList(value cty.Value) bool {
	return value.Type().IsListType() || value.Type().IsTupleType() || value.Type().IsSetType()
}

// IsMap reports whether a value is a map or an object.
func IsMap(value cty.Value) bool { return value.Type().IsMapType() || value.Type().IsObjectType() }

func onNumbers(apply func([]float64) float64, names ...string) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.Number),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			numbers := lo.Map(args, func(arg cty.Value, _ int) float64 { return float(arg) })
			result := apply(numbers)
			if !finite(result) {
				return cty.NilVal, errors.New("the result is not a finite number")
			}
			return cty.NumberFloatVal(result), nil
		},
	}
	for _, name := range names {
		spec.Params = append(spec.Params, function.Parameter{Name: name, Type: cty.Number})
	}
	return function.New(spec)
}

func onString(apply func(string) string) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "text", Type: cty.String}},
		Type:   function.StaticReturnType(cty.String),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.StringVal(apply(args[0].AsString())), nil
		},
	})
}

func onTwoStrings(holds func(text, part string) bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "text", Type: cty.String}, {Name: "part", Type: cty.String}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.BoolVal(holds(args[0].AsString(), args[1].AsString())), nil
		},
	})
}
