package compile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"assay/internal/expr"
	"assay/pipelines/internal/source"
)

var (
	// A variable of no type takes only these as expressions, so that 1.10 and 2024-01-02 stay as typed.
	looksWritten = regexp.MustCompile(`^\s*[\[{"]|^(true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?)$`)
	looksNested  = regexp.MustCompile(`^\s*[\[{]`)
	// A string variable is unset by null, and so takes the word itself in quotes.
	quotedNull = regexp.MustCompile(`^"+null"+$`)
)

// parseArgument reads the VALUE of --var NAME=VALUE. Its error never quotes the text.
func parseArgument(text string, kind cty.Type, sensitive bool) (cty.Value, error) {
	switch {
	case len(text) > source.MaxFileBytes || !utf8.ValidString(text):
		return cty.NilVal, fmt.Errorf("must be UTF-8 text of at most %d KiB", source.MaxFileBytes>>10)
	case sensitive && (kind == cty.String || kind == anyShape && !looksNested.MatchString(text)):
		return cty.StringVal(text), nil
	case text == "null":
		return cty.NullVal(anyShape), nil
	case kind == cty.String && quotedNull.MatchString(text):
		return cty.StringVal(text[1 : len(text)-1]), nil
	case kind == cty.Number || kind == cty.Bool:
		return cty.StringVal(strings.TrimSpace(text)), nil
	case kind == cty.String || !looksWritten.MatchString(text):
		return cty.StringVal(text), nil
	}
	if expr.CheckNesting([]byte(text)) == nil {
		if node, diags := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos); !diags.HasErrors() {
			if value, diags := expr.Setting(node).Value(nil, pureFunctions, expr.NewBudget()); !diags.HasErrors() {
				return value, nil
			}
		}
	}
	return cty.NilVal, errors.New(
		`must be written as in a pipeline, such as [1, 2] or {name = "text"}; a shell needs single quotes around it`)
}

// spellArgument is the inverse of parseArgument.
func spellArgument(value cty.Value, kind cty.Type) string {
	if value.IsNull() || value.Type() != cty.String {
		return spellValue(value)
	}
	text := value.AsString()
	if kind == cty.String && (text == "null" || quotedNull.MatchString(text)) {
		return `"` + text + `"`
	}
	if kind != cty.String && looksWritten.MatchString(text) {
		return spellValue(value)
	}
	return text
}

// spellValue writes a value as an expression on one line.
func spellValue(value cty.Value) string {
	if value.IsNull() || !value.CanIterateElements() {
		return string(hclwrite.TokensForValue(value).Bytes())
	}
	var items []string
	for key, element := range value.Elements() {
		if expr.IsList(value) {
			items = append(items, spellValue(element))
		} else {
			items = append(items, spellValue(key)+" = "+spellValue(element))
		}
	}
	if expr.IsList(value) {
		return "[" + strings.Join(items, ", ") + "]"
	}
	return "{" + strings.Join(items, ", ") + "}"
}
