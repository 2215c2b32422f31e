package expr

import (
	"fmt"
	"maps"
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
)

type mode int

const (
	setting   mode = iota // a failure is an error
	checking              // the same, and both branches of an undecided conditional count
	observing             // a failure is null
)

// evaluation is the state of one evaluation. It travels in the context, under a name that no expression can spell.
type evaluation struct {
	mode         mode
	budget       *Budget
	overLimit    *hcl.Diagnostic // kept apart from HCL's diagnostics, which try() would swallow
	firstFailure *hcl.Diagnostic

	bindings, scope Scope // what is read when observing
}

const evaluationName = " evaluation"

var evaluationType = cty.Capsule("evaluation", reflect.TypeFor[evaluation]())

func (e *evaluation) run(
	t *Tree, variables map[string]cty.Value, functions map[string]function.Function,
) (cty.Value, hcl.Diagnostics) {
	ctx := &hcl.EvalContext{
		Variables: map[string]cty.Value{evaluationName: cty.CapsuleVal(evaluationType, e)}, Functions: functions,
	}
	maps.Copy(ctx.Variables, variables)
	defer e.budget.begin()()
	value, diags := t.root.Value(ctx)
	if e.overLimit != nil {
		return cty.DynamicVal, hcl.Diagnostics{e.overLimit}
	}
	return value, diags
}

func (e *evaluation) stopped() bool { return e.overLimit != nil || e.budget.Spent() }

func evaluationOf(ctx *hcl.EvalContext) *evaluation {
	for ctx.Parent() != nil {
		ctx = ctx.Parent()
	}
	return ctx.Variables[evaluationName].EncapsulatedValue().(*evaluation)
}

// metered stands around each node. It embeds parentheses so that HCL's walks still reach the node.
type metered struct {
	*hclsyntax.ParenthesesExpr
	numeric bool // a string here will be read as a number
}

// PastLimit is the summary of the diagnostic for a value that is too large. Its detail quotes no value.
const PastLimit = "Value past a limit"

// maxFailures bounds what one node reports: a loop could otherwise fail once for each element.
const maxFailures = 20

func (m *metered) Value(ctx *hcl.EvalContext) (value cty.Value, diags hcl.Diagnostics) {
	e := evaluationOf(ctx)
	if e.stopped() {
		return cty.DynamicVal, nil
	}
	switch node := m.Expression.(type) {
	case *hclsyntax.ConditionalExpr:
		value, diags = e.choose(node, ctx)
	case *hclsyntax.ScopeTraversalExpr:
		value, diags = e.read(node, ctx)
	default:
		value, diags = node.Value(ctx)
	}
	if e.stopped() {
		return cty.DynamicVal, nil
	}
	if err := e.budget.pay(value, len(diags), m.numeric); err != nil {
		if e.mode == observing && !e.budget.Spent() {
			diags = hcl.Diagnostics{failure(m, "Value out of range", err.Error())}
		} else {
			e.overLimit = failure(m, PastLimit, "Here "+err.Error()+".")
			return cty.DynamicVal, nil
		}
	}
	if e.mode == observing && diags.HasErrors() {
		if e.firstFailure == nil {
			e.firstFailure = diags[0]
		}
		return null, nil
	}
	return value, diags[:min(len(diags), maxFailures)]
}

var null = cty.NullVal(cty.DynamicPseudoType)

func failure(at hcl.Expression, summary, detail string) *hcl.Diagnostic {
	return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: at.Range().Ptr()}
}

// read converts only the part of an observation that is named:
// a reply check runs for every request, and the reply may be large.
func (e *evaluation) read(reference *hclsyntax.ScopeTraversalExpr, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if e.mode != observing {
		return reference.Value(ctx)
	}
	root := reference.Traversal.RootName()
	for loop := ctx; loop != nil; loop = loop.Parent() {
		if _, own := loop.Variables[root]; own {
			return reference.Value(ctx)
		}
	}
	if _, bound := e.bindings[root]; bound {
		return FromJSON(e.bindings.follow(reference.Traversal)), nil
	}
	return FromJSON(e.scope.follow(reference.Traversal)), nil
}

// choose evaluates only the branch that is taken, where HCL evaluates both and converts them to one type.
func (e *evaluation) choose(c *hclsyntax.ConditionalExpr, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	condition, diags := c.Condition.Value(ctx)
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	condition, marks := condition.Unmark()
	condition, err := convert.Convert(condition, cty.Bool)
	switch {
	case err != nil || condition.IsNull() && e.mode == setting:
		return cty.DynamicVal, hcl.Diagnostics{
			failure(c.Condition, "Not a condition", "What stands before the ? must be true or false."),
		}
	case condition.IsNull():
		return null, nil
	case !condition.IsKnown() && e.mode == checking:
		return checkBranches(c, ctx)
	case !condition.IsKnown():
		return cty.DynamicVal, nil
	}
	branch := c.FalseResult
	if condition.True() {
		branch = c.TrueResult
	}
	value, diags := branch.Value(ctx)
	return MarkLeaves(value, marks), diags
}

func checkBranches(c *hclsyntax.ConditionalExpr, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	yes, diags := c.TrueResult.Value(ctx)
	no, more := c.FalseResult.Value(ctx)
	diags = append(diags, more...)
	switch a, b := yes.Type(), no.Type(); {
	case yes.IsNull():
		return cty.UnknownVal(b), diags
	case no.IsNull() || a.Equals(b):
		return cty.UnknownVal(a), diags
	case a.IsPrimitiveType() && b.IsPrimitiveType():
		detail := fmt.Sprintf("One branch gives a %s and the other a %s.", a.FriendlyName(), b.FriendlyName())
		diags = append(diags, failure(c, "Branches of different types", detail))
	}
	return cty.DynamicVal, diags
}

// MarkLeaves marks the strings, numbers and bools in a value, and leaves its shape and its keys unmarked.
func MarkLeaves(value cty.Value, marks cty.ValueMarks) cty.Value {
	if len(marks) == 0 {
		return value
	}
	marked, _ := cty.Transform(value, func(_ cty.Path, v cty.Value) (cty.Value, error) { // the callback never fails
		if v.Type().IsPrimitiveType() {
			return v.WithMarks(marks), nil
		}
		return v, nil
	})
	return marked
}
