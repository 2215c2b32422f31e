package format

import "testing"

func TestOnlyANarrowIntervalAroundOneIsNoDifference(t *testing.T) {
	for interval, want := range map[[2]float64]string{
		{0.97, 1.04}: NoDifference, {1, 1}: NoDifference,
		{0.4, 18}: TooFewTrials, {0.99, 1.5}: TooFewTrials, {0.5, 1.01}: TooFewTrials,
		{1.01, 18}: "", {0.2, 0.99}: "",
	} {
		// Which cell is the baseline must not matter.
		if got := Undecided(interval[0], interval[1]); got != want || Undecided(1/interval[1], 1/interval[0]) != want {
			t.Errorf("%v is %q, want %q", interval, got, want)
		}
	}
}
