package plan

import "slices"

// StoppingRule says when a cell has enough trials.
type StoppingRule interface {
	// FewestTrials and MostTrials bound the trials of a finished cell. The schedule has room for the most.
	FewestTrials() int
	MostTrials() int
	// Looks lists the numbers of trials at which a cell may end, in rising order.
	Looks() []int
	// RiskShare is the part of any error rate that a conclusion from so many trials may spend. Over the looks it
	// sums to one, so that looking at them all errs no more often than looking once.
	RiskShare(trials int) float64
	// Finished reports whether a cell needs no further trial. Once it is true, further trials leave it so.
	Finished(Tally) bool
}

// Tally is what a StoppingRule knows of a cell.
type Tally struct {
	// Settled counts the trials that have a final attempt, valid or not.
	Settled int
	// Answered is set if those trials reach a look, and leave none of the cell's questions open.
	Answered bool
}

// StoppingRule gives the rule that ends each of the measure's cells.
func (m *Measure) StoppingRule() StoppingRule {
	if m.Sequential != nil {
		return untilAnswered{m.Sequential.Min, m.Repeats}
	}
	return fixedRepeats(m.Repeats)
}

// TrialsDue gives how many trials a cell of the measure is to have, as far as its tally tells.
func (m *Measure) TrialsDue(tally Tally) int {
	rule := m.StoppingRule()
	if rule.Finished(tally) {
		return min(tally.Settled, rule.MostTrials())
	}
	return rule.MostTrials()
}

// fixedRepeats ends a cell after a number of trials that was chosen beforehand.
type fixedRepeats int

func (n fixedRepeats) FewestTrials() int         { return int(n) }
func (n fixedRepeats) MostTrials() int           { return int(n) }
func (n fixedRepeats) Looks() []int              { return []int{int(n)} }
func (fixedRepeats) RiskShare(int) float64       { return 1 }
func (n fixedRepeats) Finished(tally Tally) bool { return tally.Settled >= int(n) }

// Sequential lets a measure's cells end before they have all their Repeats.
type Sequential struct {
	Min int `json:"min"`
	// Within, if set, is how near each judged figure's interval must come to its median, as a share of that.
	Within float64 `json:"within,omitempty"`
}

// untilAnswered ends a cell at the first look that answers its questions.
type untilAnswered struct{ fewest, most int }

func (r untilAnswered) FewestTrials() int { return r.fewest }
func (r untilAnswered) MostTrials() int   { return r.most }

// Looks are the two ends and those of 3, 4, 6, 8, 12, 16 and so on that lie between.
func (r untilAnswered) Looks() []int {
	looks := []int{r.fewest}
	for power := 2; power < r.most; power *= 2 {
		for _, look := range []int{power, power * 3 / 2} {
			if r.fewest < look && look < r.most {
				looks = append(looks, look)
			}
		}
	}
	return slices.Compact(append(looks, r.most))
}

// lastLookShare favours the last look, since an answer that an earlier one misses is only put off.
const lastLookShare = 2.0 / 3

func (r untilAnswered) RiskShare(trials int) float64 {
	earlier := len(r.Looks()) - 1
	switch {
	case earlier == 0:
		return 1
	case trials >= r.most:
		return lastLookShare
	}
	return (1 - lastLookShare) / float64(earlier)
}

func (r untilAnswered) Finished(tally Tally) bool {
	return tally.Settled >= r.most || tally.Answered && tally.Settled >= r.fewest
}
