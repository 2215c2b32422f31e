package compile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"assay/internal/credential"
	"assay/internal/expr"
	"assay/internal/plan"
	"assay/pipelines/internal/diag"
	"assay/pipelines/internal/schema"
	"assay/pipelines/internal/source"
)

var variableSpec = &schema.Spec{Type: "variable", Name: schema.Named, Settings: []schema.Setting{
	{
		Name: "type", Type: syntax("type"), Unset: "that of a string, number or bool `default`",
		Doc: "`string`, `number`, `bool`, `any`, `list(T)`, `set(T)`, `map(T)`, `tuple([...])` or `object({...})`",
	},
	{Name: "default", Type: syntax("any"), Unset: "a value must be given", Doc: "its value unless another is given"},
	{Name: "description", Type: str, Doc: "what it is for"},
	{Name: "sensitive", Type: boolean, Default: false, Doc: "keep the value out of every file and message"},
	{
		Name: "random", Type: boolean, Default: false,
		Doc: "it is sensitive and, unless a value is given, a token is drawn for each run",
	},
	{
		Name: "site", Type: boolean, Default: false,
		Doc: "the value belongs to a machine, not to the method: a path, a host",
	},
}}

const environPrefix = "ASSAY_VAR_"

// constant is the scope of a variable's block and of a variable file.
var constant = scope{pure: true}

type variable struct {
	plan.Variable
	block *schema.Block
	kind  cty.Type
	value cty.Value // NilVal until it has one
}

// resolveVariables gives each variable its value: the default, or the last of the environment, the files and the flags.
func (c *compiler) resolveVariables() {
	blocks := c.root.All("variable")
	declared := map[string]*variable{}
	private := c.doubtful("variable")
	for _, block := range blocks {
		declared[block.Name] = c.declareVariable(block)
		undeclared := c.inferred[block.Name] != nil || credential.Named(block.Name)
		private = private || declared[block.Name].Sensitive || undeclared
	}
	for _, entry := range c.Environ {
		key, text, _ := strings.Cut(entry, "=")
		if name, ours := strings.CutPrefix(key, environPrefix); ours && declared[name] != nil {
			c.assignArgument(declared[name], text, key)
		}
	}
	allRead := true
	for _, path := range c.VarFiles {
		allRead = c.readVarFile(path, private, declared) && allRead
	}
	assignFlag := func(flag, argument string) {
		name, text, ok := strings.Cut(argument, "=")
		if !ok {
			c.problems.Add(hcl.Range{Filename: flag}, "Invalid argument", "Write it as NAME=VALUE.")
		} else if v := c.lookUpVariable(name, hcl.Range{Filename: flag}, private, declared); v != nil {
			c.assignArgument(v, text, flag+" "+name)
		}
	}
	for _, argument := range c.Vars {
		assignFlag("--var", argument)
	}
	if c.Baseline != "" {
		assignFlag("--baseline", c.Baseline)
	}
	c.variables = map[string]cty.Value{}
	for _, block := range blocks {
		c.variables[block.Name] = c.settleVariable(declared[block.Name], allRead)
	}
	c.global = c.global.withUnknown("var", shapeOf(blockNames(blocks), anyShape))
}

func (c *compiler) declareVariable(block *schema.Block) *variable {
	s := c.settings(block, constant)
	v := &variable{block: block, kind: anyShape, Variable: plan.Variable{
		Name: block.Name, Description: get[string](s, "description"), Site: get[bool](s, "site"),
		Sensitive: get[bool](s, "sensitive") || !s.sure("sensitive") || get[bool](s, "random"),
	}}
	written := block.Attributes["type"]
	if written != nil {
		kind, diags := typeexpr.TypeConstraint(written.Expr)
		if diags.HasErrors() {
			word := hcl.ExprAsKeyword(written.Expr)
			s.fail("type", "must be one such as string or list(number), without quotes.%s",
				diag.Suggest(word, []string{"string", "number", "bool", "any"}))
			kind = anyShape
		}
		v.kind = kind
	}
	attribute := block.Attributes["default"]
	if get[bool](s, "random") {
		if attribute != nil {
			s.fail("default", "cannot stand beside random, which draws one")
		}
		c.assign(v, cty.StringVal(rand.Text()), block.At)
		return v
	}
	if attribute == nil {
		return v
	}
	if v.Sensitive {
		c.problems.Withhold(attribute.SrcRange.Filename, attribute.SrcRange.Start.Byte, attribute.SrcRange.End.Byte)
	}
	value := c.eval(attribute, constant)
	if written == nil && value.Type().IsPrimitiveType() {
		v.kind = value.Type()
	}
	if get[bool](s, "sensitive") && value.IsWhollyKnown() && !isEmpty(value) {
		s.fail("default", "of a sensitive variable must be empty, since every run keeps a copy of the sources. "+
			"Give the value with %s%s, --var or --var-file", environPrefix, v.Name)
		value = cty.DynamicVal
	}
	c.notice(v.Name, value, c.expressions[attribute])
	c.assign(v, value, attribute.Expr.Range())
	return v
}

func isEmpty(value cty.Value) bool {
	return value.IsNull() || value.RawEquals(cty.StringVal("")) || value.CanIterateElements() && value.LengthInt() == 0
}

func (c *compiler) lookUpVariable(name string, at hcl.Range, private bool, declared map[string]*variable) *variable {
	if declared[name] != nil || c.doubtful("variable") || c.problems.Full() {
		return declared[name]
	}
	names := slices.Sorted(maps.Keys(declared))
	meant := declared[diag.Nearest(name, names)]
	if meant != nil && meant.value == cty.NilVal {
		meant.value = cty.DynamicVal
	}
	// What stands before an equals sign may be a secret that was given without its name.
	if private && meant == nil {
		c.problems.Add(at, "Unknown variable", "The pipeline has no variable of that name.%s", diag.Suggest("", names))
	} else {
		c.problems.Add(at, "Unknown variable", "The pipeline has no variable %q.%s", name, diag.Suggest(name, names))
	}
	return nil
}

// readVarFile reports whether it could read the whole file.
func (c *compiler) readVarFile(path string, private bool, declared map[string]*variable) bool {
	file := source.Parse(path, private, c.problems)
	for _, body := range file.Bodies {
		for _, block := range body.Blocks {
			c.problems.Add(block.TypeRange, "Block in a variable file",
				"A variable file holds only lines of the form NAME = VALUE.")
		}
		for _, attribute := range (&schema.Block{Attributes: body.Attributes}).Written() {
			if v := c.lookUpVariable(attribute.Name, attribute.NameRange, private, declared); v != nil {
				v.Given = true
				c.assign(v, c.eval(attribute, constant), attribute.Expr.Range())
			}
		}
	}
	return file.Unparsed == nil
}

func (c *compiler) assignArgument(v *variable, text, origin string) {
	v.Given = true
	at := hcl.Range{Filename: origin}
	value, err := parseArgument(text, v.kind, v.Sensitive)
	if err != nil {
		c.problems.Add(at, "Invalid value", "The value of %q %v.", v.Name, err)
		value = cty.DynamicVal
	}
	c.assign(v, value, at)
}

func (c *compiler) assign(v *variable, value cty.Value, at hcl.Range) {
	v.value = cty.DynamicVal
	if !value.IsWhollyKnown() {
		return
	}
	value, err := c.convertTo(v.kind, value)
	if err != nil {
		c.problems.Add(at, "Invalid value", "This does not suit the variable %q of type %s: %v.", v.Name,
			typeexpr.TypeString(v.kind), err)
		return
	}
	v.value = value
}

func (c *compiler) convertTo(kind cty.Type, value cty.Value) (cty.Value, error) {
	numeric := strings.Contains(typeexpr.TypeString(kind), "number")
	for _, part := range cty.DeepValues(value) {
		if numeric && expr.HugeNumber(stringOf(part)) {
			return value, errors.New("a number is beyond 1e±308")
		}
		// cty takes quadratic time to convert a list.
		if !part.IsNull() && part.CanIterateElements() && part.LengthInt() > expr.MaxElements {
			return value, fmt.Errorf("it has more than the limit of %d elements", expr.MaxElements)
		}
	}
	value, err := convert.Convert(value, kind)
	if err != nil || c.budget.Spent() {
		return cty.DynamicVal, err
	}
	return value, c.budget.Admit(value)
}

// settleVariable records a variable in the plan, and gives the value that expressions see.
func (c *compiler) settleVariable(v *variable, allFilesRead bool) cty.Value {
	if v.value == cty.NilVal {
		if allFilesRead && !v.block.Doubtful["default"] {
			detail := fmt.Sprintf("It has no default. Give it one with --var %s=VALUE, --var-file or %s%[1]s.", v.Name,
				environPrefix)
			if c.FlagsOnly {
				detail = fmt.Sprintf("It has no default. Give it one with --var %s=VALUE or --var-file.", v.Name)
			}
			if v.Description != "" {
				detail += "\n" + v.Name + ": " + v.Description
			}
			c.problems.Add(v.block.At, "Variable without a value", "%s", detail)
		}
		return cty.DynamicVal
	}
	if !v.value.IsWhollyKnown() {
		return cty.DynamicVal
	}
	if v.Sensitive {
		return c.settleSecret(v)
	}
	if v.Given {
		c.watch.given = append(c.watch.given, v)
	}
	if c.inferred[v.Name] != nil {
		v.Sensitive = true
		c.plan.Variables = append(c.plan.Variables, v.Variable)
		return c.markSecrets(v.value, v.Name) // the other flags of a list stay in view
	}
	var err error
	v.Value, err = (schema.Type{Form: schema.Data}).Convert(v.value)
	if err != nil {
		c.problems.Add(v.block.At, "Invalid value", "The variable %q %v.", v.Name, err)
		return cty.DynamicVal
	}
	v.Argument = spellArgument(v.value, v.kind)
	c.plan.Variables = append(c.plan.Variables, v.Variable)
	return v.value
}

// settleSecret marks the value's leaves, so that a sensitive map can still give headers their names.
func (c *compiler) settleSecret(v *variable) cty.Value {
	c.plan.Variables = append(c.plan.Variables, v.Variable)
	for _, part := range cty.DeepValues(v.value) {
		if text, err := convert.Convert(part, cty.String); err == nil && !credential.Common(stringOf(text)) {
			c.plan.Secrets = append(c.plan.Secrets, stringOf(text))
			c.problems.Conceal(stringOf(text))
		}
	}
	return expr.MarkLeaves(v.value, cty.NewValueMarks(schema.Secret(v.Name)))
}

// shortestDerivedSecret keeps a word that a secret only chose from being cut out of every log.
const shortestDerivedSecret = 12

// noteDerivedSecrets adds to the plan's secrets the texts that encode one, as a Basic header does.
func (c *compiler) noteDerivedSecrets(value cty.Value) {
	if len(c.plan.Secrets) == 0 {
		return
	}
	for _, part := range cty.DeepValues(value) {
		text := stringOf(part)
		if part.IsMarked() && len(text) >= shortestDerivedSecret &&
			!slices.ContainsFunc(c.plan.Secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
			c.plan.Secrets = append(c.plan.Secrets, text)
		}
	}
}
