package format

import (
	"math"
	"strings"
)

// The words for a ratio whose interval includes 1.
const (
	NoDifference = "no difference found"
	TooFewTrials = "too few trials to tell"
)

// Signed spells the change that a ratio is, as in +27% and −3.1%.
func Signed(ratio float64) string {
	if ratio < 1 {
		return "−" + Percent(1-ratio)
	}
	return "+" + Percent(ratio-1)
}

// Moved spells a change in words, as in "27% higher". Without a ratio, it is the difference in the metric's unit.
func Moved(ratio *float64, difference float64, unit string) string {
	size := strings.TrimSpace(Number(math.Abs(difference)) + " " + unit)
	if ratio != nil {
		size, difference = Percent(math.Abs(*ratio-1)), *ratio-1
	}
	switch {
	case difference > 0:
		return size + " higher"
	case difference < 0:
		return size + " lower"
	}
	return "unchanged"
}

// notable is the least ratio that an interval must rule out before it says anything, as compare's default tolerance is.
const notable = 1.1

// Undecided gives the words for a ratio's interval if that includes 1, and otherwise nothing.
func Undecided(low, high float64) string {
	switch {
	case low > 1 || high < 1:
		return ""
	case low < 1/notable || high > notable:
		return TooFewTrials
	}
	return NoDifference
}
