package dataset

import (
	"errors"
	"io"
	"slices"
	"strings"
)

// records splits lines into fields. Unlike encoding/csv, it takes a quote inside an unquoted field
// as text and still refuses a quote that is never closed.
type records struct {
	*lines
	delimiter byte
	padded    bool // spaces around an unquoted field are not part of it
}

// next gives the next record that is not empty, and the line on which it starts.
func (r *records) next() (fields []string, start int, err error) {
	for filled(fields) == 0 {
		line, err := r.lines.next()
		if err != nil {
			return nil, 0, err
		}
		start = r.number
		fields, err = r.split(line)
		if err != nil {
			return nil, start, err
		}
	}
	return fields, start, nil
}

func (r *records) split(rest string) ([]string, error) {
	start, budget := r.number, maxRowBytes
	fields := make([]string, 0, 8)
	for more := true; more; {
		if len(fields) > 32*maxColumns { // a spreadsheet may pad a row to its own width
			return nil, errorAt(start, "more than %d columns", maxColumns)
		}
		var field string
		inner, quoted := strings.CutPrefix(strings.TrimLeft(rest, " "), `"`)
		if !quoted {
			field, rest, more = strings.Cut(rest, string(r.delimiter))
			if r.padded {
				field = strings.Trim(field, " ")
			}
			fields = append(fields, field)
			continue
		}
		var err error
		field, rest, err = r.unquote(inner, start, &budget)
		if err != nil {
			return nil, err
		}
		var stray string
		stray, rest, more = strings.Cut(rest, string(r.delimiter))
		if !blank(stray) {
			return nil, errorAt(start,
				"text follows a closing quote (%.20q): quote the whole field and double the quotes inside it", stray)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// unquote reads up to the closing quote, which may be on a later line.
func (r *records) unquote(rest string, start int, budget *int) (field, after string, err error) {
	var text strings.Builder
	for {
		part, after, closed := strings.Cut(rest, `"`)
		text.WriteString(part)
		switch {
		case closed && !strings.HasPrefix(after, `"`):
			return text.String(), after, nil
		case closed:
			text.WriteByte('"')
			rest = after[1:]
		default:
			text.WriteByte('\n')
			rest, err = r.lines.next()
			*budget -= len(rest) + 1
			if errors.Is(err, io.EOF) || *budget < 0 {
				return "", "", errorAt(start, "a quote opens here and is not closed")
			} else if err != nil {
				return "", "", err
			}
		}
	}
}

func filled(fields []string) (count int) {
	for _, field := range fields {
		if !blank(field) {
			count++
		}
	}
	return count
}

// width counts fields up to the last that is not blank.
func width(fields []string) int {
	for len(fields) > 0 && blank(fields[len(fields)-1]) {
		fields = fields[:len(fields)-1]
	}
	return len(fields)
}

func readCSV(lines *lines, header header, table *columns, emit func(Row) error) error {
	for lines.number < header.line-1 {
		if _, err := lines.next(); err != nil {
			return err
		}
	}
	reader := &records{lines: lines, delimiter: header.delimiter}
	names, line, err := reader.next()
	if errors.Is(err, io.EOF) {
		return errors.New("the file is empty")
	} else if err != nil {
		return err
	}
	names = names[:width(names)]
	reader.padded = len(names) > 1 &&
		!slices.ContainsFunc(names[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	named, err := nameColumns(table, names)
	if err != nil {
		return lineError{line, err}
	}
	for {
		fields, line, err := reader.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case width(fields) > len(names):
			return errorAt(line, "%d fields under a header of %d: put quotes around a value that holds %q",
				width(fields), len(names), header.delimiter)
		case len(fields) < len(names):
			return errorAt(line, "only %d of the header's %d fields", len(fields), len(names))
		case len(names) > 1 && slices.EqualFunc(fields[:len(names)], names, sameText):
			continue // the header again, where two files were joined
		}
		for i, position := range named {
			fields[i] = fields[position]
		}
		if err := emit(Row{Line: line, Values: fields[:len(named)]}); err != nil {
			return err
		}
	}
}

func sameText(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }
