package format

// The words for a ratio whose interval includes 1.
const (
	NoDifference = "no difference found"
	TooFewTrials = "too few trials to tell"
)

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
