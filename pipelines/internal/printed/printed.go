// Package printed reads a figure as its source printed it.
package printed

import (
	"errors"
	"math/big"
	"regexp"
	"strings"

	"assay/internal/plan"
)

const longest = 80

// A number has commas only between thousands, so that a decimal comma is refused and not misread.
var number = regexp.MustCompile(
	`^([-+]?)([1-9]\d{0,2}(?:(?:,\d{3})+|(?:\p{Zs}\d{3})+)|\d*)(?:\.(\d+))?([eE][-+]?\d{1,2})?$`)

var (
	errForm = errors.New(`is not a figure such as "6.34", "1,032.0", "~507" or "520..730": ` +
		`write no unit, and a point as the decimal mark`)
	errBackwards = errors.New("is a range whose first end is not below its second")

	half       = big.NewRat(1, 2)
	tildeShare = big.NewRat(5, 100)
)

// Parse reads a number or a range, perhaps after a tilde. Its error is the end of a sentence that starts with the text.
func Parse(text string) (plan.Printed, error) {
	text = strings.TrimSpace(text)
	rest, rough := strings.CutPrefix(strings.NewReplacer("≈", "~", "−", "-").Replace(text), "~")
	first, last, isRange := strings.Cut(rest, "..")
	if !isRange {
		last = first
	}
	if len(text) > longest || strings.Contains(rest, "...") {
		return plan.Printed{}, errForm
	}
	from, below := parseNumber(first, rough)
	to, above := parseNumber(last, rough)
	if from == nil || to == nil {
		return plan.Printed{}, errForm
	}
	if isRange && from.Cmp(to) >= 0 {
		return plan.Printed{}, errBackwards
	}
	sum := new(big.Rat).Add(from, to)
	p := plan.Printed{Text: text, Range: isRange}
	p.Value, _ = sum.Mul(sum, half).Float64()
	p.Low, _ = from.Sub(from, below).Float64()
	p.High, _ = to.Add(to, above).Float64()
	return p, nil
}

// parseNumber gives a number exactly, and how far from it the true one may be. It gives nil for any other text.
func parseNumber(text string, rough bool) (value, allowance *big.Rat) {
	parts := number.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil || parts[2]+parts[3] == "" {
		return nil, nil
	}
	sign, whole, fraction, exponent := parts[1], strings.Join(strings.Fields(strings.ReplaceAll(parts[2], ",", " ")),
		""), parts[3], parts[4]
	value, _ = new(big.Rat).SetString(sign + "0" + whole + "." + fraction + "0" + exponent)
	allowance, _ = new(big.Rat).SetString("0." + strings.Repeat("0", len(fraction)) + "5" + exponent)
	if share := new(big.Rat).Mul(new(big.Rat).Abs(value), tildeShare); rough && share.Cmp(allowance) > 0 {
		allowance = share
	}
	return value, allowance
}

// WithDecimalPoints respells a figure that has decimal commas, and perhaps points between thousands.
func WithDecimalPoints(text string) string {
	return strings.NewReplacer("..", "..", ",", ".", ".", ",").Replace(text)
}
