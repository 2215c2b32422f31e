package expr

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Guard makes f fail when check does. The arguments that check sees have no marks, and may be null or unknown.
func Guard(f function.Function, check func(args []cty.Value) error) function.Function {
	return around(f, func(args []cty.Value) (cty.Value, error) {
		plain := make([]cty.Value, len(args))
		for i, arg := range args {
			plain[i], _ = arg.UnmarkDeep()
		}
		if err := check(plain); err != nil {
			return cty.NilVal, err
		}
		return f.Call(args)
	})
}

// around makes a function with the parameters of f that hands every call to impl.
func around(f function.Function, impl func([]cty.Value) (cty.Value, error)) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			value, err := impl(args)
			if errors.As(err, new(function.PanicError)) {
				err = errors.New("it cannot work with these arguments") // in place of a stack trace
			}
			return value, err
		},
	}
	for _, p := range f.Params() {
		spec.Params = append(spec.Params, anything(p.Name, p.Type))
	}
	if p := f.VarParam(); p != nil {
		spec.VarParam = new(anything(p.Name, p.Type))
	}
	return function.New(spec)
}

func anything(name string, t cty.Type) function.Parameter {
	return function.Parameter{
		Name: name, Type: t, AllowNull: true, AllowUnknown: true, AllowDynamicType: true, AllowMarked: true,
	}
}

// Some functions can make a result far larger than their arguments. It is bounded before it is made.

func textOf(value cty.Value) string {
	if value.Type() != cty.String || !value.IsKnown() || value.IsNull() {
		return ""
	}
	return value.AsString()
}

func boundString(bytes int) error {
	if bytes > MaxStringBytes {
		return fmt.Errorf("the result would pass the limit of %d MiB for a string", MaxStringBytes>>20)
	}
	return nil
}

func boundElements(count int) error {
	if count > MaxElements {
		return fmt.Errorf("the result would pass the limit of %d elements", MaxElements)
	}
	return nil
}

func boundReplace(args []cty.Value) error {
	text, old, with := textOf(args[0]), textOf(args[1]), textOf(args[2])
	return boundString(len(text) + strings.Count(text, old)*(len(with)-len(old)))
}

func boundSplit(args []cty.Value) error {
	return boundElements(strings.Count(textOf(args[1]), textOf(args[0])))
}

// boundJSON bounds the nesting too: cty's decoder recurses, and takes quadratic time on deep input.
func boundJSON(args []cty.Value) error {
	depth, values := jsonShape(textOf(args[0]))
	if depth > MaxNesting {
		return fmt.Errorf("the JSON nests deeper than the limit of %d", MaxNesting)
	}
	return boundElements(values)
}

var formatVerb = regexp.MustCompile(`%[-+# 0]*(\d*)(?:\.(\d*))?(\[\d+\])?([a-zA-Z%])`)

func boundFormat(args []cty.Value) error {
	largest := 0
	for _, arg := range args[1:] {
		size := NewBudget()
		_ = size.Admit(arg) // it has been admitted once already
		largest = max(largest, size.total)
	}
	huge := slices.ContainsFunc(args[1:], func(arg cty.Value) bool { return HugeNumber(textOf(arg)) })
	verbs := formatVerb.FindAllStringSubmatch(textOf(args[0]), MaxElements+1)
	if err := boundElements(len(verbs)); err != nil {
		return err
	}
	bytes := 0
	for _, verb := range verbs {
		if huge && !strings.ContainsAny(verb[4], "sqv%") {
			return errNotFinite
		}
		for _, digits := range verb[1:3] {
			width, _ := strconv.Atoi(digits) // 0 for no digits, and the greatest int for too many
			bytes += min(width, MaxStringBytes+1)
		}
		if repeatsAnArgument := verb[3] != ""; repeatsAnArgument {
			bytes += largest * len(args)
		}
	}
	return boundString(bytes)
}
