package expr

import (
	"fmt"
	"math"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// nullAwareOperation picks the twin of a binary operator.
func nullAwareOperation(e *hclsyntax.BinaryOpExpr) *hclsyntax.Operation {
	// Only a written null asks whether a value is missing. Otherwise "x != 0" would pass without data.
	if isEquality(e.Op) && (isNullLiteral(e.LHS) || isNullLiteral(e.RHS)) {
		return e.Op
	}
	return operators[e.Op]
}

func isEquality(op *hclsyntax.Operation) bool {
	return op == hclsyntax.OpEqual || op == hclsyntax.OpNotEqual
}

func isNullLiteral(e hclsyntax.Expression) bool {
	if inner, ok := e.(*hclsyntax.ParenthesesExpr); ok {
		return isNullLiteral(inner.Expression)
	}
	literal, ok := e.(*hclsyntax.LiteralValueExpr)
	return ok && literal.Val.IsNull()
}

// operators replace HCL's, which refuse null and compute in 512 bits, with ones that pass null on
// and compute in float64. In 512 bits a measured 0.1 would exceed a written 0.1.
var operators = map[*hclsyntax.Operation]*hclsyntax.Operation{
	hclsyntax.OpAdd:      arithmetic(func(a, b float64) float64 { return a + b }),
	hclsyntax.OpSubtract: arithmetic(func(a, b float64) float64 { return a - b }),
	hclsyntax.OpMultiply: arithmetic(func(a, b float64) float64 { return a * b }),
	hclsyntax.OpDivide:   arithmetic(func(a, b float64) float64 { return a / b }),
	hclsyntax.OpModulo:   arithmetic(math.Mod),

	hclsyntax.OpLessThan:           comparison(func(a, b float64) bool { return a < b }),
	hclsyntax.OpLessThanOrEqual:    comparison(func(a, b float64) bool { return a <= b }),
	hclsyntax.OpGreaterThan:        comparison(func(a, b float64) bool { return a > b }),
	hclsyntax.OpGreaterThanOrEqual: comparison(func(a, b float64) bool { return a >= b }),
	hclsyntax.OpEqual:              equality(true),
	hclsyntax.OpNotEqual:           equality(false),

	hclsyntax.OpLogicalAnd: logical(false),
	hclsyntax.OpLogicalOr:  logical(true),
	hclsyntax.OpLogicalNot: strict(1, cty.Bool, cty.Bool, func(args []cty.Value) cty.Value { return args[0].Not() }),
	hclsyntax.OpNegate: strict(1, cty.Number, cty.Number, func(args []cty.Value) cty.Value {
		return args[0].Negate()
	}),
}

func float(value cty.Value) float64 {
	number, _ := value.AsBigFloat().Float64()
	return number
}

func finite(number float64) bool { return !math.IsNaN(number) && !math.IsInf(number, 0) }

func arithmetic(apply func(a, b float64) float64) *hclsyntax.Operation {
	return strict(2, cty.Number, cty.Number, func(args []cty.Value) cty.Value {
		result := apply(float(args[0]), float(args[1]))
		if !finite(result) {
			return cty.NullVal(cty.Number)
		}
		return cty.NumberFloatVal(result)
	})
}

func comparison(holds func(a, b float64) bool) *hclsyntax.Operation {
	return strict(2, cty.Number, cty.Bool, func(args []cty.Value) cty.Value {
		return cty.BoolVal(holds(float(args[0]), float(args[1])))
	})
}

func equality(want bool) *hclsyntax.Operation {
	op := strict(2, cty.DynamicPseudoType, cty.Bool, func(args []cty.Value) cty.Value {
		if args[0].Type() == cty.Number && args[1].Type() == cty.Number {
			return cty.BoolVal((float(args[0]) == float(args[1])) == want)
		}
		if holdsNull(args[0]) || holdsNull(args[1]) {
			return cty.NullVal(cty.Bool)
		}
		if !args[0].IsWhollyKnown() || !args[1].IsWhollyKnown() {
			return cty.UnknownVal(cty.Bool)
		}
		return cty.BoolVal(args[0].Equals(args[1]).True() == want)
	})
	// Values are unknown only while types are checked, which is the time to refuse reply.status == "200".
	op.Impl = Guard(op.Impl, func(args []cty.Value) error {
		a, b := args[0].Type(), args[1].Type()
		if (!args[0].IsKnown() || !args[1].IsKnown()) && !a.HasDynamicTypes() && !b.HasDynamicTypes() &&
			(a.IsPrimitiveType() || b.IsPrimitiveType()) && !a.Equals(b) {
			return fmt.Errorf("a value of type %s never equals one of type %s", a.FriendlyName(), b.FriendlyName())
		}
		return nil
	})
	return op
}

// logical is three-valued: one side equal to decisive settles the result even if the other is null.
func logical(decisive bool) *hclsyntax.Operation {
	return operation(2, cty.Bool, cty.Bool, func(args []cty.Value) cty.Value {
		result := cty.BoolVal(!decisive)
		for _, arg := range args {
			if arg.IsNull() {
				result = cty.NullVal(cty.Bool)
			} else if arg.True() == decisive {
				return arg
			}
		}
		return result
	})
}

// strict gives null if any operand is null.
func strict(arity int, operand, result cty.Type, apply func([]cty.Value) cty.Value) *hclsyntax.Operation {
	return operation(arity, operand, result, func(args []cty.Value) cty.Value {
		for _, arg := range args {
			if arg.IsNull() {
				return cty.NullVal(result)
			}
		}
		return apply(args)
	})
}

func operation(arity int, operand, result cty.Type, apply func([]cty.Value) cty.Value) *hclsyntax.Operation {
	params := make([]function.Parameter, arity)
	for i := range params {
		params[i] = function.Parameter{Type: operand, AllowNull: true, AllowDynamicType: true}
	}
	return &hclsyntax.Operation{Type: result, Impl: function.New(&function.Spec{
		Params: params,
		Type:   function.StaticReturnType(result),
		Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return apply(args), nil },
	})}
}
