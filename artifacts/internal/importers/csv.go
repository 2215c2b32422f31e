package importers

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"assay/internal/textfile"
)

func separator(line string) byte { return textfile.Sniff([]string{line}, nil).Delimiter }

// splitRow gives a line's cells, trimmed. No tool here writes a cell that spans lines. A line with a fault may be one
// of a log around the table, so the caller judges it by its cells.
func splitRow(line string, comma byte) []string {
	cells, _ := textfile.CSV{Delimiter: comma}.Split(line)
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

// fitRow drops the empty cells that a spreadsheet adds to a row, and reports whether the rest fill the columns.
func fitRow(cells []string, columns int) ([]string, bool) {
	for len(cells) > columns && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, len(cells) == columns
}

func isBlankRow(line string) bool { return strings.Trim(line, ",;|\t\" ") == "" }

var (
	decimalNumber  = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	groupOrDecimal = regexp.MustCompile(`^[1-9]\d{0,2},\d{3}$`)

	errNotANumber = errors.New("is not a number")
)

// parseDecimal reads a number with a decimal point or a decimal comma.
func parseDecimal(text string) (float64, error) {
	if groupOrDecimal.MatchString(text) {
		return 0, errors.New("has a comma that may mark thousands or decimals; save the file with plain numbers")
	}
	text = strings.Replace(text, ",", ".", 1)
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || !decimalNumber.MatchString(text) {
		return 0, errNotANumber
	}
	return number, nil
}
