package compile

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/pipelines/internal/schema"
)

var localsSpec = &schema.Spec{Type: "locals", Open: true}

type local struct {
	attribute *hclsyntax.Attribute
	value     cty.Value // NilVal until it is evaluated
}

func (c *compiler) resolveLocals() {
	c.locals = map[string]*local{}
	var names []string
	for _, block := range c.root.All("locals") {
		c.root.Doubtful["locals"] = c.root.Doubtful["locals"] || len(block.Doubtful) > 0
		for _, attribute := range block.Written() {
			if first := c.locals[attribute.Name]; first != nil {
				at := first.attribute.NameRange
				c.problems.Add(attribute.NameRange, "Duplicate local", "%q is also set at %s:%d.", attribute.Name,
					at.Filename, at.Start.Line)
				continue
			}
			c.locals[attribute.Name] = &local{attribute: attribute}
			names = append(names, attribute.Name)
		}
	}
	c.global = c.global.withUnknown("local", shapeOf(names, anyShape))
	for _, name := range names {
		c.local(name, hcl.Range{})
	}
}

// local gives a local's value, which it evaluates when first it is read.
func (c *compiler) local(name string, readAt hcl.Range) cty.Value {
	l := c.locals[name]
	if l.value != cty.NilVal {
		return l.value
	}
	if i := slices.Index(c.resolving, name); i >= 0 {
		c.problems.Add(readAt, "Cycle", "These locals are made from each other: %s -> %s.",
			strings.Join(c.resolving[i:], " -> "), name)
		return cty.DynamicVal
	}
	if len(c.resolving) >= expr.MaxOperators {
		c.problems.Add(readAt, "Too deep", "A chain of locals is longer than the limit of %d.", expr.MaxOperators)
		return cty.DynamicVal
	}
	c.resolving = append(c.resolving, name)
	l.value = c.eval(l.attribute, c.global)
	c.resolving = c.resolving[:len(c.resolving)-1]
	return l.value
}
