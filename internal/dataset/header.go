package dataset

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	maxTitleRows = 20
	sampleRows   = 60
)

// header is a row that may name a CSV file's columns.
type header struct {
	line      int
	delimiter byte
	width     int
	known     int  // how many of its names this package looks for
	sure      bool // it makes a table even of a file whose name does not say that it is one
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
	var found []header
	for _, delimiter := range []byte(",;\t|") {
		found = append(found, candidates(head, delimiter)...)
	}
	if len(found) == 0 {
		return header{line: 1, delimiter: ',', width: 1}
	}
	slices.SortStableFunc(found, func(a, b header) int {
		return cmp.Or(a.line-b.line, b.known-a.known, b.width-a.width)
	})
	// A title may look like a header, but not like one with several known names.
	if better := slices.IndexFunc(found, func(h header) bool { return h.known > 1 }); better >= 0 &&
		(found[0].known == 0 || found[0].width == 1) {
		return found[better]
	}
	return found[0]
}

// candidates lists the rows that have known names, or that have no numbers and are as wide as most rows below them.
func candidates(head []byte, delimiter byte) (found []header) {
	reader := &records{lines: newLines(bufio.NewReader(bytes.NewReader(head)), head), delimiter: delimiter}
	var rows [][]string
	var starts []int
	for range sampleRows {
		fields, line, err := reader.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil { // a fault is reported when the file is read
			rows, starts = append(rows, fields), append(starts, line)
		}
	}
	for i, fields := range rows[:min(len(rows), maxTitleRows)] {
		candidate := header{line: starts[i], delimiter: delimiter, width: width(fields)}
		for _, field := range fields {
			if knownNames[fold(field)] {
				candidate.known++
			}
		}
		fitting := 0
		for _, row := range rows[i+1:] {
			if width(row) <= candidate.width && len(row) >= candidate.width {
				fitting++
			}
		}
		fits := filled(fields) > 1 && 2*fitting >= len(rows)-i-1 && !strings.HasPrefix(fields[0], "# ")
		candidate.sure = candidate.known > 1 || candidate.known == 1 && fits && i == 0 && len(rows) > 1
		if (fits || 2*candidate.known >= filled(fields)) && !slices.ContainsFunc(fields, numeric.MatchString) {
			found = append(found, candidate)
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
