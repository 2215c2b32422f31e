package dataset

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// maxTokens bounds a length that a file states.
const maxTokens = 1 << 24

var (
	plainDecimal = regexp.MustCompile(`^[-+]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([eE][-+]?\d{1,2})?$`)
	// eitherWay has one mark, which could be decimal or part thousands.
	eitherWay = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	grouped   = regexp.MustCompile(
		`^([-+]?[1-9]\d{0,2}(?:(?:,\d{3})+|(?:\.\d{3})+|(?:[ '’\x{a0}\x{202f}]\d{3})+))([.,]\d+)?$`)
)

// decimalCommas reports whether the file may have been saved where the comma is the decimal mark.
func (t *Table) decimalCommas() bool { return t.Syntax == SyntaxCSV && t.Delimiter != ',' }

// ungroup spells a number with a decimal point and nothing between thousands.
// It takes the mark of an eitherWay number as decimal.
func ungroup(text string) string {
	if parts := grouped.FindStringSubmatch(text); parts != nil && !eitherWay.MatchString(text) {
		text = strings.Map(func(r rune) rune {
			if r == '-' || '0' <= r && r <= '9' {
				return r
			}
			return -1
		}, parts[1]) + parts[2]
	}
	return strings.Replace(text, ",", ".", 1)
}

// parseCount reads a number of tokens.
func parseCount(text string, decimalCommas bool) (int, error) {
	text = strings.TrimSpace(text)
	if count, err := strconv.Atoi(text); err == nil && 0 <= count && count <= maxTokens {
		return count, nil
	}
	plain := ungroup(text)
	if eitherWay.MatchString(text) && (decimalCommas || strings.Contains(text, ",")) {
		if decimalCommas && strings.HasSuffix(text, "000") {
			return 0, errEitherWay(text)
		}
		plain = strings.Replace(plain, ".", "", 1) // a count has no fraction
	}
	count, err := strconv.ParseFloat(plain, 64)
	if err != nil || !plainDecimal.MatchString(plain) || count < 0 || count > maxTokens ||
		count != float64(int(count)) {
		return 0, fmt.Errorf("%.40q is not a whole number of tokens from 0 to %d", text, maxTokens)
	}
	return int(count), nil
}

func errEitherWay(text string) error {
	return fmt.Errorf("the mark in %q could be decimal or part thousands: "+
		"save the file with no thousands separators, and commas between its fields", text)
}

// scale multiplies a plainDecimal by a unit with no step through floating point, and drops what is left below 1.
func scale(decimal string, unit int64) (int64, bool) {
	if whole, err := strconv.ParseInt(decimal, 10, 32); err == nil {
		return whole * unit, true
	}
	if !plainDecimal.MatchString(decimal) {
		return 0, false
	}
	exact, ok := new(big.Rat).SetString(decimal)
	if !ok {
		return 0, false
	}
	scaled := new(big.Int).Mul(exact.Num(), big.NewInt(unit))
	scaled.Quo(scaled, exact.Denom())
	return scaled.Int64(), scaled.BitLen() < 63
}
