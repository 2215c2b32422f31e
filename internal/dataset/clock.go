package dataset

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// timeOfDay finds what follows the date: a time with seconds, perhaps a half of the day, perhaps a zone.
var timeOfDay = regexp.MustCompile(
	`(?i)^(.*?),?[ T_]+(\d{1,2})(:\d\d:\d\d(?:[.,]\d+)?)\s*([AP]M)?\s*(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?$`)

// elapsedDays finds the start of a duration as pandas writes it.
var elapsedDays = regexp.MustCompile(`^(\d{1,4}) days?$`)

const (
	earliestUnix = 1e18 // in nanoseconds
	unitAdvice   = `set time_unit to "s", "ms", "us" or "ns" in load "trace"`
)

var dateLayouts = []string{
	"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2.1.06",
	"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006",
	"Mon, 2 Jan 2006",
}

// The layouts of a date such as 3/4/2024, month first and day first.
var eitherOrder = [2][]string{{"1/2/2006", "1/2/06", "1-2-2006"}, {"2/1/2006", "2/1/06", "2-1-2006"}}

// clock reads a trace's times, as nanoseconds. How a time is to be read may show only in a later row,
// so it keeps what is in doubt until settle.
type clock struct {
	unit  time.Duration // of a number: as the pipeline says, or else as the first shows
	usual time.Duration // the format's own; zero if it has none
	unix  bool          // the unit is that in which the first number is a Unix time
	// assumed is set if the unit is the usual one, and fractional if a number has a fraction of it.
	assumed, fractional bool
	kind                string // of the first time

	// A date in eitherOrder is read month first where it can be. dayFirst has, for each time from
	// the first that can be read both ways, what reading it day first would add.
	dayFirst  []int64
	ruledOut  [2]bool
	dateDoubt error

	markDoubt    [2]error // about a point, and a comma
	markIsProved [2]bool
}

// read gives the time of the request with that index.
func (c *clock) read(row Row, text string, index int) (int64, error) {
	text = strings.TrimSpace(text)
	kind, read := "a number", c.number
	if strings.Contains(text, ":") {
		read = func(row Row, text string) (at int64, err error) {
			at, kind, err = c.date(row, text, index)
			return at, err
		}
	}
	at, err := read(row, text)
	if err != nil {
		return 0, err
	}
	if c.kind != "" && c.kind != kind {
		return 0, fmt.Errorf("%.40q is %s, but the first time is %s", text, kind, c.kind)
	}
	c.kind = kind
	return at, nil
}

func (c *clock) number(row Row, text string) (int64, error) {
	plain := text
	if last := strings.LastIndexAny(text, ".,"); last >= 0 {
		mark := strings.IndexByte(".,", text[last])
		plain = ungroup(text)
		switch {
		case !eitherWay.MatchString(text):
			c.markIsProved[mark] = c.markIsProved[mark] || strings.Contains(plain, ".")
		case c.markDoubt[mark] == nil && (text[last] == ',' || row.table.decimalCommas()):
			c.markDoubt[mark] = lineError{row.Line, errEitherWay(text)}
		}
	} else if !isDigits(text) {
		plain = ungroup(text)
	}
	if c.unit == 0 {
		c.unit = unixUnit(plain)
		c.unix = c.unit != 0
		if !c.unix {
			c.unit, c.assumed = c.usual, true
		}
	}
	at, ok := scale(plain, int64(c.unit))
	switch {
	case !ok:
		return 0, fmt.Errorf("%.40q is not a time", text)
	case c.unit == 0:
		return 0, fmt.Errorf("%.40q is not a date or a Unix time, so its unit is not known: %s", text, unitAdvice)
	case c.unix && at < earliestUnix:
		return 0, fmt.Errorf("%.40q is not a Unix time, as the first is: %s", text, unitAdvice)
	}
	c.fractional = c.fractional || at%int64(c.unit) != 0
	return at, nil
}

// unixUnit gives the unit in which a number is a Unix time, or zero. No two put it between 2001 and 2116.
func unixUnit(number string) time.Duration {
	for _, unit := range []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond} {
		if at, ok := scale(number, int64(unit)); ok && at >= earliestUnix {
			return unit
		}
	}
	return 0
}

// checkPace refuses times that were taken for milliseconds and look like seconds, as other tools
// write them under the same names. The requests are in order, from zero.
func (c *clock) checkPace(requests []Request) error {
	span := time.Duration(requests[len(requests)-1].At)
	if !c.assumed || c.unit != time.Millisecond || span == 0 {
		return nil
	}
	gap := span / time.Duration(len(requests)-1)
	if c.fractional && gap < 20*time.Millisecond || len(requests) >= 50 && gap < time.Millisecond {
		return fmt.Errorf("its %d requests take %v if the times are milliseconds, and %v if they are seconds: %s",
			len(requests), span, 1000*span, unitAdvice)
	}
	return nil
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

func errNotADate(text string) error {
	return fmt.Errorf("%.40q is not a date and a time with seconds, "+
		"such as 2024-05-10 14:30:00.125 (a spreadsheet may have cut it short)", text)
}

func (c *clock) date(row Row, text string, index int) (at int64, kind string, err error) {
	const naive, zoned = "a date with no time zone", "a date with a time zone"
	// The published spellings come first, since a trace has millions of them.
	if parsed, ok := parseAny(text, time.DateTime); ok {
		return parsed, naive, nil
	}
	if parsed, ok := parseAny(text, time.DateTime+"Z07:00"); ok {
		return parsed, zoned, nil
	}
	parts := timeOfDay.FindStringSubmatch(text)
	if parts == nil {
		return 0, "", errNotADate(text)
	}
	layout, half, zone := "15:04:05", strings.ToUpper(parts[4]), parts[5]
	if half != "" {
		layout = "3:04:05PM"
	}
	kind = zoned
	if zone == "" {
		kind = naive
	}
	if !strings.ContainsAny(zone, "+-") {
		zone = "+00"
	}
	zone = (strings.Replace(zone, ":", "", 1) + "00")[:5]
	sinceMidnight, ok := parseAny("1970 "+parts[2]+parts[3]+half+zone, "2006 "+layout+"-0700")
	if !ok {
		return 0, "", errNotADate(text)
	}
	if days := elapsedDays.FindStringSubmatch(parts[1]); days != nil {
		whole, _ := scale(days[1], int64(24*time.Hour))
		return whole + sinceMidnight, "a duration", nil
	}
	midnight, ok := parseAny(parts[1], dateLayouts...)
	if !ok {
		midnight, err = c.unordered(row, parts[1], index)
	}
	return midnight + sinceMidnight, kind, err
}

func (c *clock) unordered(row Row, date string, index int) (int64, error) {
	monthFirst, monthOK := parseAny(date, eitherOrder[0]...)
	dayFirst, dayOK := parseAny(date, eitherOrder[1]...)
	c.ruledOut = [2]bool{c.ruledOut[0] || !monthOK, c.ruledOut[1] || !dayOK}
	switch {
	case !monthOK && !dayOK:
		return 0, errNotADate(date)
	case c.ruledOut[0] && c.ruledOut[1]:
		return 0, errors.New("some dates have the month first and some the day: write them as 2024-05-10")
	case !monthOK:
		return dayFirst, nil
	case dayOK:
		c.dayFirst = append(append(c.dayFirst, make([]int64, index-len(c.dayFirst))...), dayFirst-monthFirst)
		if c.dateDoubt == nil && dayFirst-monthFirst != c.dayFirst[0] {
			c.dateDoubt = errorAt(row.Line, "%q could have the month or the day first: write dates as 2024-05-10", date)
		}
	}
	return monthFirst, nil
}

func parseAny(text string, layouts ...string) (nanoseconds int64, ok bool) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil && parsed.Year() >= 1970 && parsed.Year() < 2100 {
			return parsed.UnixNano(), true
		}
	}
	return 0, false
}

// settle corrects the times that later rows have explained, and refuses those still in doubt.
func (c *clock) settle(requests []Request) error {
	for mark, doubt := range c.markDoubt {
		if doubt != nil && !c.markIsProved[mark] {
			return doubt
		}
	}
	if c.ruledOut[0] {
		for i, shift := range c.dayFirst {
			requests[i].At += shift
		}
	} else if !c.ruledOut[1] {
		return c.dateDoubt
	}
	return nil
}
