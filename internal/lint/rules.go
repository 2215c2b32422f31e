//go:build ruleguard

// Package gorules holds the project's own lint rules, which golangci-lint reads.
package gorules

import "github.com/quasilyte/go-ruleguard/dsl"

// oneEffectALine allows only a declaration before a condition.
func oneEffectALine(m dsl.Matcher) {
	m.Match(
		`if $first; $_ { $*_ }`,
		`if $first; $_ { $*_ } else { $*_ }`,
		`if $first; $_ { $*_ } else if $*_ { $*_ }`,
		`switch $first; $_ { $*_ }`,
		`switch $first; { $*_ }`,
	).Where(!m["first"].Text.Matches(`^\w+(,\s*\w+)*\s*:=`)).
		At(m["first"]).
		Report("assign on a line of its own, then test")
}
