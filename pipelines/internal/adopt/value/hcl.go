package value

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Scope writes values in the pipeline language.
type Scope struct {
	// Refer gives the expression that reads a variable, such as var.model.
	Refer func(*Variable) string
	// Mask takes the keys out of a text.
	Mask func(string) string
}

// plainNumber matches a number that HCL would print as it stands.
var plainNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,14})(\.\d{0,9}[1-9])?$`)

// Any writes a value, with a text as a number if it is plainly one.
func (s Scope) Any(v Value) string {
	switch {
	case v.form == unset:
		return "null"
	case v.form == raw:
		return v.Text
	case v.form == list:
		return "[" + strings.Join(s.each(v.parts, s.Any), ", ") + "]"
	case v.form == object:
		return s.object(v, s.Any)
	case v.isConstant() && v.form != quoted && plainNumber.MatchString(s.Mask(v.Text)):
		return v.Text
	case v.isConstant():
		return s.quote(v.Text)
	case v.form == reference:
		return s.Refer(v.variable)
	case v.form == call:
		return v.operator + "(" + strings.Join(s.each(v.parts, s.Number), ", ") + ")"
	case v.form == choice:
		return v.operator + " ? " + s.Text(v.parts[0]) + " : " + s.Text(v.parts[1])
	case v.form == arithmetic:
		return s.operand(v.parts[0]) + " " + v.operator + " " + s.operand(v.parts[1])
	}
	return s.template(v)
}

// Text writes a value that is used as a text, or a map of such values.
func (s Scope) Text(v Value) string {
	switch {
	case v.form == object:
		return s.object(v, s.Text)
	case v.isConstant():
		return s.quote(v.Text)
	}
	return s.Any(v)
}

// Number writes a value that is used as a number.
func (s Scope) Number(v Value) string {
	if v.isConstant() {
		return s.Any(v.AsNumber())
	}
	return s.Any(v)
}

// AsNumber gives a value that is written as a number, however the source spells it, if it is one.
func (v Value) AsNumber() Value {
	number := v.Float()
	if math.IsNaN(number) || math.IsInf(number, 0) || plainNumber.MatchString(v.Text) {
		return v
	}
	v.Pin()
	return Raw(Number(number).Text)
}

func (v Value) isConstant() bool {
	switch v.form {
	case unset, raw, list, object:
		return false
	case reference:
		return v.variable.Pinned
	}
	return !slices.ContainsFunc(v.parts, func(part Value) bool { return !part.isConstant() })
}

func (s Scope) each(values []Value, write func(Value) string) []string {
	written := make([]string, len(values))
	for i, v := range values {
		written[i] = write(v)
	}
	return written
}

func (s Scope) operand(v Value) string {
	if v.form == arithmetic && !v.isConstant() {
		return "(" + s.Number(v) + ")"
	}
	return s.Number(v)
}

// longestInline is the longest map that is written on one line.
const longestInline = 80

func (s Scope) object(v Value, write func(Value) string) string {
	members := s.each(v.parts, write)
	for i, key := range v.keys {
		key = s.Mask(key)
		if !hclsyntax.ValidIdentifier(key) || key == "for" {
			key = s.quote(key)
		}
		members[i] = key + " = " + cmp.Or(s.heredoc(v.parts[i]), members[i])
	}
	inline := strings.Join(members, ", ")
	switch {
	case len(members) == 0:
		return "{}"
	case len(inline) <= longestInline && !strings.Contains(inline, "\n"):
		return "{ " + inline + " }"
	}
	return "{\n" + strings.Join(members, "\n") + "\n}"
}

func (s Scope) quote(text string) string { return `"` + s.escape(text) + `"` }

// escape spells the braces and signs that could open an interpolation, whatever stands beside them, as code points.
func (s Scope) escape(text string) string {
	var escaped strings.Builder
	for i, piece := range strings.Split(s.Mask(text), "{") {
		if before := escaped.String(); strings.HasSuffix(before, "$") || strings.HasSuffix(before, "%") {
			escaped.WriteString(`\u007b`)
		} else if i > 0 {
			escaped.WriteString("{")
		}
		quoted := hclwrite.TokensForValue(cty.StringVal(piece)).Bytes()
		escaped.Write(quoted[1 : len(quoted)-1])
	}
	return escaped.String()
}

func (s Scope) template(v Value) string {
	var template, text strings.Builder
	for _, part := range v.parts {
		if part.isConstant() {
			text.WriteString(part.Text)
			continue
		}
		before, endsInDollar := strings.CutSuffix(s.escape(text.String()), "$")
		template.WriteString(before)
		if endsInDollar {
			template.WriteString(`\u0024`)
		}
		template.WriteString("${" + s.Any(part) + "}")
		text.Reset()
	}
	return `"` + template.String() + s.escape(text.String()) + `"`
}

// notInHeredoc matches what a heredoc would not keep as it is.
var notInHeredoc = regexp.MustCompile(`[$%]\{|\$$|END|[^\n -~]`)

// heredoc spells a text of several lines, such as a file, as those lines. It gives "" for any other value.
func (s Scope) heredoc(v Value) string {
	const mostLines = 200
	lines := strings.Count(v.Text, "\n")
	if lines < 2 || lines > mostLines || !strings.HasSuffix(v.Text, "\n") {
		return ""
	}
	var body, text strings.Builder
	for _, part := range append(slices.Clip(v.Parts()), Value{}) {
		if part.isConstant() {
			text.WriteString(part.Text)
			continue
		}
		if notInHeredoc.MatchString(text.String()) {
			return ""
		}
		body.WriteString(s.Mask(text.String()))
		text.Reset()
		if part.IsSet() {
			body.WriteString("${" + s.Any(part) + "}")
		}
	}
	if !strings.HasSuffix(body.String(), "\n") {
		return ""
	}
	return "<<END\n" + body.String() + "END"
}
