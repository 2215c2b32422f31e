package expr

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Tree is a syntax tree that pays for every value that it makes, so that its time and memory are bounded.
type Tree struct{ root hclsyntax.Expression }

// Setting prepares an expression that has a value before anything runs. It takes over root.
func Setting(root hclsyntax.Expression) *Tree { return prepare(root, false) }

// Deferred prepares an expression that reads observations. It takes over root.
func Deferred(root hclsyntax.Expression) *Tree { return prepare(root, true) }

// Value evaluates a Setting. Once the budget is spent, every value is unknown.
func (t *Tree) Value(
	variables map[string]cty.Value, functions map[string]function.Function, budget *Budget,
) (cty.Value, hcl.Diagnostics) {
	return (&evaluation{mode: setting, budget: budget}).run(t, variables, functions)
}

// Check finds the mistakes of type in a Deferred expression. The variables hold an unknown value
// for each observation, and the result has the type that the expression will give.
func (t *Tree) Check(variables map[string]cty.Value, budget *Budget) (cty.Value, hcl.Diagnostics) {
	return (&evaluation{mode: checking, budget: budget}).run(t, variables, nullAwareFunctions)
}

func prepare(root hclsyntax.Expression, nullAware bool) *Tree {
	meter := func(numeric bool, children ...*hclsyntax.Expression) {
		for _, child := range children {
			if *child != nil {
				*child = &metered{&hclsyntax.ParenthesesExpr{Expression: *child, SrcRange: (*child).Range()}, numeric}
			}
		}
	}
	meterEach := func(numeric bool, children []hclsyntax.Expression) {
		for i := range children {
			meter(numeric, &children[i])
		}
	}
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics { // the callback reports nothing
		switch n := node.(type) {
		case *hclsyntax.BinaryOpExpr:
			if nullAware {
				n.Op = nullAwareOperation(n)
			}
			meter(n.Op.Impl.Params()[0].Type == cty.Number, &n.LHS, &n.RHS)
		case *hclsyntax.UnaryOpExpr:
			if nullAware {
				n.Op = operators[n.Op]
			}
			meter(true, &n.Val)
		case *hclsyntax.FunctionCallExpr:
			meterEach(takesNumbers[n.Name], n.Args)
		case *hclsyntax.ConditionalExpr:
			meter(false, &n.Condition, &n.TrueResult, &n.FalseResult)
		case *hclsyntax.ForExpr:
			meter(false, &n.CollExpr, &n.KeyExpr, &n.ValExpr, &n.CondExpr)
		case *hclsyntax.ObjectConsExpr:
			for i := range n.Items {
				meter(false, &n.Items[i].KeyExpr, &n.Items[i].ValueExpr)
			}
		case *hclsyntax.TupleConsExpr:
			meterEach(false, n.Exprs)
		case *hclsyntax.TemplateExpr:
			meterEach(false, n.Parts)
		case *hclsyntax.IndexExpr:
			meter(false, &n.Collection, &n.Key)
		case *hclsyntax.SplatExpr:
			meter(false, &n.Source, &n.Each)
		case *hclsyntax.ParenthesesExpr:
			meter(false, &n.Expression)
		case *hclsyntax.RelativeTraversalExpr:
			meter(false, &n.Source)
		case *hclsyntax.TemplateJoinExpr:
			meter(false, &n.Tuple)
		case *hclsyntax.TemplateWrapExpr:
			meter(false, &n.Wrapped)
		}
		return nil
	})
	meter(false, &root)
	return &Tree{root}
}
