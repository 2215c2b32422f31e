package jinja

import (
	"strings"
	"testing"
	"time"
)

func render(source, variables string, timeout time.Duration) (string, error) {
	template, err := Compile(source)
	if err != nil {
		return "", err
	}
	return template.Render([]byte(variables), timeout)
}

// The peer test of the decoder's text compares the publishers' own templates with transformers.
func TestATemplateGivesWhatPythonDoes(t *testing.T) {
	const variables = `{"x": "\u001c x\u3000", "one": ["a"], "tool": {"z": [1, 1.0, 1e-7, null, true], "a": ` +
		`"<é'>", "m": {}}}`
	for source, want := range map[string]string{
		"{{ x | trim }},{{ x.strip() }},{{ x.lstrip() }},{{ 'aba' | trim('a') }}": "x,x,x\u3000,b",
		"{{ one[-1] }}{{ '<' + ('b' if one else 'c') }}":                          "a<b",
		"{{ tool | tojson }}": `{"z": [1, 1.0, 1e-07, null, true], "a": ` +
			`"<é'>", "m": {}}`,
		"{{ {'b': one, 'a': {} } | tojson(indent=1) }}":            "{\n \"b\": [\n  \"a\"\n ],\n \"a\": {}\n}",
		"{{ (one + one) | tojson(separators=(',', ':')) }}":        `["a","a"]`,
		"{% if one %}{{ 1 }}\n2 {{ 3 }}{%- endif %}":               "1\n2 3",
		"  {% if one %}\r\n  a\n  {%+ endif +%}\n{# it's #}\n b\n": "  a\n  \n b",
		`it's \n {{ '| trim %} }}' }} | trim`:                      `it's \n | trim %} }} | trim`,
		"{% set s = 0 %}{% for i in [1, " +
			"2] %}{{ s }}{% set s = i %}{% set i = i + 1 %}{{ s }}{{ i }}{% endfor %}{{ s }}": "0120230",
		"{{ strftime_now('%d %b %Y') }}":                        "26 Jul 2024",
		"{% for i in range(3, 0, -1) -%} {{ i }} {%- endfor %}": "321",
	} {
		if got, err := render(source, variables, time.Hour); got != want || err != nil {
			t.Errorf("%q gave %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestATemplateReadsNoFileAndIsBounded(t *testing.T) {
	for source, want := range map[string]string{
		"\n\n{% include 'jinja.go' %}":                    `line 3: unknown statement "include"`,
		"{% import 'jinja.go' as x %}":                    "unknown statement",
		"{% extends 'jinja.go' %}":                        "unknown statement",
		"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "nested too deeply",
		"{{ range(1000000000000) }}":                      "at most 100000 items",
		"{% macro m() %}{{ caller(caller) }}{% endmacro %}" +
			"{% call(f) m() %}{{ f(f) }}{% endcall %}": "nested too deeply",
		"{{ range(0, 1, 0) }}": "at most 100000 items",
		"{{ 'x' * 70000000 }}": "more than 64 MiB",
		"{{ 'x' * -1 }}":       "negative",
		"{% set x = [] %}{{ x.append(x) }}{{ x | tojson }}": "holds itself",
		"{{ raise_exception('roles must alternate') }}":     "roles must alternate",
		"{{ 'a b c'.split(' ', 1) }}":                       "not supported",
		strings.Repeat("x", maxSourceBytes+1):               "longer than 128 KiB",
	} {
		if _, err := render(source, "{}", time.Hour); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gave %v, want %q", source, err, want)
		}
	}
	const endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% continue %}{% endfor %}{% endfor %}"
	if _, err := render(endless, "{}", time.Millisecond); err == nil ||
		!strings.Contains(err.Error(), "longer than 1ms") {
		t.Error(err)
	}
}
