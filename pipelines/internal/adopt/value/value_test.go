package value

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"pgregory.net/rapid"
)

var plainScope = Scope{Refer: func(v *Variable) string {
	return v.Name
}, Mask: func(text string) string { return text }}

func evaluate(t *rapid.T, expression string, variables map[string]cty.Value) cty.Value {
	parsed, diags := hclsyntax.ParseExpression([]byte(expression), "", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatalf("%s: %v", expression, diags)
	}
	result, diags := parsed.Value(&hcl.EvalContext{Variables: variables})
	if diags.HasErrors() {
		t.Fatalf("%s: %v", expression, diags)
	}
	return result
}

func TestASourcesTextStaysText(t *testing.T) {
	pieces := []string{
		"$", "%", "{", "}", `"`, `\`, "\n", "\r", "~", "x", "é", "\x1b", "${x}", "%{if", "for", " ", "\u2028",
	}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 6), func(p []string) string {
		return strings.Join(p, "")
	})
	rapid.Check(t, func(t *rapid.T) {
		before, after, key := text.Draw(t, "before"), text.Draw(t, "after"), text.Draw(t, "key")
		v := Object().With(key, Join(Literal(before), Of(&Variable{Name: "x", Default: "X"}), Literal(after)))
		got := evaluate(t, plainScope.Text(v), map[string]cty.Value{"x": cty.StringVal("X")})
		if want := cty.ObjectVal(map[string]cty.Value{key: cty.StringVal(before + "X" + after)}); !got.RawEquals(want) {
			t.Fatalf("%s gives %#v", plainScope.Text(v), got)
		}
	})
}

func TestAFileIsWrittenAsItsLines(t *testing.T) {
	pieces := []string{"$", "%", "{", "}", `"`, `\`, "\n", "\r", "~", " ", "END", "E", "ND", "a: 1"}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5), func(p []string) string {
		return strings.Join(p, "")
	})
	x := Of(&Variable{Name: "x", Default: "X"})
	rapid.Check(t, func(t *rapid.T) {
		file := Join(Literal(text.Draw(t, "first")+"\n"+text.Draw(t, "before")), x, Literal(text.Draw(t, "after")+"\n"))
		written := plainScope.Text(Object().With("f", file))
		got := evaluate(t, written, map[string]cty.Value{"x": cty.StringVal("X")})
		if got.GetAttr("f").AsString() != file.Text {
			t.Fatalf("%s gives %#v", written, got)
		}
	})
	got := plainScope.Text(Object().With("f", Join(Literal("a: 1\nb: "), x, Literal("\n"))))
	if got != "{\nf = <<END\na: 1\nb: ${x}\nEND\n}" {
		t.Errorf("got %s", got)
	}
}

func TestArithmeticFollowsItsVariable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.IntRange(0, 20)
		steps := rapid.SliceOfN(rapid.SampledFrom([]string{"+", "-", "*"}), 1, 6).Draw(t, "operators")
		operands, sides := make([]int, len(steps)), make([]bool, len(steps))
		for i := range steps {
			operands[i], sides[i] = numbers.Draw(t, "operand"), rapid.Bool().Draw(t, "on the left")
		}
		build := func(v Value) Value {
			for i, operator := range steps {
				if other := Number(float64(operands[i])); sides[i] {
					v = Compute(other, operator, v)
				} else {
					v = Compute(v, operator, other)
				}
			}
			return v
		}
		changed := numbers.Draw(t, "new value")
		written := plainScope.Number(build(Of(&Variable{Name: "x", Default: "7"})))
		got, _ := evaluate(t, written,
			map[string]cty.Value{"x": cty.NumberIntVal(int64(changed))}).AsBigFloat().Float64()
		if want := build(Number(float64(changed))).Float(); got != want {
			t.Fatalf("%s is %v, want %v", written, got, want)
		}
	})
}

func TestAPinnedVariableIsWrittenOut(t *testing.T) {
	x := Of(&Variable{Name: "x", Default: "4"})
	twice := Compute(x, "*", Number(2))
	x.Pin()
	if got := plainScope.Any(twice); got != "8" {
		t.Errorf("got %s", got)
	}
}
