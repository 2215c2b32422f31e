package expr

import (
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/samber/lo"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/plan"
)

// Scope holds what an expression may read, by root name. Values are as encoding/json decodes
// them (float64, string, bool, nil, []any, map[string]any), or Null.
type Scope map[string]any

// Null is a missing value with its reason.
type Null struct{ Reason string }

// CellScope starts a scope with what every expression about a cell may read: sweep and target.
func CellScope(cell *plan.Cell) Scope {
	return Scope{
		"sweep":  cell.Params,
		"target": map[string]any{"name": cell.Target, "vars": cell.TargetVars},
	}
}

// follow gives the value at the end of a reference, or the Null met on the way.
func (s Scope) follow(read hcl.Traversal) any {
	value, found := s[read.RootName()]
	for _, step := range read[1:] {
		if _, null := value.(Null); null || !found {
			break
		}
		value, found = child(value, step)
	}
	if !found {
		return Null{"there is no such value"}
	}
	if number, ok := value.(float64); ok && !finite(number) {
		return Null{"it is not a finite number"}
	}
	if value == nil {
		return Null{"it has no value"}
	}
	return value
}

// child follows one step. As in HCL, an index may be written as a number or as a string.
func child(parent any, step hcl.Traverser) (value any, found bool) {
	name := StepName(step)
	if index, ok := step.(hcl.TraverseIndex); ok && index.Key.Type() == cty.Number {
		name = plan.FormatValue(float(index.Key))
	}
	switch p := parent.(type) {
	case map[string]any:
		value, found = p[name]
	case []any:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(p) {
			return p[i], true
		}
	}
	return value, found
}

// StepName gives the name that a step of a reference spells, as .name or ["name"], or else "".
func StepName(step hcl.Traverser) string {
	switch s := step.(type) {
	case hcl.TraverseAttr:
		return s.Name
	case hcl.TraverseIndex:
		if s.Key.Type() == cty.String && !s.Key.IsNull() {
			return s.Key.AsString()
		}
	}
	return ""
}

// FromJSON converts a value of a Scope. What is not a finite number, a string, a bool, a list or a map is null.
func FromJSON(value any) cty.Value {
	switch v := value.(type) {
	case float64:
		if finite(v) {
			return cty.NumberFloatVal(v)
		}
	case int:
		return cty.NumberIntVal(int64(v))
	case int64:
		return cty.NumberIntVal(v)
	case string:
		return cty.StringVal(v)
	case bool:
		return cty.BoolVal(v)
	case []any:
		return cty.TupleVal(lo.Map(v, func(item any, _ int) cty.Value { return FromJSON(item) }))
	case map[string]any:
		return cty.ObjectVal(lo.MapValues(v, func(item any, _ string) cty.Value { return FromJSON(item) }))
	}
	return null
}
