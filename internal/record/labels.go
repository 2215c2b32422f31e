package record

import (
	"maps"
	"slices"
)

// Labels are a user's own words about a run, such as its commit. They are no part of its method.
type Labels map[string]string

// Keys are in alphabetical order.
func (l Labels) Keys() []string { return slices.Sorted(maps.Keys(l)) }

// Pairs spells each label as KEY=VALUE.
func (l Labels) Pairs() (pairs []string) {
	for _, key := range l.Keys() {
		pairs = append(pairs, key+"="+l[key])
	}
	return pairs
}
