// Package expr evaluates the expressions that read observations: gate conditions, users' metrics
// and reply checks. It has pure functions only. Null spreads through operators and functions, and
// division by zero gives null; a null result comes with its reason. A pipeline's settings are
// evaluated here too, with the same functions and within the same limits.
package expr

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"assay/internal/plan"
)

// Program is a parsed expression. It is safe for concurrent use.
type Program struct {
	tree     *Tree
	bindings Scope
	reads    []hcl.Traversal
}

// Compile parses an expression.
func Compile(e plan.Expr) (*Program, error) {
	if err := CheckNesting([]byte(e.Source)); err != nil {
		return nil, err
	}
	// The newline ends a trailing heredoc.
	root, diags := hclsyntax.ParseExpression([]byte(e.Source+"\n"), e.Where, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, diags
	}
	return &Program{reads: root.Variables(), tree: Deferred(root), bindings: e.Bindings}, nil
}

// Reads reports whether the expression may read root.attribute or, given more names, that part of it.
func (p *Program) Reads(root, attribute string, deeper ...string) bool {
	path := append([]string{attribute}, deeper...)
	return slices.ContainsFunc(p.reads, func(read hcl.Traversal) bool {
		shared := min(len(read)-1, len(path))
		return read.RootName() == root &&
			slices.EqualFunc(read[1:1+shared], path[:shared], func(step hcl.Traverser, name string) bool {
				return StepName(step) == name
			})
	})
}

// Number evaluates the expression. The error is the reason why there is no number.
func (p *Program) Number(scope Scope) (float64, error) {
	value, err := p.evaluate(scope, cty.Number)
	if err != nil {
		return 0, err
	}
	number := float(value)
	if math.IsInf(number, 0) {
		return 0, errors.New("the result is not a finite number")
	}
	return number, nil
}

// Bool evaluates a condition. The error is the reason why it is neither true nor false.
func (p *Program) Bool(scope Scope) (bool, error) {
	value, err := p.evaluate(scope, cty.Bool)
	return err == nil && value.True(), err
}

// Text evaluates the expression. The error is the reason why there is no string.
func (p *Program) Text(scope Scope) (string, error) {
	value, err := p.evaluate(scope, cty.String)
	if err != nil {
		return "", err
	}
	return value.AsString(), nil
}

func (p *Program) evaluate(scope Scope, want cty.Type) (cty.Value, error) {
	e := &evaluation{mode: observing, budget: NewBudget(), bindings: p.bindings, scope: scope}
	value, diags := e.run(p.tree, nil, nullAwareFunctions)
	if diags.HasErrors() {
		return cty.NilVal, errors.New(diags[0].Detail)
	}
	if value.IsNull() || !value.IsKnown() {
		return cty.NilVal, p.whyNull(scope, e.firstFailure)
	}
	converted, err := convert.Convert(value, want)
	if err != nil {
		return cty.NilVal, fmt.Errorf("the result is a %s, not a %s", value.Type().FriendlyName(), want.FriendlyName())
	}
	return converted, nil
}

func (p *Program) whyNull(scope Scope, failure *hcl.Diagnostic) error {
	for _, read := range p.reads {
		if _, bound := p.bindings[read.RootName()]; bound {
			continue
		}
		if null, ok := scope.follow(read).(Null); ok {
			return fmt.Errorf("%s is null: %s", spell(read), null.Reason)
		}
	}
	if failure != nil {
		return fmt.Errorf("%s: %s", failure.Summary, failure.Detail)
	}
	return errors.New("the result is null, as after a division by zero")
}

// Observed spells the measured numbers that the expression reads, as in "trial.error_rate = 0.5".
func (p *Program) Observed(scope Scope) string {
	var parts []string
	for _, read := range p.reads {
		if number, ok := scope.follow(read).(float64); ok {
			if part := spell(read) + " = " + roughly(number); !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return strings.Join(parts, ", ")
}

// roughly keeps five significant digits, and all of a whole part.
func roughly(number float64) string {
	if math.Abs(number) >= 1e4 {
		return strconv.FormatFloat(number, 'f', 0, 64)
	}
	return strconv.FormatFloat(number, 'g', 5, 64)
}

func spell(read hcl.Traversal) string {
	return string(hclwrite.TokensForTraversal(read).Bytes())
}
