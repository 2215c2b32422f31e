package audit

import (
	"maps"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/internal/record"
)

// standing is how firmly two arms are set against each other.
type standing int

const (
	sideBySide standing = iota // in one table
	divided                    // one is the other's baseline
	claimed                    // a difference is asserted
)

// comparison sets one arm against another.
type comparison struct {
	subject  string
	of, over *arm
	metrics  []plan.Column
	standing standing
	// studies reports whether a difference in a fact is the point of the comparison.
	studies func(key string) bool

	ratio *figure // as a claim prints it
	// gate is the ratio gate that makes the comparison,
	// and blind is set if it asks for a difference whatever the interval.
	gate  string
	blind bool
	// interval is nil unless there are trials.
	interval func(name string) record.Ratio
}

// label names both arms, and says once what they have in common.
func (c *comparison) label() string {
	among := func(a, b *arm, shared bool) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(a.words), func(word string) bool {
			return slices.Contains(b.words, word) != shared
		}), " ")
	}
	of, over, common := among(c.of, c.over, false), among(c.over, c.of, false), among(c.of, c.over, true)
	if c.of.subject != c.over.subject || of == "" || over == "" || common == "" {
		return c.of.name(c.subject) + " against " + c.over.name(c.subject)
	}
	return of + " against " + over + " at " + common
}

func (c *comparison) reversed() *comparison {
	other := *c
	other.of, other.over = c.over, c.of
	return &other
}

// differs reports whether both arms state a fact, and differ in it other than on purpose.
func (c *comparison) differs(key string) bool {
	return statedApart(c.of, c.over, key) && !c.studies(key)
}

// gravity is the severity of a fault that voids the comparison: an error once a ratio rests on it.
func (c *comparison) gravity() Severity {
	if c.standing == sideBySide {
		return Warning
	}
	return Error
}

// differingKeys lists the keys that either arm has and the other has not, or has with another value.
func differingKeys(a, b *arm) []string {
	both := plan.Selector{}
	maps.Copy(both, a.keys)
	maps.Copy(both, b.keys)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool {
		return same(a.keys[key], b.keys[key])
	})
}
