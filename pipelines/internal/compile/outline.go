package compile

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
)

// outline says where the parts of a list or a map are written. A part that is computed has the place of the whole.
type outline struct {
	at      hcl.Range
	items   []outline
	entries map[string]outline
}

func outlineOf(node hclsyntax.Expression) outline {
	o := outline{at: node.Range()}
	switch n := node.(type) {
	case *hclsyntax.TupleConsExpr:
		for _, item := range n.Exprs {
			o.items = append(o.items, outlineOf(item))
		}
	case *hclsyntax.ObjectConsExpr:
		o.entries = map[string]outline{}
		for _, item := range n.Items {
			entry := outlineOf(item.ValueExpr)
			entry.at = hcl.RangeBetween(item.KeyExpr.Range(), entry.at)
			o.entries[schema.LiteralKey(item)] = entry
		}
	}
	return o
}

func (o outline) item(i int) outline {
	if i < len(o.items) {
		return o.items[i]
	}
	return outline{at: o.at}
}

func (o outline) entry(key string) outline {
	if entry, written := o.entries[key]; written {
		return entry
	}
	return outline{at: o.at}
}

func (s settings) outline(name string) outline {
	if e := s.c.expressions[s.block.Attributes[name]]; e != nil {
		return e.outline
	}
	return outline{at: s.at(name)}
}

// fields converts a map in a setting whose keys are a closed list. It leaves out null entries and those with a mistake.
func (s settings) fields(name string, o outline, value cty.Value, types map[string]schema.Type) map[string]any {
	known := slices.Sorted(maps.Keys(types))
	if value.IsNull() || !expr.IsMap(value) {
		s.failAt(name, o.at, "Invalid value", "Here %s needs a map, not %s.%s", name, schema.Describe(value),
			diag.Suggest("", known))
		return nil
	}
	fields := map[string]any{}
	for written, element := range value.Elements() {
		key := written.AsString()
		if t, ok := types[key]; !ok {
			s.failAt(name, o.entry(key).at, "Unknown key", "There is no key %.70q in %s.%s", key, name,
				diag.Suggest(key, known))
		} else if converted, err := t.Convert(element); err != nil {
			s.failAt(name, o.entry(key).at, "Invalid value", "%s", sentence("%s %v", key, err))
		} else if converted != nil {
			fields[key] = converted
		}
	}
	return fields
}
