package textfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
)

// CSV splits lines into fields. Unlike encoding/csv, it takes a quote inside an unquoted field as text and still
// reports a quote that is never closed.
type CSV struct {
	Delimiter byte
	Padded    bool // spaces around an unquoted field are not part of it
	// More gives the next line, for a quoted field that goes on. If it is nil, none does.
	More func() (line string, ok bool)
}

// maxFields is far above any table's columns, since a spreadsheet may pad a row to its own width.
const maxFields = 32_000

// Split gives the fields of the record that starts with a line. With an error, they are what can be made of it.
func (c CSV) Split(rest string) (fields []string, err error) {
	fields = make([]string, 0, 8)
	for more := true; more; {
		if len(fields) > maxFields {
			return fields, fmt.Errorf("more than %d columns", maxFields)
		}
		var field, stray string
		inner, quoted := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`)
		if !quoted {
			field, rest, more = strings.Cut(rest, string(c.Delimiter))
			if c.Padded {
				field = strings.Trim(field, " ")
			}
			fields = append(fields, field)
			continue
		}
		field, rest, quoted = c.unquote(inner)
		if !quoted {
			return append(fields, field), errors.New("a quote opens here and is not closed")
		}
		stray, rest, more = strings.Cut(rest, string(c.Delimiter))
		if !Blank(stray) {
			const advice = "quote the whole field and double the quotes inside it"
			return append(fields, field+stray), fmt.Errorf("text follows a closing quote (%.20q): %s", stray, advice)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// unquote reads up to the closing quote, which may be on a later line.
func (c CSV) unquote(rest string) (field, after string, closed bool) {
	var text strings.Builder
	for {
		part, after, closed := strings.Cut(rest, `"`)
		text.WriteString(part)
		if closed && !strings.HasPrefix(after, `"`) {
			return text.String(), after, true
		}
		if closed {
			text.WriteByte('"')
			rest = after[1:]
			continue
		}
		more := c.More != nil
		if more {
			rest, more = c.More()
		}
		if !more {
			return text.String(), "", false
		}
		text.WriteByte('\n')
	}
}

// Blank reports whether a text is only white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// Filled counts the fields that are not blank.
func Filled(fields []string) int {
	return lo.CountBy(fields, func(field string) bool { return !Blank(field) })
}

// Width counts fields up to the last that is not blank.
func Width(fields []string) int {
	for len(fields) > 0 && Blank(fields[len(fields)-1]) {
		fields = fields[:len(fields)-1]
	}
	return len(fields)
}

// Header is the first record of some lines, under one delimiter.
type Header struct {
	Delimiter byte
	Fields    []string // nil if the record has a fault
	Lines     int      // that it takes up
	Known     int      // how many of its fields are names that the caller looks for
	Below     int      // how many records under it were looked at
	Fits      bool     // it has several fields, and so have most of those records
}

// Sniff finds the delimiter that makes the best header of the first line: that which gives the most known names, or
// else that which the lines below fit, or else that which gives the most fields. known may be nil.
func Sniff(lines []string, known func(name string) bool) Header {
	merit := func(h Header) []int {
		if h.Fits {
			return []int{h.Known, 1, Width(h.Fields)}
		}
		return []int{h.Known, 0, Width(h.Fields)}
	}
	best := headerUnder(',', lines, known)
	for _, delimiter := range []byte(";\t|") {
		other := headerUnder(delimiter, lines, known)
		// A tie goes against the comma, which may be a decimal one.
		if order := slices.Compare(merit(other), merit(best)); order > 0 || order == 0 && len(other.Fields) > 1 {
			best = other
		}
	}
	return best
}

func headerUnder(delimiter byte, lines []string, known func(string) bool) Header {
	const sampleRows = 60
	taken := 0
	next := func() (string, bool) {
		if taken == len(lines) {
			return "", false
		}
		taken++
		return lines[taken-1], true
	}
	csv := CSV{Delimiter: delimiter, More: next}
	first, _ := next()
	fields, err := csv.Split(first)
	if err != nil {
		return Header{Delimiter: delimiter, Lines: 1}
	}
	h := Header{Delimiter: delimiter, Fields: fields, Lines: taken}
	for _, field := range fields {
		if known != nil && known(field) {
			h.Known++
		}
	}
	width, fitting := Width(fields), 0
	for line, ok := next(); ok && h.Below < sampleRows; line, ok = next() {
		row, err := csv.Split(line)
		if err != nil || Filled(row) == 0 { // a fault is reported when the file is read
			continue
		}
		h.Below++
		if Width(row) <= width && len(row) >= width {
			fitting++
		}
	}
	h.Fits = Filled(fields) > 1 && 2*fitting >= h.Below
	return h
}
