package audit

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"assay/internal/plan"
	"assay/reports/internal/alias"
)

var (
	// workFacts say what a server is given to do, and setupFacts what it does that with.
	workFacts  = []string{"clients", "rate", "input_tokens", "output_tokens"}
	setupFacts = []string{"device", "gpus", "model"}
	// conditions are the facts that make two arms the same experiment.
	conditions    = slices.Concat(setupFacts, workFacts)
	spelledFreely = []string{"device", "model"}
)

// sameFact reports whether two arms agree in a fact however they spell it, or both leave it unstated.
func sameFact(a, b *arm, key string) bool {
	x, y := a.facts.text(key), b.facts.text(key)
	switch {
	case x == y, x == "", y == "":
	case key == "device":
		return alias.SameDevice(x, y)
	case key == "model":
		return alias.RelatedModels(x, y)
	case key == "precision":
		return alias.Precision(x) == alias.Precision(y)
	}
	return same(a.facts[key], b.facts[key])
}

func sameConditions(a, b *arm) bool {
	return !slices.ContainsFunc(conditions, func(key string) bool { return !sameFact(a, b, key) })
}

func statedApart(a, b *arm, key string) bool {
	return a.facts.has(key) && b.facts.has(key) && !sameFact(a, b, key)
}

// confounded reports whether the arms differ in a condition, and are presented as differing in something else.
func (c *comparison) confounded(fact string) bool {
	return c.differs(fact) && slices.ContainsFunc(differingKeys(c.of, c.over), func(key string) bool {
		// What a pipeline does to one target, it does on purpose.
		return (key == plan.KeyTarget || c.of.basis == printed) && !c.standsFor(key, fact)
	})
}

// standsFor reports whether a key is only another name for a fact,
// as mix = "chat" is for some lengths and target = "h100" for a device.
func (c *comparison) standsFor(key, fact string) bool {
	of, isNumber := c.of.keys[key].(float64)
	over, bothNumbers := c.over.keys[key].(float64)
	if x, y := c.of.facts.number(fact), c.over.facts.number(fact); isNumber && bothNumbers && of*x > 0 &&
		math.Abs(over*x/(of*y)-1) < 1e-9 {
		return true
	}
	if slices.Contains(workFacts, fact) {
		return plan.NamesWork(key)
	}
	return c.of.namedAfter(key, fact, c.over) && c.over.namedAfter(key, fact, c.of)
}

var (
	wordOfName = regexp.MustCompile(`[a-z0-9]{2,}`)
	digits     = regexp.MustCompile(`\d+`)
)

// namedAfter reports whether an arm's key holds a part of its fact that the other arm's fact lacks.
func (a *arm) namedAfter(key, fact string, other *arm) bool {
	name := strings.ToLower(plan.FormatValue(a.keys[key]))
	if fact == "gpus" {
		return slices.Contains(digits.FindAllString(name, -1), a.facts.spelled(fact))
	}
	words := func(a *arm) []string { return wordOfName.FindAllString(strings.ToLower(a.facts.text(fact)), -1) }
	return slices.ContainsFunc(words(a), func(word string) bool {
		return strings.Contains(name, word) && !slices.Contains(words(other), word)
	})
}
