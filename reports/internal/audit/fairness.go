package audit

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/alias"
	"assay/reports/internal/format"
)

// ofSpeed lists the comparisons that are about speed.
func (m *model) ofSpeed() []*comparison {
	return slices.DeleteFunc(slices.Clone(m.comparisons), func(c *comparison) bool {
		return len(speedsAmong(c.metrics)) == 0
	})
}

var timedApart = concern{
	"Compared times were taken at different places.",
	"A time taken in the server leaves out the network, and any wait before the server takes the request up; " +
		"the client's includes both. The figures do not establish that the two would agree.",
	"Time every arm at the client, with one tool.",
}

func timingPoint(m *model, h *hits) {
	for _, c := range m.comparisons {
		if c.differs("timed_at") && slices.ContainsFunc(c.metrics, isTime) {
			h.onComparison(c, c.gravity(), timedApart, "timed at the %s against the %s", c.of.facts.text("timed_at"),
				c.over.facts.text("timed_at"))
		}
	}
}

const fixLoad = "Drive every arm with the same load and the same requests."

var (
	otherLoadModel = concern{
		"Compared arms are under different load models.",
		"The load model decides how much requests queue and how well they batch, " +
			"so the ratio is partly one of protocols.", fixLoad,
	}
	otherWork = concern{
		"Compared targets are given different work.",
		"Throughput and latency both move with concurrency, rate and length, " +
			"so the ratio is not that of the targets alone.", fixLoad,
	}
	otherSetup = concern{
		"Compared targets differ in their hardware or their model.",
		"The ratio is one of two whole set-ups, and does not establish which target is the faster on equal terms.",
		"Give every arm the same cards and the same model, or name the arms for what differs.",
	}
)

func loadMismatch(m *model, h *hits) {
	for _, c := range m.ofSpeed() {
		of, over := c.of.facts, c.over.facts
		for _, key := range setupFacts {
			if !c.confounded(key) {
				continue
			}
			severity := Warning
			if c.standing == sideBySide {
				severity = Note
			}
			h.onComparison(c, severity, otherSetup, "%s is %s against %s", key, of.spelled(key), over.spelled(key))
		}
		if of.load() != "" && over.load() != "" && of.load() != over.load() && !c.studies("load") {
			severity := c.gravity()
			// One target in two measures may well be a study of the loads.
			if len(differingKeys(c.of, c.over)) == 0 {
				severity = Warning
			}
			h.onComparison(c, severity, otherLoadModel, "%s against %s load", of.load(), over.load())
			continue
		}
		for _, key := range workFacts {
			if c.confounded(key) {
				h.onComparison(c, c.gravity(), otherWork, "%s is %s against %s", key, of.spelled(key),
					over.spelled(key))
			}
		}
	}
}

const fixPrecision = "Compare at one precision, or give a measure of quality for each arm beside its speed."

var (
	otherWidth = concern{
		"Compared arms are at different precision.",
		"The format of the weights changes the bytes moved, the kernels used and the answers. " +
			"The ratio is one of two set-ups, and not of two engines doing the same work.", fixPrecision,
	}
	otherFormat = concern{
		"Compared arms use different 16-bit formats.",
		"That changes speed little as a rule, but the kernels and the answers are not the same.", fixPrecision,
	}
)

func precisionMismatch(m *model, h *hits) {
	for _, c := range m.comparisons {
		// One order for each pair of formats lets their evidence merge.
		if c.of.facts.text("precision") > c.over.facts.text("precision") {
			c = c.reversed()
		}
		of, over := c.of.facts.text("precision"), c.over.facts.text("precision")
		a, b := alias.Precision(of), alias.Precision(over)
		switch {
		case !c.differs("precision"), c.standing == sideBySide && len(speedsAmong(c.metrics)) == 0:
		case strings.TrimPrefix(a, "b") == "f16" && strings.TrimPrefix(b, "b") == "f16":
			h.onComparison(c, Note, otherFormat, "%s against %s", of, over)
		default:
			h.onComparison(c, Warning, otherWidth, "%s against %s", of, over)
		}
	}
}

var cited = concern{
	"A comparison uses a figure that others measured elsewhere.",
	"Their machine, software and harness were not these, so the ratio holds those differences too.",
	"Measure that arm on the same machine with the same harness, or quote it without a ratio.",
}

func externalFigure(m *model, h *hits) {
	for _, c := range m.comparisons {
		for _, a := range []*arm{c.of, c.over} {
			if a.facts.text("origin") != "external" {
				continue
			}
			severity := Warning
			if c.standing == sideBySide {
				severity = Note
			}
			h.onComparison(c, severity, cited, "the figure for %s is cited, not measured", a.name(c.subject))
		}
	}
}

const fixOmission = "Put that arm in the comparison, or say there why it is left out."

var (
	leftOut = concern{
		"A better arm, measured under the same conditions, is left out of a comparison.",
		"Each ratio may be right, but a reader of that comparison would take the wrong arm for the best.", fixOmission,
	}
	passedOver = concern{
		"The claims pass over a better arm in their own table.",
		"A reader of the claims alone would take the wrong arm for the best.", fixOmission,
	}
)

func omittedArm(m *model, h *hits) {
	type contest struct {
		subject string
		column  plan.Column
	}
	claims := slices.DeleteFunc(slices.Clone(m.comparisons), func(c *comparison) bool {
		return c.standing != claimed || c.of.basis != printed
	})
	contestOf := func(c *comparison) contest { return contest{c.subject, c.metrics[0]} }
	for _, group := range lo.PartitionBy(claims, contestOf) {
		column := group[0].metrics[0]
		var entered []*arm
		for _, c := range group {
			entered = append(entered, c.of, c.over)
		}
		judged := map[*arm]bool{}
		for _, c := range group {
			leader, axis := c.of, differingKeys(c.of, c.over)
			if beats(c.over, c.of, column) {
				leader = c.over
			}
			// Points of a numeric sweep are not rivals, and nor is an arm a leader if another claim puts it second.
			if judged[leader] ||
				!slices.ContainsFunc(axis,
					func(key string) bool { _, isName := leader.keys[key].(string); return isName }) ||
				slices.ContainsFunc(entered,
					func(a *arm) bool { return beats(a, leader, column) && rivals(a, leader, axis) }) {
				continue
			}
			judged[leader] = true
			for _, a := range m.arms {
				if !beats(a, leader, column) || !rivals(a, leader, axis) || a.facts.text("origin") == "external" {
					continue
				}
				if m.adopted && a.subject != leader.subject && !m.sameExperiment(a, leader, column) {
					continue
				}
				severity, about := Error, leftOut
				if a.subject == leader.subject {
					severity, about = Warning, passedOver
				} else if a.source != leader.source {
					severity = Warning
				}
				h.onArm(leader, severity, about, "it leads with %s %s, but %s has %s",
					column.Name, leader.figures[column.Name].text, a.nameAlong(axis, leader.subject),
					a.figures[column.Name].text)
			}
		}
	}
}

// sameExperiment reports whether an arm's table shows itself to be of the leader's experiment:
// it states its load, and does not give the leader another figure.
func (m *model) sameExperiment(a, leader *arm, column plan.Column) bool {
	return slices.ContainsFunc(workFacts, a.facts.has) && !slices.ContainsFunc(m.arms, func(twin *arm) bool {
		return twin.subject == a.subject && len(differingKeys(twin, leader)) == 0 && sameConditions(twin, leader) &&
			!twin.figures[column.Name].meets(leader.figures[column.Name])
	})
}

// nameAlong names an arm by the keys that make it a rival, which its own table may not vary.
func (a *arm) nameAlong(axis []string, from string) string {
	name := strings.Join(format.Map(axis, func(key string) string { return plan.FormatValue(a.keys[key]) }), " ")
	if a.subject != from {
		name += " in " + a.subject
	}
	return name
}

// beats reports whether a is better than b by more than their rounding.
func beats(a, b *arm, column plan.Column) bool {
	x, hasX := a.figures[column.Name]
	y, hasY := b.figures[column.Name]
	return hasX && hasY &&
		(column.Better == metric.Higher && x.low > y.high || column.Better == metric.Lower && x.high < y.low)
}

// rivals reports whether two arms differ along the axis, and in nothing else that defines the experiment.
func rivals(a, b *arm, axis []string) bool {
	differing := differingKeys(a, b)
	if len(differing) == 0 ||
		slices.ContainsFunc(differing,
			func(key string) bool { return !slices.Contains(axis, key) || a.keys[key] == nil }) {
		return false
	}
	// Two tables that state nothing are not thereby the same experiment.
	stated := a.subject == b.subject || slices.ContainsFunc(conditions, a.facts.has)
	return stated && a.facts.load() == b.facts.load() &&
		sameConditions(a, b) &&
		(a.facts.text("cache") == "on") == (b.facts.text("cache") == "on")
}
