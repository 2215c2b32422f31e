package compile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

// A value such as self.port is a placeholder until the run. It may be moved about and joined to
// other text, but whatever looks inside it would see the placeholder's letters.

// settingFunctions gives the functions that a setting may call.
func (c *compiler) settingFunctions() map[string]function.Function {
	functions := expr.Functions()
	functions["file"], functions["templatefile"] = c.fileFunction(), c.templateFunction()
	functions["nonsensitive"] = c.nonsensitiveFunction()
	functions["jsonencode"], functions["urlencode"] = c.encodingJSON(functions["jsonencode"]),
		encodingURLs(functions["urlencode"])
	for name, f := range functions {
		if !slices.Contains(movers, name) {
			functions[name] = c.guardLate(name+"()", f, harmless[name])
		}
	}
	return functions
}

var movers = []string{
	"can", "coalesce", "concat", "distinct", "flatten", "join", "jsonencode", "keys", "merge", "nonsensitive",
	"templatefile",
	"tostring", "try", "values",
}

// harmless says, for a function that may look inside its arguments, whether a call leaves their placeholders whole.
var harmless = map[string]func(args []cty.Value) bool{
	"length":    func(args []cty.Value) bool { return args[0].Type() != cty.String },
	"lookup":    func(args []cty.Value) bool { return lateIn(args[1]) == nil },
	"trimspace": func(args []cty.Value) bool { return !hasColumn(args[0]) },
	"urlencode": func(args []cty.Value) bool {
		return !slices.ContainsFunc(lateIn(args[0]), func(p schema.Placeholder) bool {
			return p.Text != plan.RowColumn(p.Column)
		})
	},
	"format": func(args []cty.Value) bool { return formatKeepsLate(stringOf(args[0]), args[1:]) },
	"replace": func(args []cty.Value) bool {
		search := stringOf(args[1])
		return lateIn(args[1]) == nil && !slices.ContainsFunc(lateIn(args[0]), func(p schema.Placeholder) bool {
			return p.Column != "" || strings.Contains(p.Text, search) || couldBeInValue.MatchString(search)
		})
	},
}

var (
	couldBeInValue = regexp.MustCompile(`^[0-9.:]*$|://|^/|^(https?:?|localhost)$`)
	formatVerb     = regexp.MustCompile(`%[^a-zA-Z%]*[a-zA-Z%]`)
)

func formatKeepsLate(format string, args []cty.Value) bool {
	verbs := slices.DeleteFunc(formatVerb.FindAllString(format, expr.MaxElements), func(verb string) bool {
		return verb == "%%"
	})
	for i, verb := range verbs {
		late := strings.Contains(format, "]") || i < len(args) && lateIn(args[i]) != nil
		if late && (!plainVerb.MatchString(verb) || strings.HasSuffix(verb, "q") && hasColumn(cty.TupleVal(args))) {
			return false
		}
	}
	return true
}

var plainVerb = regexp.MustCompile(`^%(\[\d+\])?[sqv]$`)

func (c *compiler) guardLate(what string, f function.Function, harmless func([]cty.Value) bool) function.Function {
	return expr.Guard(f, func(args []cty.Value) error {
		late := lateIn(cty.TupleVal(args))
		if late == nil || harmless != nil && harmless(args) {
			return nil
		}
		c.evaluating.mangled = fmt.Errorf(
			"%s has a value only while the run is under way, so %s cannot work on it here. "+
				`It can stand in a string, as "%s", and in format's %%s, join and jsonencode`,
			late[0].Reference(), what,
			late[0].Text)
		return c.evaluating.mangled
	})
}

func (c *compiler) guardComparisons(root hclsyntax.Expression) {
	_ = hclsyntax.VisitAll(root, func(node hclsyntax.Node) hcl.Diagnostics { // the callback reports nothing
		if n, ok := node.(*hclsyntax.BinaryOpExpr); ok && (n.Op == hclsyntax.OpEqual || n.Op == hclsyntax.OpNotEqual) {
			n.Op = &hclsyntax.Operation{Type: cty.Bool,
				Impl: c.guardLate("a comparison", n.Op.Impl, func(args []cty.Value) bool {
					return slices.ContainsFunc(args, func(arg cty.Value) bool {
						return arg.IsNull() || !arg.Type().IsPrimitiveType() ||
							arg.RawEquals(cty.StringVal("")) && !hasColumn(cty.TupleVal(args))
					})
				})}
		}
		return nil
	})
}

// lateAdvice explains why an operand such as input.id is not a number.
func lateAdvice(d *hcl.Diagnostic) string {
	if d.Expression != nil && d.Summary == "Invalid operand" {
		for _, read := range d.Expression.Variables() {
			if root := read.RootName(); root == "self" || root == "input" || root == "row" {
				return fmt.Sprintf(" %s has a value only while the run is under way: "+
					"it can stand in a string, but not in arithmetic.", spell(read))
			}
		}
	}
	return ""
}

func stringOf(value cty.Value) string {
	value, _ = value.Unmark()
	if value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
		return value.AsString()
	}
	return ""
}

func lateIn(value cty.Value) []schema.Placeholder {
	var found []schema.Placeholder
	for _, part := range cty.DeepValues(value) {
		found = append(found, schema.Placeholders(stringOf(part))...)
	}
	return found
}
