package compile

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

// expression is what is learnt from a written expression before it is evaluated.
type expression struct {
	at    hcl.Range
	reads []hcl.Traversal
	calls []*hclsyntax.FunctionCallExpr
	// literals are its map keys and plain strings in the order written, for placing a message and for ordering keys.
	literals []literal
	outline  outline
	tree     *expr.Tree
	broken   bool      // a mistake in it has been reported
	stored   plan.Expr // of a deferred expression
}

type literal struct {
	text string
	at   hcl.Range
}

// analyse reads an expression, which must then be handed to expr.Setting or expr.Deferred.
func (c *compiler) analyse(node hclsyntax.Expression) *expression {
	e := &expression{at: node.Range(), reads: node.Variables(), outline: outlineOf(node)}
	_ = hclsyntax.VisitAll(node, func(node hclsyntax.Node) hcl.Diagnostics { // the callback reports by itself
		switch n := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			e.calls = append(e.calls, n)
		case *hclsyntax.LiteralValueExpr:
			if n.Val.Type() == cty.String {
				e.literals = append(e.literals, literal{n.Val.AsString(), n.SrcRange})
			}
		case *hclsyntax.ObjectConsExpr:
			c.analyseKeys(n, e)
		}
		return nil
	})
	return e
}

// analyseKeys refuses a repeated key, of which HCL would keep the last without a word.
func (c *compiler) analyseKeys(object *hclsyntax.ObjectConsExpr, e *expression) {
	seen := map[string]bool{}
	for _, item := range object.Items {
		key := schema.LiteralKey(item)
		if seen[key] {
			c.problems.Add(item.KeyExpr.Range(), "Duplicate key", "This map has that key already.")
		}
		seen[key] = key != ""
		e.literals = append(e.literals, literal{key, item.KeyExpr.Range()})
	}
}

// checkNames reports each reference and function that does not exist, evaluated or not, and says whether all do.
func (c *compiler) checkNames(e *expression, s scope) bool {
	sound := true
	for _, read := range e.reads {
		sound = c.checkRead(read, s) && sound
	}
	functions := c.functionsIn(s)
	for _, call := range e.calls {
		f, known := functions[call.Name]
		known = known && (!s.inTemplate || call.Name != "templatefile")
		_, elsewhere := c.functions[call.Name]
		switch {
		case known && (call.ExpandFinal || len(call.Args) == len(f.Params()) ||
			len(call.Args) > len(f.Params()) && f.VarParam() != nil):
			continue
		case known:
			c.problems.Add(call.NameRange, "Wrong number of arguments", "Write %s.", signature(call.Name, f))
		case elsewhere:
			c.problems.Add(call.NameRange, "Not available here",
				"%s can be called only in a setting or a local.", call.Name)
		case c.problems.Withheld(call.NameRange):
			c.problems.Add(call.NameRange, "Unknown function", "A string needs quotes.")
		case !c.problems.Full():
			c.problems.Add(call.NameRange, "Unknown function", "There is no function %q.%s", call.Name,
				diag.Suggest(call.Name, slices.Sorted(maps.Keys(functions))))
		}
		sound = false
	}
	return sound
}

func signature(name string, f function.Function) string {
	parameters := ""
	for _, p := range f.Params() {
		parameters += ", " + p.Name
	}
	if p := f.VarParam(); p != nil {
		parameters += ", " + p.Name + "..."
	}
	return name + "(" + parameters[min(2, len(parameters)):] + ")"
}

var pureFunctions = expr.Functions()

func (c *compiler) functionsIn(s scope) map[string]function.Function {
	if s.pure {
		return c.constantFunctions
	}
	return c.functions
}

// evaluation is an expression under evaluation, for the functions that it calls.
type evaluation struct {
	scope   scope
	values  map[string]cty.Value
	mangled error // kept apart from HCL's diagnostics, which try() would swallow
}

// eval gives an attribute's value, which is unknown if a mistake has been reported in it or in what it reads.
func (c *compiler) eval(attribute *hclsyntax.Attribute, s scope) cty.Value {
	e := c.expressions[attribute]
	if e == nil {
		e = c.prepare(attribute.Expr)
		e.broken = !c.checkNames(e, s)
		c.expressions[attribute] = e
	}
	value := c.markSecrets(c.evaluate(e, s), plan.NoVariable)
	if c.inSources(attribute) {
		c.notice(attribute.Name, value, e)
	}
	return value
}

func (c *compiler) prepare(node hclsyntax.Expression) *expression {
	e := c.analyse(node)
	c.guardComparisons(node)
	e.tree = expr.Setting(node)
	return e
}

func (c *compiler) evaluate(e *expression, s scope) cty.Value {
	if e.broken {
		return cty.DynamicVal
	}
	values := c.valuesFor(e, s)
	outer, current := c.evaluating, &evaluation{scope: s, values: values}
	c.evaluating = current
	value, diags := e.tree.Value(values, c.functionsIn(s), c.budget)
	c.evaluating = outer
	if current.mangled != nil {
		c.problems.Add(e.at, "Value not known yet", "%v.", current.mangled)
		return cty.DynamicVal
	}
	if diags.HasErrors() {
		c.reportEvaluation(diags, e, values, s)
		return cty.DynamicVal
	}
	// An unknown value stands for a reported mistake. With none, a setting would quietly take its default.
	if c.problems.Reports() == 0 && !value.IsWhollyKnown() && cty.ObjectVal(values).IsWhollyKnown() {
		c.problems.Add(e.at, "No value", "A function here cannot work on a null among its arguments.")
	}
	return value
}

// valuesFor gives the roots that an expression reads, with only the variables and locals that it names.
func (c *compiler) valuesFor(e *expression, s scope) map[string]cty.Value {
	values := map[string]cty.Value{}
	named := map[string]map[string]cty.Value{"var": {}, "local": {}}
	for _, read := range e.reads {
		switch root := read.RootName(); root {
		case "var":
			named[root][expr.StepName(read[1])] = c.variables[expr.StepName(read[1])]
		case "local":
			named[root][expr.StepName(read[1])] = c.local(expr.StepName(read[1]), read.SourceRange())
		default:
			values[root] = s.values[root]
		}
	}
	for root, members := range named {
		if len(members) > 0 {
			values[root] = cty.ObjectVal(members)
		}
	}
	return values
}

func (c *compiler) reportEvaluation(diags hcl.Diagnostics, e *expression, values map[string]cty.Value, s scope) {
	// HCL and cty quote values in some of their details.
	sensitive := c.problems.Withheld(e.at) || cty.ObjectVal(values).ContainsMarked()
	if s.inTemplate {
		// A loop over a sensitive value hands the template its parts without their marks.
		sensitive = sensitive || cty.ObjectVal(c.evaluating.values).ContainsMarked()
	}
	for _, d := range diags {
		if c.explainMissing(d, values, s) {
			continue
		}
		at, detail := e.at, d.Detail+lateAdvice(d)
		if d.Subject != nil {
			at = *d.Subject
		}
		if sensitive && d.Summary != expr.PastLimit {
			detail = "The details are not shown, since they may hold a sensitive value."
		}
		c.problems.Add(at, d.Summary, "%s", detail)
	}
}

// explainMissing words the failure of a reference that is sound for some cells or some values, but not for these.
func (c *compiler) explainMissing(d *hcl.Diagnostic, values map[string]cty.Value, s scope) bool {
	reference, ok := d.Expression.(*hclsyntax.ScopeTraversalExpr)
	if !ok {
		return false
	}
	read := reference.Traversal
	root, ok := values[read.RootName()]
	if !ok || root.ContainsMarked() {
		return false
	}
	step, lacking := missingStep(read, root.Type())
	if step == 0 {
		return false
	}
	advice := ""
	if read.RootName() == "sweep" || read.RootName() == "target" {
		advice = fmt.Sprintf(" It is missing in %s; try(%s, DEFAULT) gives such cells a value.", s.cell, spell(read))
	}
	c.reportMissing(read, step, lacking, advice)
	return true
}
