package dataset

import (
	"errors"
	"io"
	"slices"
	"strings"

	"assay/internal/textfile"
)

// nextRecord gives the next record that is not empty, and the line on which it starts.
func (l *lines) nextRecord(csv textfile.CSV) (fields []string, start int, err error) {
	var unread error
	size := 0
	csv.More = func() (line string, ok bool) {
		line, unread = l.next()
		size += len(line) + 1
		return line, unread == nil && size <= maxRowBytes
	}
	for textfile.Filled(fields) == 0 {
		line, err := l.next()
		if err != nil {
			return nil, 0, err
		}
		start = l.number
		fields, err = csv.Split(line)
		if unread != nil && !errors.Is(unread, io.EOF) {
			return nil, start, unread
		} else if err != nil {
			return nil, start, lineError{start, err}
		}
	}
	return fields, start, nil
}

func readCSV(lines *lines, header header, table *columns, emit func(Row) error) error {
	for lines.number < header.line-1 {
		if _, err := lines.next(); err != nil {
			return err
		}
	}
	csv := textfile.CSV{Delimiter: header.Delimiter}
	names, line, err := lines.nextRecord(csv)
	if errors.Is(err, io.EOF) {
		return errors.New("the file is empty")
	} else if err != nil {
		return err
	}
	names = names[:textfile.Width(names)]
	csv.Padded = len(names) > 1 &&
		!slices.ContainsFunc(names[1:], func(name string) bool { return !strings.HasPrefix(name, " ") })
	named, err := nameColumns(table, names)
	if err != nil {
		return lineError{line, err}
	}
	for {
		fields, line, err := lines.nextRecord(csv)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case textfile.Width(fields) > len(names):
			return errorAt(line, "%d fields under a header of %d: put quotes around a value that holds %q",
				textfile.Width(fields), len(names), header.Delimiter)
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
