package compare

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"assay/internal/metric"
	"assay/internal/plan"
	"assay/reports/internal/doc"
	"assay/reports/internal/format"
)

// The verdicts on a claim, beside Inconclusive.
const (
	Holds    = "holds"
	Weaker   = "weaker"
	Reversed = "reversed"
)

const claimConfidence = 0.95

// Claim is the verdict on a published comparison of two arms, by the new run's ratio of the same two.
type Claim struct {
	Table  string `json:"table"`
	Metric string `json:"metric"`
	Of     string `json:"of"`
	Over   string `json:"over"`
	// Claimed is the ratio as it was printed, or empty if the source says only that Of is the better.
	Claimed string `json:"claimed"`
	// Ratio is Of over Over in the new run.
	Ratio   *Bounds `json:"ratio"`
	Verdict string  `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
}

// Bounds is a ratio with its 95% interval.
type Bounds struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// judgeClaims needs no like hardware, since both arms of a claim move to the new machine together.
func (j *judge) judgeClaims(tables []plan.Published, cells []*cell) {
	unjudged := 0
	for _, table := range tables {
		if len(table.Claims) == 0 {
			continue
		}
		anywhere := &judge{Result: Result{Options: Options{AcrossDevices: true}}}
		partners := anywhere.pairByStatement(statementsOf(table), candidates(table, cells))
		for _, claim := range table.Claims {
			if !table.Fits(claim) {
				continue
			}
			of, over := partners[claim.OfRow], partners[claim.OverRow]
			if of.cell == nil || over.cell == nil || of.cell == over.cell {
				unjudged++
				continue
			}
			c := newClaim(table, claim)
			c.weigh(of.evidence(c.Metric), over.evidence(c.Metric),
				assertionOf(table, claim, metric.RelativeTolerance(j.pinned, c.Metric)))
			if unlike := whyUnlike(table, claim, of, over); unlike != "" {
				c.Verdict, c.Reason = Inconclusive, unlike
			}
			j.Claims = append(j.Claims, c)
		}
	}
	if unjudged > 0 {
		j.Notes = append(j.Notes, "The new run lacks an arm of "+format.Count(unjudged, "published claim")+".")
	}
}

func newClaim(table plan.Published, claim plan.Claim) Claim {
	label := func(row int) string { return strings.TrimPrefix(rowLabel(table, table.Rows[row]), table.Name+": ") }
	c := Claim{Table: table.Name, Metric: claim.Metric, Of: label(claim.OfRow), Over: label(claim.OverRow)}
	if claim.Ratio != nil {
		c.Claimed = claim.Ratio.Text
	}
	return c
}

// whyUnlike says why the two cells are not the experiment that the claim is about, if they are not.
func whyUnlike(table plan.Published, claim plan.Claim, of, over partner) string {
	barred := plan.Merge(slices.Clone(of.barred), over.barred...)
	stated := func(row int) device { return deviceIn(table.Rows[row].Method) }
	if sameDevice(stated(claim.OfRow), stated(claim.OverRow)) {
		if !sameDevice(of.device(), over.device()) {
			return "The two arms were rerun on different hardware."
		}
		// A claim about two clocks needs those clocks.
		clock := func(row int) string { return spelled(table.Rows[row].Method["sm_mhz"]) }
		barred = slices.DeleteFunc(barred, func(c Change) bool {
			return isOfMachine(c) && (c.What != whatClock || clock(claim.OfRow) == clock(claim.OverRow))
		})
	}
	if len(barred) == 0 {
		return ""
	}
	what := format.Distinct(format.Map(barred, func(c Change) string { return c.What }))
	return "The arms were rerun by another method: " + format.List("and", what) + "."
}

// assertion is what a claim says of the logarithm of its ratio.
type assertion struct {
	sign  float64 // 1 if the ratio is above 1, -1 if below, and 0 if the arms are called equal
	size  float64 // how far from 0, at the least
	slack float64 // the tolerance
}

func assertionOf(table plan.Published, claim plan.Claim, tolerance float64) assertion {
	column := table.Metrics[slices.IndexFunc(table.Metrics, func(c plan.Column) bool { return c.Name == claim.Metric })]
	a := assertion{sign: 1, slack: math.Log1p(tolerance)}
	if claim.Ratio == nil || claim.Ratio.Value <= 0 {
		if column.Better == metric.Lower {
			a.sign = -1
		}
		return a
	}
	figure := func(row int) float64 { return table.Rows[row].Figures[claim.Metric].Value }
	said, shown := math.Log(claim.Ratio.Value), math.Log(figure(claim.OfRow)/figure(claim.OverRow))
	// "2.7 times faster" is often given for a time that is 1/2.7 of the other.
	if column.Better == metric.Lower && said > 0 && shown < 0 {
		said = -said
	}
	a.sign, a.size = float64(cmp.Compare(said, 0)), math.Abs(said)
	// A ratio that was rounded up, or is a range, asserts no more than the figures behind it.
	if rounded := a.sign * shown; rounded < a.size && claim.Ratio.Low <= math.Exp(rounded) {
		a.size = rounded
	}
	return a
}

// verdict takes the interval of the logarithm of the new ratio.
func (a assertion) verdict(low, high float64) string {
	if a.sign < 0 {
		low, high = -high, -low
	}
	switch least := a.size - a.slack; {
	case a.sign == 0 && -a.slack <= low && high <= a.slack:
		return Holds
	case a.sign == 0 && (low > a.slack || high < -a.slack):
		return Weaker
	case a.sign == 0:
	case high < 0:
		return Reversed
	case low > 0 && low >= least:
		return Holds
	case high < least:
		return Weaker
	}
	return Inconclusive
}

func (c *Claim) weigh(of, over evidence, a assertion) {
	c.Verdict = Inconclusive
	if why := cmp.Or(of.whyNot, over.whyNot); why != "" {
		c.Reason = "In an arm of the new run, " + why + "."
		return
	}
	if !of.positive() || !over.positive() {
		c.Reason = "A value at or below zero has no ratio."
		return
	}
	t := test{before: sampleOf(over.trials, math.Log), after: sampleOf(of.trials, math.Log)}
	t.riskShare = min(of.riskShare, over.riskShare)
	low, high := t.interval(claimConfidence)
	if math.IsInf(math.Exp(high), 0) {
		c.Reason = "The trials differ too widely for an interval."
		return
	}
	c.Ratio, c.Verdict = &Bounds{math.Exp(t.change()), math.Exp(low), math.Exp(high)}, a.verdict(low, high)
	notes := format.Map(plan.Merge(slices.Clone(of.notes), over.notes...), func(note string) string {
		return "In an arm, " + note + "."
	})
	if c.Verdict == Inconclusive {
		notes = append(notes, "The interval is too wide to tell; more repeats would narrow it.")
	}
	c.Reason = strings.Join(notes, " ")
}

func (r *Result) claimTally() string {
	var parts []string
	for _, verdict := range []string{Reversed, Weaker, Inconclusive, Holds} {
		n := len(slices.DeleteFunc(slices.Clone(r.Claims), func(c Claim) bool { return c.Verdict != verdict }))
		if n > 1 && verdict == Holds {
			verdict = "hold"
		}
		if n > 0 {
			parts = append(parts, format.Whole(n)+" "+verdict)
		}
	}
	return format.Count(len(r.Claims), "claim") + ": " + strings.Join(parts, ", ")
}

func (r *Result) addClaims(page *doc.Page, remarks *footnotes) {
	if len(r.Claims) == 0 {
		return
	}
	table := doc.Table{Columns: []doc.Column{
		{Cell: plain("Claim"), Pinned: true}, {Cell: plain("Published"), Numeric: true},
		{Cell: doc.Cell{Main: doc.Line("Rerun"), Detail: doc.Line("95% interval")}, Numeric: true},
		{Cell: plain("Verdict")},
	}}
	for _, c := range r.Claims {
		claimed, rerun := plain("is better"), plain("—")
		if c.Claimed != "" {
			claimed = plain(c.Claimed, "×")
		}
		if c.Ratio != nil {
			rerun = ratioCell(c.Ratio.Value, c.Ratio.Low, c.Ratio.High)
		}
		name := doc.Cell{Main: doc.Line(c.Of, " over ", c.Over), Detail: doc.Line(c.Metric, " in ", c.Table)}
		verdict := doc.Cell{Main: append(doc.Line(Word(c.Verdict)), remarks.marks(c.Reason)...)}
		table.Rows = append(table.Rows, []doc.Cell{name, claimed, rerun, verdict})
	}
	page.Add(doc.Heading{Level: 2, Text: "Claims"}, table, doc.Caption{Text: doc.Line(
		"Both arms are the new run’s. A claim holds if the whole interval is on its side of 1, and short of its ",
		"ratio by no more than the tolerance. It is weaker if all of it falls shorter, and reversed if all of it ",
		"is on the other side of 1.")})
	remarks.addTo(page)
}
