package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/plan"
	"assay/reports/internal/format"
)

// concern is the wording of one kind of finding. It holds no figure, so that like findings merge.
type concern struct{ summary, why, fix string }

// hit is one place where a rule found something.
type hit struct {
	rule     string
	severity Severity
	concern  concern
	subject  string
	label    string // the arm or the comparison, if the subject has several
	siblings int    // the subject's arms, if the hit is about one
	detail   string
}

type hits struct {
	rule string
	all  []hit
}

func (h *hits) onArm(a *arm, severity Severity, c concern, layout string, args ...any) {
	h.all = append(h.all, hit{h.rule, severity, c, a.subject, a.label(), a.siblings, fmt.Sprintf(layout, args...)})
}

func (h *hits) onComparison(k *comparison, severity Severity, c concern, layout string, args ...any) {
	h.all = append(h.all, hit{h.rule, severity, c, k.subject, k.label(), 0, fmt.Sprintf(layout, args...)})
}

type waivers struct {
	all  []plan.Waiver
	used []bool
}

func newWaivers(all []plan.Waiver) *waivers { return &waivers{all, make([]bool, len(all))} }

// reason gives that of the first waiver that covers the hit.
func (w *waivers) reason(h hit) (reason string) {
	for i, waiver := range w.all {
		if waiver.Rule == h.rule && (len(waiver.Subjects) == 0 || slices.Contains(waiver.Subjects, h.subject)) {
			w.used[i], reason = true, cmp.Or(reason, waiver.Reason)
		}
	}
	return reason
}

func (w *waivers) idle() (idle []plan.Waiver) {
	for i, waiver := range w.all {
		if !w.used[i] {
			idle = append(idle, waiver)
		}
	}
	return idle
}

func merge(all []hit, w *waivers) []Finding {
	type kind struct {
		rule     string
		severity Severity
		concern  concern
		waived   string
	}
	findings := []Finding{}
	kindOf := func(h hit) kind { return kind{h.rule, h.severity, h.concern, w.reason(h)} }
	for _, like := range lo.PartitionBy(all, kindOf) {
		first := like[0]
		f := Finding{
			Rule: first.rule, Severity: first.severity, Waived: w.reason(first),
			Where:   strings.Join(format.Distinct(format.Map(like, func(h hit) string { return h.subject })), ", "),
			Summary: first.concern.summary, Evidence: evidence(like), Why: first.concern.why, Fix: first.concern.fix,
		}
		f.Message = f.Summary + " " + strings.Join(abridged(f.Evidence), " ")
		findings = append(findings, f)
	}
	rank := func(f Finding) []int {
		return []int{min(len(f.Waived), 1), slices.Index(severities, f.Severity), slices.Index(plan.AuditRules, f.Rule)}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return slices.Compare(rank(a), rank(b)) })
	return findings
}

// evidence gives a line for each distinct detail, after the places where it holds.
func evidence(like []hit) (lines []string) {
	for _, alike := range lo.PartitionBy(like, func(h hit) string { return h.detail }) {
		places := format.Map(lo.PartitionBy(alike, func(h hit) string { return h.subject }), place)
		lines = append(lines, format.List("and", places)+": "+alike[0].detail+".")
	}
	return lines
}

const mostLabels = 3

// place names a subject, and which parts of it are meant unless that is all of them.
func place(hits []hit) string {
	first := hits[0]
	labels := format.Distinct(format.Map(hits, func(h hit) string { return h.label }))
	switch {
	case len(labels) == 0 || !slices.ContainsFunc(hits, func(h hit) bool { return h.siblings != len(labels) }):
		return first.subject
	case first.severity == Note && first.siblings > 0 && len(labels) > 1:
		labels = []string{format.Count(len(labels), "arm")}
	case len(labels) > mostLabels:
		labels = append(labels[:mostLabels-1], fmt.Sprintf("%d more", len(labels)-mostLabels+1))
	}
	return first.subject + " (" + strings.Join(labels, "; ") + ")"
}

const mostLines = 6

func abridged(lines []string) []string {
	if len(lines) <= mostLines {
		return lines
	}
	return append(slices.Clone(lines[:mostLines-1]),
		fmt.Sprintf("And %d more, which assay audit --json lists.", len(lines)-mostLines+1))
}
