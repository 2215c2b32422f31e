package export

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/samber/lo"
)

// WriteCSV writes a heading and the rows, with an empty field for null.
func WriteCSV(w io.Writer, sheet Sheet) error {
	out := csv.NewWriter(w)
	fields := lo.Map(sheet.Columns, func(column Column, _ int) string { return inert(column.Name) })
	if err := out.Write(fields); err != nil {
		return err
	}
	err := sheet.Rows(func(row []Value) error {
		for i, v := range row {
			switch kind := sheet.Columns[i].Kind; {
			case !v.Set:
				fields[i] = ""
			case kind == Text || kind == JSON:
				fields[i] = inert(v.Text)
			default:
				fields[i] = string(appendScalar(nil, kind, v))
			}
		}
		return out.Write(fields)
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// inert keeps a text from being a formula to a spreadsheet, or a command to a terminal.
func inert(s string) string {
	s = escapeControls(s)
	if rest := strings.TrimLeft(s, " \t\n"); rest != "" && strings.ContainsRune("=+-@", rune(rest[0])) {
		return "'" + s
	}
	return s
}

func steersTerminal(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// escapeControls spells such characters as JSON does.
func escapeControls(s string) string {
	if !strings.ContainsFunc(s, steersTerminal) {
		return s
	}
	var escaped strings.Builder
	for _, r := range s {
		if steersTerminal(r) && utf16.RuneLen(r) == 1 {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func appendScalar(to []byte, kind Kind, v Value) []byte {
	switch {
	case kind == Int:
		return strconv.AppendInt(to, v.Int, 10)
	case kind == Bool:
		return strconv.AppendBool(to, v.Bool)
	case v.Float == math.Trunc(v.Float) && math.Abs(v.Float) < 1e15:
		return strconv.AppendFloat(to, v.Float, 'f', -1, 64)
	}
	return strconv.AppendFloat(to, v.Float, 'g', -1, 64)
}

func quoted(s string) string {
	encoded, _ := json.Marshal(s) // a string always encodes
	return escapeControls(string(encoded))
}

// WriteJSON writes a list of objects, one a line.
func WriteJSON(w io.Writer, sheet Sheet) error {
	out := bufio.NewWriter(w)
	keys := lo.Map(sheet.Columns, func(column Column, _ int) string { return quoted(column.Name) + ":" })
	line := []byte("[\n")
	written := false
	err := sheet.Rows(func(row []Value) error {
		for i, v := range row {
			line = append(append(line, "{,"[min(i, 1)]), keys[i]...)
			switch kind := sheet.Columns[i].Kind; {
			case !v.Set || kind == Float && (math.IsNaN(v.Float) || math.IsInf(v.Float, 0)):
				line = append(line, "null"...)
			case kind == Text:
				line = append(line, quoted(v.Text)...)
			case kind == JSON:
				line = append(line, escapeControls(v.Text)...)
			default:
				line = appendScalar(line, kind, v)
			}
		}
		_, err := out.Write(append(line, '}'))
		line, written = append(line[:0], ",\n"...), true
		return err
	})
	if err != nil {
		return err
	}
	if _, err := out.WriteString(map[bool]string{false: "[]\n", true: "\n]\n"}[written]); err != nil {
		return err
	}
	return out.Flush()
}
