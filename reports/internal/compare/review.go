package compare

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	"assay/internal/plan"
	"assay/reports/internal/describe"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
	"assay/reports/internal/preview"
)

// Review holds the plan that a rerun will execute against the one that the lock pinned.
type Review struct {
	pinned, plan *plan.Plan
	// departures are the differences beyond site values and paths, and barred those of them that are method.
	departures, barred changes
}

// NewReview compares the plans.
func NewReview(pinned, p *plan.Plan) *Review {
	v, r := &Review{pinned: pinned, plan: p}, renamesOf(pinned, p)
	v.departures = settingsOf(pinned).changedTo(settingsOf(p), func(_, was, is string) bool {
		return r.explain(was, is)
	})
	olds := cellsOfPlan(pinned)
	for i, match := range pair(olds, cellsOfPlan(p), r) {
		if match == nil {
			v.barred.note("cells", olds[i].Label(), "")
			continue
		}
		v.barred.add(methodChanges(olds[i], match, r)...)
		for _, m := range olds[i].MeasureSpec.Metrics {
			v.barred.add(olds[i].definition(m.Name).changedTo(match.definition(m.Name), nil)...)
		}
	}
	return v
}

// settingsOf leaves out the variables and the inputs, which are matched in their own ways, and the
// implied gates, which follow from the rest and grow in number from release to release.
func settingsOf(p *plan.Plan) fields {
	rest := *p
	rest.Variables, rest.Replaced = nil, nil
	rest.Gates = slices.DeleteFunc(slices.Clone(p.Gates), func(gate plan.Gate) bool { return gate.Implied })
	rest.Files = slices.DeleteFunc(slices.Clone(p.Files), func(file plan.File) bool {
		return file.Role != plan.RoleSource
	})
	return fieldsOf("", rest)
}

// acts matches the settings that say what is executed, or what is sent where.
var acts = regexp.MustCompile(
	`^hosts\b|^(provisions|cells)\[.*\.(command|version_command|env|files|urls|method|path|headers|body|extra_body|` +
		`container|prompt|data|host|generators|engine\.(model|encoder))\b`)

// Misstated reports whether the sources, given the very same variables,
// would execute or send something that the lock does not show.
func (v *Review) Misstated() bool {
	return reflect.DeepEqual(v.pinned.Arms, v.plan.Arms) &&
		slices.EqualFunc(v.pinned.Variables, v.plan.Variables, func(was, is plan.Variable) bool {
			return was.Argument == is.Argument && (!is.Sensitive || was.Given == is.Given)
		}) && slices.ContainsFunc(v.departures, func(c Change) bool { return acts.MatchString(c.What) })
}

// Page shows all that the plan will do, and ends with how it differs from the pinned one.
func (v *Review) Page() (*doc.Page, error) {
	previewed, err := preview.New(v.plan)
	if err != nil {
		return nil, err
	}
	page := previewed.Page()
	page.Title = "Rerun of " + v.plan.Name
	inside, outside := v.files()
	for _, section := range []struct {
		title string
		facts doc.Facts
	}{
		{"Files written for servers", v.written()},
		{"Files in its folder, " + v.plan.Dir, inside},
		{"Files outside its folder", outside},
		{"Paths and addresses replaced", v.replaced()},
		{"Variables asked anew", v.askedAnew()},
	} {
		if len(section.facts) > 0 {
			page.Add(doc.Heading{Level: 2, Text: section.title}, section.facts)
		}
	}
	page.Add(doc.Heading{Level: 2, Text: "Against the lock"})
	if len(v.departures) > 0 {
		page.Add(changeTable(v.departures, "Pinned", "Now"))
	}
	page.Add(v.banner())
	return page, nil
}

func (v *Review) banner() doc.Banner {
	changed := v.plan.MethodVariablesChanged(v.pinned)
	if len(v.departures) == 0 && len(changed) == 0 {
		return doc.Banner{
			Style: doc.Good, Verdict: "This is the pinned plan,",
			Summary: doc.Line("apart from any site values and paths."),
		}
	}
	b := doc.Banner{
		Style: doc.Warn, Verdict: "This is not the pinned plan.",
		Summary: doc.Line("What is shown above is what would be executed."),
	}
	for _, name := range changed {
		was, is := excerpts(v.pinned.Variable(name).Argument, v.plan.Variable(name).Argument)
		b.Items = append(b.Items,
			doc.Line("The variable ", doc.Code(name), " is part of the method. It was ", was, ", and is ", is, "."))
	}
	if len(v.barred) > 0 {
		what := format.List("and", format.Map(v.barred, func(c Change) string { return c.What }))
		b.Items = append(b.Items, doc.Line("The result will not be comparable where these differ: ", what, "."))
	} else {
		b.Items = append(b.Items,
			doc.Line("Load, requests, warm-up and inputs are as they were, so the changes will count as drift."))
	}
	return b
}

func (v *Review) replaced() doc.Facts {
	return format.Map(v.plan.Replaced, func(r plan.Replacement) doc.Fact {
		return describe.Fact("replaced", doc.Code(format.Shell(r.Old)), " by ", doc.Code(format.Shell(r.New)))
	})
}

func (v *Review) askedAnew() (facts doc.Facts) {
	for _, is := range v.plan.Variables {
		was := cmp.Or(v.pinned.Variable(is.Name), &plan.Variable{})
		origin := "its default"
		if is.Given {
			origin = "given"
		}
		switch {
		case is.Sensitive && was.Given && !is.Given:
			facts = append(facts,
				describe.Fact(is.Name, fmt.Sprintf("sensitive; the run had a value, and this one has none. "+
					"Give it with --var %s=VALUE or --var-file.", is.Name)))
		case is.Sensitive:
			facts = append(facts, describe.Fact(is.Name, "sensitive; ", origin))
		case is.Site:
			facts = append(facts, describe.Fact(is.Name, "site; was ", doc.Code(format.Shell(was.Argument)), ", is ",
				doc.Code(format.Shell(is.Argument)), " (", origin, ")"))
		}
	}
	return facts
}
