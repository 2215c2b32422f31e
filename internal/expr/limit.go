package expr

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"assay/internal/plan"
)

// UpperLimit finds the number that root.field must stay under for a condition to hold: the least of those in
// comparisons such as request.ttft_ms < 200 that are joined by && alone.
func UpperLimit(condition plan.Expr, root, field string, scope Scope) (limit float64, found bool) {
	if CheckNesting([]byte(condition.Source)) != nil {
		return 0, false
	}
	source := []byte(condition.Source + "\n")
	tree, diags := hclsyntax.ParseExpression(source, condition.Where, hcl.InitialPos)
	if diags.HasErrors() {
		return 0, false
	}
	for _, bound := range upperBounds(tree, root, field) {
		program, err := Compile(plan.Expr{
			Source: "(" + string(bound.Range().SliceBytes(source)) + ")", Bindings: condition.Bindings,
		})
		if err != nil {
			continue
		}
		if number, err := program.Number(scope); err == nil && (!found || number < limit) {
			limit, found = number, true
		}
	}
	return limit, found
}

func upperBounds(node hclsyntax.Expression, root, field string) []hclsyntax.Expression {
	if inner, ok := node.(*hclsyntax.ParenthesesExpr); ok {
		return upperBounds(inner.Expression, root, field)
	}
	operation, ok := node.(*hclsyntax.BinaryOpExpr)
	if !ok {
		return nil
	}
	lesser, greater := operation.LHS, operation.RHS
	switch operation.Op {
	case hclsyntax.OpLogicalAnd:
		return append(upperBounds(operation.LHS, root, field), upperBounds(operation.RHS, root, field)...)
	case hclsyntax.OpGreaterThan, hclsyntax.OpGreaterThanOrEqual:
		lesser, greater = greater, lesser
	case hclsyntax.OpLessThan, hclsyntax.OpLessThanOrEqual:
	default:
		return nil
	}
	read, diags := hcl.AbsTraversalForExpr(lesser)
	if diags.HasErrors() || len(read) != 2 || read.RootName() != root || StepName(read[1]) != field {
		return nil
	}
	return []hclsyntax.Expression{greater}
}
