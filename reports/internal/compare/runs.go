package compare

import (
	"fmt"
	"maps"
	"slices"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports/internal/format"
)

// Runs judges a run against an older one.
func Runs(before, after Run, options Options) *Result {
	olds, news := before.cells(), after.cells()
	j := &judge{
		Result: Result{Options: options, Old: before.origin(olds), New: after.origin(news)}, pinned: before.Lock.Plan,
	}
	j.noteDrift(before.Lock, after.Lock)
	if before.ID != "" && before.ID == after.ID {
		j.Notes = append(j.Notes, "Both sides are the same run.")
	}
	j.Notes = slices.Concat(j.Notes, before.correctionNote("old"), after.correctionNote("new"))
	if before.Results.Status != record.StatusPassed {
		j.Notes = append(j.Notes, "The old run’s status is "+before.Results.Status+".")
	}
	judged := before.judged()
	r := renamesOf(before.Lock.Plan, after.Lock.Plan)
	var partners []partner
	if before.Lock.Imported || after.Lock.Imported {
		partners = j.pairByStatement(format.Map(olds, func(c *cell) statement {
			return c.asStatement(judged[c.Measure], news)
		}), news)
	} else {
		partners = j.pairRuns(olds, news, r)
	}
	j.excuse(before, partners)
	for i, old := range olds {
		if match := partners[i].cell; match != nil && before.Lock.Imported == after.Lock.Imported {
			j.noteCellDrift(old, match)
		}
		j.addCell(old, partners[i], judged[old.Measure])
	}
	j.judgeClaims(before.Lock.Plan.Published, news)
	return j.finish(after)
}

// partner is the new cell that an old cell or row is held against, or why there is none.
type partner struct {
	*cell
	whyNone string
	barred  changes
}

func (p partner) evidence(name string) evidence {
	if p.cell == nil {
		return absent(p.whyNone)
	}
	return p.cell.evidence(name)
}

func (j *judge) pairRuns(olds, news []*cell, r renames) []partner {
	partners := make([]partner, len(olds))
	for i, match := range pair(olds, news, r) {
		old := olds[i]
		if match == nil {
			partners[i].whyNone = "there is no such cell"
			continue
		}
		barred := append(j.hardwareChanges(old.device(), match.device()), methodChanges(old, match, r)...)
		barred.noteKnown(whatBackend, old.Result.Backend, match.Result.Backend)
		barred.noteKnown("format of the inputs", old.inputFormat(), match.inputFormat())
		barred.note("metrics version", fmt.Sprint(old.lock.MetricsVersion), fmt.Sprint(match.lock.MetricsVersion))
		barred.add(cacheChanges(old, match)...)
		partners[i] = partner{cell: match, barred: barred}
		for _, part := range slices.Concat(old.unchecked(), match.unchecked()) {
			j.Notes = plan.Merge(j.Notes, "A secret keeps "+part+" out of the lock, so it could not be compared.")
		}
	}
	return partners
}

// pair finds the new cell of each old one, by its keys. Cells left over on both sides of one target's
// sweep are paired in order if they are as many, so that the figures of a changed sweep stand side by side.
func pair(olds, news []*cell, r renames) []*cell {
	matches, free := make([]*cell, len(olds)), map[[2]string][]*cell{}
	arm := func(c *cell) [2]string { return [2]string{c.Measure, c.Target} }
	for _, c := range news {
		free[arm(c)] = append(free[arm(c)], c)
	}
	take := func(fits func(old, c *cell) bool) {
		for i, old := range olds {
			if at := slices.IndexFunc(free[arm(old)],
				func(c *cell) bool { return matches[i] == nil && fits(old, c) }); at >= 0 {
				matches[i] = free[arm(old)][at]
				free[arm(old)] = slices.Delete(free[arm(old)], at, at+1)
			}
		}
	}
	take(func(old, c *cell) bool { return samePoint(old, c, nil) })
	take(func(old, c *cell) bool { return samePoint(old, c, r) })
	surplus := map[[2]string]int{}
	for key, cells := range free {
		surplus[key] = len(cells)
	}
	for i, old := range olds {
		if matches[i] == nil {
			surplus[arm(old)]--
		}
	}
	take(func(old, _ *cell) bool { return surplus[arm(old)] == 0 })
	return matches
}

func (j *judge) addCell(old *cell, p partner, names []string) {
	s := subject{old.Label(), old.Measure, old.Target, map[string]any{}}
	maps.Copy(s.params, old.Params)
	for _, m := range old.judged(names) {
		before, after := old.evidence(m.Name), p.evidence(m.Name)
		barred := p.barred
		if p.cell != nil {
			barred = slices.Concat(barred, definitionChanges(old, p.cell, m.Name))
		}
		j.add(s, m, before, after, barred)
	}
}
