package compile

import (
	"bytes"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"assay/internal/credential"
	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/schema"
)

// Where a variable's value ends up is known only once all is evaluated. So a pass notes each credential that it
// meets without a mark, and if variables brought any, another pass starts with those variables sensitive.

// sighting is a credential that was met without a mark.
type sighting struct {
	credential.Found
	in *expression
}

// watch is what a pass learns of credentials.
type watch struct {
	sightings []sighting
	sighted   map[credential.Found]bool
	inText    func(string) []credential.Found
	public    map[string]bool // the strings that nonsensitive was given
	given     []*variable     // those with a value from outside the sources, and not declared sensitive
}

func newWatch() watch {
	return watch{sighted: map[credential.Found]bool{}, inText: credential.Once(), public: map[string]bool{}}
}

// notice looks for credentials in a value that the sources give a name.
func (c *compiler) notice(name string, value cty.Value, e *expression) {
	for _, found := range credential.InValue(name, unmarkedStrings(value), c.watch.inText) {
		if !c.watch.sighted[found] {
			c.watch.sighted[found] = true
			c.watch.sightings = append(c.watch.sightings, sighting{found, e})
		}
	}
}

// unmarkedStrings gives a value as JSON would, with nil for all but the strings that are not sensitive yet.
func unmarkedStrings(value cty.Value) any {
	switch {
	case value.IsMarked() || !value.IsKnown() || value.IsNull():
		return nil
	case value.Type() == cty.String:
		return value.AsString()
	case expr.IsList(value):
		var list []any
		for _, element := range value.Elements() {
			list = append(list, unmarkedStrings(element))
		}
		return list
	case expr.IsMap(value):
		members := map[string]any{}
		for key, element := range value.Elements() {
			members[key.AsString()] = unmarkedStrings(element)
		}
		return members
	}
	return nil
}

func stringsIn(value cty.Value) (texts []string) {
	for _, part := range cty.DeepValues(value) {
		if text := stringOf(part); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// nonsensitiveFunction takes the marks off a value, and remembers that it is public.
func (c *compiler) nonsensitiveFunction() function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{
			Name: "value", Type: anyShape,
			AllowMarked: true, AllowNull: true, AllowUnknown: true, AllowDynamicType: true,
		}},
		Type: function.StaticReturnType(anyShape),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			value, _ := args[0].UnmarkDeep()
			for _, text := range stringsIn(value) {
				c.watch.public[text] = true
			}
			return value, nil
		},
	})
}

// spellings gives a credential as it was sent, and as it may have been given.
func spellings(value string) []string {
	forms := []string{value}
	if unescaped, err := url.QueryUnescape(value); err == nil {
		forms = append(forms, unescaped)
	}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
		if _, password, _ := strings.Cut(string(decoded), ":"); credential.Plausible(password) {
			forms = append(forms, password)
		}
	}
	return forms
}

// heldIn gives the spelling of a credential that one of the texts holds, or "".
func heldIn(texts []string, value string) string {
	for _, form := range spellings(value) {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, form) }) {
			return form
		}
	}
	return ""
}

// isPublic reports whether the pipeline vouches for a credential, and if so records that in the plan.
func (c *compiler) isPublic(found credential.Found) bool {
	if c.plan.IsPublic(found) {
		return true
	}
	wasPublic := c.Pinned != nil && c.Pinned.IsPublic(found)
	if wasPublic || heldIn(slices.Collect(maps.Keys(c.watch.public)), found.Value) != "" {
		c.plan.Public = append(c.plan.Public, found.Value)
		slices.Sort(c.plan.Public)
	}
	return c.plan.IsPublic(found)
}

// traceCredentials finds where each credential came from. It gives the secrets that variables brought, by variable.
func (c *compiler) traceCredentials() (brought map[string][]string) {
	brought = map[string][]string{}
	for _, v := range c.watch.given {
		for _, found := range credential.InValue(v.Name, unmarkedStrings(v.value), credential.InText) {
			if !c.isPublic(found) {
				brought[v.Name] = append(brought[v.Name], found.Value)
			}
		}
	}
	for _, s := range c.watch.sightings {
		if !c.isPublic(s.Found) && !c.traceToVariables(s, brought) {
			c.noteTyped(s.Found, s.in.at)
		}
	}
	for _, file := range c.Sources {
		for _, found := range c.keysIn(file.Code) {
			c.noteTyped(found, hcl.Range{})
		}
	}
	return brought
}

// keysIn gives what a file holds that is beyond doubt a credential.
func (c *compiler) keysIn(content []byte) []credential.Found {
	found := credential.Keys(string(content))
	for _, secret := range c.plan.Secrets {
		if credential.Random(secret) && bytes.Contains(content, []byte(secret)) {
			found = append(found, credential.Found{Value: secret, Place: "key"})
		}
	}
	return slices.DeleteFunc(found, c.isPublic)
}

// traceToVariables reports whether given variables brought a credential, and adds their secrets to brought.
func (c *compiler) traceToVariables(s sighting, brought map[string][]string) (traced bool) {
	if slices.ContainsFunc(s.in.literals, func(l literal) bool { return strings.Contains(l.text, s.Value) }) {
		return false
	}
	for _, v := range c.watch.given {
		if secret := heldIn(stringsIn(v.value), s.Value); secret != "" {
			brought[v.Name], traced = append(brought[v.Name], secret), true
		}
	}
	if _, _, written := c.whereWritten(s.Value); traced || written {
		return traced
	}
	// It was computed, so it comes from those of the variables read whose values could be credentials.
	read := c.variablesRead(s.in, map[string]bool{})
	for _, v := range c.watch.given {
		for _, text := range stringsIn(v.value) {
			likely := credential.Random(text) || strings.Contains(s.Value, text)
			if read["var."+v.Name] && credential.Plausible(text) && likely {
				brought[v.Name], traced = append(brought[v.Name], text), true
			}
		}
	}
	if !traced && c.Pinned != nil {
		brought[plan.NoVariable] = append(brought[plan.NoVariable], s.Value)
		return true
	}
	return traced
}

// markSecrets marks the strings that hold one of the secrets that were inferred for a variable.
func (c *compiler) markSecrets(value cty.Value, variable string) cty.Value {
	secrets := c.inferred[variable]
	if secrets == nil {
		return value
	}
	marked, _ := cty.Transform(value, func(_ cty.Path, part cty.Value) (cty.Value, error) { // the callback never fails
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(stringOf(part), secret) }) {
			return part.Mark(schema.Secret(variable)), nil
		}
		return part, nil
	})
	return marked
}

// variablesRead adds to read the variables and locals that an expression reads, directly or through locals.
func (c *compiler) variablesRead(e *expression, read map[string]bool) map[string]bool {
	for _, traversal := range e.reads {
		if len(traversal) < 2 {
			continue
		}
		root, name := traversal.RootName(), expr.StepName(traversal[1])
		seen := read[root+"."+name]
		read[root+"."+name] = true
		if l := c.locals[name]; root == "local" && !seen && l != nil {
			c.variablesRead(c.expressions[l.attribute], read)
		}
	}
	return read
}

// inSources reports whether an attribute is in a file of which a run keeps a copy.
func (c *compiler) inSources(attribute *hclsyntax.Attribute) bool {
	return !slices.Contains(c.VarFiles, attribute.SrcRange.Filename)
}
