// Package format writes numbers, times and lists for people.
package format

import (
	"math"
	"strconv"
	"strings"
)

const (
	usualDigits = 3
	mostDigits  = 6
)

// Number gives three significant digits, and the whole part in full below a million. A whole
// number has no decimals, and only zero is spelled 0.
func Number(value float64) string { return Together(value)[0] }

// Together spells numbers that are read side by side, such as a median and its interval, with as
// many more digits as it takes to tell the smallest from the largest.
func Together(values ...float64) []string {
	low, high, whole := math.Inf(1), math.Inf(-1), true
	for _, value := range values {
		low, high, whole = min(low, value), max(high, value), whole && value == math.Trunc(value)
	}
	digits := digitsToTell(low, high)
	spelled := make([]string, len(values))
	for i, value := range values {
		spelled[i] = significant(value, digits)
		if whole && math.Abs(value) < scaledFrom {
			spelled[i] = fixed(value, 0)
		}
	}
	return spelled
}

// Ratio spells a ratio and its interval, so that a bound which is not 1 does not look like it.
func Ratio(value, low, high float64) (string, string, string) {
	digits := max(digitsToTell(low, high), digitsToTell(low, 1), digitsToTell(high, 1))
	return significant(value, digits), significant(low, digits), significant(high, digits)
}

// Floor spells a lower bound, rounding down so that it stays one.
func Floor(value float64) string {
	if value <= 0 || !finite(value) {
		return Number(value)
	}
	exponent := magnitude(value, 15) - usualDigits + 1
	if value < scaledFrom {
		exponent = min(exponent, 0)
	}
	step := math.Pow10(exponent)
	return Number(math.Floor(value/step*(1+1e-12)) * step)
}

// Percent spells a share. Only none is 0% and only all is 100%.
func Percent(share float64) string {
	percent := share * 100
	switch {
	case percent == math.Trunc(percent):
		return Number(percent) + "%"
	case percent > 99.9 && percent < 100:
		return ">99.9%"
	case math.Abs(percent) >= 9.95 && math.Abs(percent) < 99.95:
		return fixed(percent, 1) + "%"
	}
	return significant(percent, 2) + "%"
}

// Whole spells a count in full.
func Whole[T int | int64 | float64](count T) string { return fixed(float64(count), 0) }

// Tick spells a round number with no trailing zeros.
func Tick(value float64) string {
	number, suffix := scaled(value)
	if value != 0 && (math.Abs(number) < smallest || math.Abs(number) >= scaledFrom) {
		return strconv.FormatFloat(value, 'g', mostDigits, 64)
	}
	text := fixed(number, max(9-magnitude(number, 10), 1))
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".") + suffix
}

func digitsToTell(a, b float64) int {
	for digits := usualDigits; a != b && digits <= mostDigits; digits++ {
		if significant(a, digits) != significant(b, digits) {
			return digits
		}
	}
	return usualDigits
}

const (
	scaledFrom = 1e6
	smallest   = 1e-5
)

func significant(value float64, digits int) string {
	if value == 0 || !finite(value) {
		return fixed(value, 0)
	}
	number, suffix := scaled(value)
	if math.Abs(number) < smallest || suffix != "" && math.Abs(number) >= 1e4 {
		return strconv.FormatFloat(value, 'e', digits-1, 64)
	}
	return fixed(number, max(digits-1-magnitude(number, digits), 0)) + suffix
}

func scaled(value float64) (float64, string) {
	switch size := math.Abs(value); {
	case size >= 1e12:
		return value / 1e12, "T"
	case size >= 1e9:
		return value / 1e9, "G"
	case size >= scaledFrom:
		return value / 1e6, "M"
	}
	return value, ""
}

// magnitude is the power of ten of the leading digit, once rounded to so many digits.
func magnitude(value float64, digits int) int {
	_, exponent, _ := strings.Cut(strconv.FormatFloat(value, 'e', digits-1, 64), "e")
	power, _ := strconv.Atoi(exponent) // absent only if the value is not finite
	return power
}

func fixed(value float64, decimals int) string {
	if !finite(value) {
		return "—"
	}
	text := strconv.FormatFloat(math.Abs(value), 'f', decimals, 64)
	point := strings.IndexByte(text+".", '.')
	for at := point - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	if value < 0 {
		return "-" + text
	}
	return text
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }
