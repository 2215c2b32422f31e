package expr

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// nullAwareFunctions give null for a null argument, but for those whose job is to deal with one.
var nullAwareFunctions = func() map[string]function.Function {
	aware := map[string]function.Function{"can": canGive, "coalesce": coalesce, "lookup": lookup, "try": tryInTurn}
	for name, f := range functions {
		if _, own := aware[name]; !own {
			aware[name] = around(f, func(args []cty.Value) (cty.Value, error) {
				if slices.ContainsFunc(args, cty.Value.IsNull) {
					return null, nil
				}
				result, err := f.Call(args)
				if name == "contains" && err == nil && result.RawEquals(cty.False) && holdsNull(args[0]) {
					return null, nil // what is missing may be what is sought
				}
				return result, err
			})
		}
	}
	return aware
}()

func holdsNull(value cty.Value) bool {
	for _, part := range cty.DeepValues(value) {
		if part.IsNull() {
			return true
		}
	}
	return false
}

// tryInTurn gives its first argument that has a value. Among observations, to fail and to be null are the same.
var tryInTurn = function.New(&function.Spec{
	VarParam: &function.Parameter{Name: "expressions", Type: customdecode.ExpressionClosureType},
	Type:     function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		var last hcl.Diagnostics
		for _, arg := range args {
			var value cty.Value
			value, last = customdecode.ExpressionClosureFromVal(arg).Value()
			if !last.HasErrors() && !value.IsNull() {
				return value, nil
			}
		}
		if last.HasErrors() {
			return cty.NilVal, last
		}
		return null, nil
	},
})

var canGive = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "expression", Type: customdecode.ExpressionClosureType}},
	Type:   function.StaticReturnType(cty.Bool),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		value, diags := customdecode.ExpressionClosureFromVal(args[0]).Value()
		if !diags.HasErrors() && !value.IsKnown() {
			return cty.UnknownVal(cty.Bool), nil
		}
		return cty.BoolVal(!diags.HasErrors() && !value.IsNull()), nil
	},
})
