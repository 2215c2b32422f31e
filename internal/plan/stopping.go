package plan

// StoppingRule says when a cell has enough trials.
type StoppingRule interface {
	// FewestTrials and MostTrials bound the trials of a finished cell. The schedule has room for the most.
	FewestTrials() int
	MostTrials() int
	// Finished reports whether a cell needs no further trial. Once it is true, further trials leave it so.
	Finished(Tally) bool
}

// Tally is what a StoppingRule knows of a cell.
type Tally struct {
	// Settled counts the trials that have a final attempt, valid or not.
	Settled int
}

// StoppingRule gives the rule that ends each of the measure's cells.
func (m *Measure) StoppingRule() StoppingRule { return fixedRepeats(m.Repeats) }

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
func (n fixedRepeats) Finished(tally Tally) bool { return tally.Settled >= int(n) }
