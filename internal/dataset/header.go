package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"assay/internal/textfile"
)

const maxTitleRows = 20

// header is a row that may name a CSV file's columns.
type header struct {
	textfile.Header
	line int
	sure bool // it makes a table even of a file whose name does not say that it is one
}

var numeric = regexp.MustCompile(`^\s*[-+]?\d[\d.,:/ T+Z-]*$`)

var knownNames = func() map[string]bool {
	names := slices.Concat(conversationColumns, promptColumns, outputColumns, expectedColumns)
	for _, format := range traceFormats {
		names = append(names, timeColumn, format.input, format.output)
	}
	known := map[string]bool{}
	for _, name := range names {
		known[fold(name)] = true
	}
	return known
}()

// findHeader finds the delimiter, and the header under any title. With no better candidate, the file has one column.
func findHeader(head []byte) header {
	found := candidates(head)
	if len(found) == 0 {
		return header{Header: textfile.Header{Delimiter: ','}, line: 1}
	}
	// A title may look like a header, but not like one with several known names.
	better := slices.IndexFunc(found, func(h header) bool { return h.Known > 1 })
	if better >= 0 && (found[0].Known == 0 || textfile.Width(found[0].Fields) == 1) {
		return found[better]
	}
	return found[0]
}

// candidates lists the rows that have known names, or that have no numbers and are as wide as most rows below them.
func candidates(head []byte) (found []header) {
	var sample []string
	reader := newLines(bufio.NewReader(bytes.NewReader(head)), head)
	for line, err := reader.next(); !errors.Is(err, io.EOF); line, err = reader.next() {
		sample = append(sample, line) // a fault is reported when the file is read
	}
	for at, rows := 0, 0; at < len(sample) && rows < maxTitleRows; {
		if blank(sample[at]) {
			at++
			continue
		}
		h := header{line: at + 1}
		h.Header = textfile.Sniff(sample[at:], func(name string) bool { return knownNames[fold(name)] })
		at += h.Lines
		if strings.Trim(strings.Join(h.Fields, ""), ",;|\t ") == "" {
			continue
		}
		rows++
		fits := h.Fits && !strings.HasPrefix(h.Fields[0], "# ")
		h.sure = h.Known > 1 || h.Known == 1 && fits && rows == 1 && h.Below > 0
		if (fits || 2*h.Known >= textfile.Filled(h.Fields)) && !slices.ContainsFunc(h.Fields, numeric.MatchString) {
			found = append(found, h)
		}
	}
	return found
}

// nameColumns gives the table its columns, and returns their positions.
// One with no name, such as a data frame's index, is left out.
func nameColumns(table *columns, names []string) (positions []int, err error) {
	for position, name := range names {
		name = strings.TrimSpace(name)
		switch {
		case name == "":
			continue
		case numeric.MatchString(name):
			return nil, fmt.Errorf("%.40q is not a column's name: the file needs a header row", name)
		case Find(table.Columns, name) >= 0:
			return nil, fmt.Errorf("two columns are named %.40q", name)
		}
		if err := table.add(name); err != nil {
			return nil, err
		}
		positions = append(positions, position)
	}
	return positions, nil
}
