// Package pagediff says where a stored page differs from the one that its run's figures give.
package pagediff

import (
	"fmt"
	"image"
	"image/png"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/reports/internal/format"
)

// Kind is what a difference touches.
type Kind int

// The kinds.
const (
	InTable Kind = iota
	// InQuote is a figure that the text quotes.
	InQuote
	InText
	// InMarkup changes no word or number, but may move a point of a plot or hide a row.
	InMarkup
)

// Difference is one place at which the pages differ.
type Difference struct {
	Kind           Kind
	Where, Message string
}

// Compare gives the differences between two files of that name, and counts the tables of the second.
func Compare(name, stored, fresh string) (found []Difference, tables int) {
	if path.Ext(name) == ".png" {
		return compareImages(stored, fresh), 0
	}
	stored = strings.ReplaceAll(stored, "\r\n", "\n") // as a checkout on Windows has it
	isMarkdown := path.Ext(name) == ".md"
	want := outlineOf(fresh, isMarkdown)
	storedLines, freshLines := strings.Split(stored, "\n"), strings.Split(fresh, "\n")
	line := firstDifference(storedLines, freshLines)
	if line < 0 {
		return nil, len(want.tables)
	}
	got := outlineOf(stored, isMarkdown)
	if len(got.tables) != len(want.tables) {
		found = append(found, Difference{
			InTable, "", fmt.Sprintf("it has %d tables, and the figures give %d", len(got.tables), len(want.tables)),
		})
	} else {
		for i, t := range want.tables {
			found = append(found,
				compareTables(fmt.Sprintf("table %d (%s)", i+1, t.heading), got.tables[i].rows, t.rows)...)
		}
	}
	if i := firstDifference(format.Map(got.quoting, valuesOf), format.Map(want.quoting, valuesOf)); i >= 0 {
		says, should := contrast(lo.NthOrEmpty(got.quoting, i), lo.NthOrEmpty(want.quoting, i))
		found = append(found,
			Difference{InQuote, "a quoted figure", fmt.Sprintf("it says %q, and the figures give %q", says, should)})
	} else if i := firstDifference(got.prose, want.prose); i >= 0 {
		says, should := contrast(lo.NthOrEmpty(got.prose, i), lo.NthOrEmpty(want.prose, i))
		found = append(found,
			Difference{InText, "its text", fmt.Sprintf("it says %q, and the run gives %q", says, should)})
	}
	if found == nil {
		found = append(found,
			Difference{InMarkup, fmt.Sprintf("line %d", line+1), "its markup or drawing is not what the run gives"})
	}
	return found, len(want.tables)
}

// compareImages looks at pixels, since another build may compress them otherwise.
func compareImages(stored, fresh string) []Difference {
	if stored == fresh || samePixels(stored, fresh) {
		return nil
	}
	return []Difference{{InMarkup, "", "its drawing is not what the run gives"}}
}

func samePixels(stored, fresh string) bool {
	want, err := png.Decode(strings.NewReader(fresh))
	if err != nil {
		return false
	}
	// The size comes first, so that a small file cannot ask for much memory.
	if size, err := png.DecodeConfig(strings.NewReader(stored)); err != nil ||
		image.Pt(size.Width, size.Height) != want.Bounds().Size() {
		return false
	}
	got, err := png.Decode(strings.NewReader(stored))
	return err == nil && reflect.DeepEqual(got, want)
}

func compareTables(where string, got, want [][]string) (found []Difference) {
	if !slices.EqualFunc(got, want, func(a, b []string) bool { return len(a) == len(b) }) {
		return []Difference{
			{
				InTable, where, fmt.Sprintf("its rows or columns are not those that the figures give: %d rows of %d",
					len(want)-1, len(want[0])),
			},
		}
	}
	for r, row := range want {
		for c, cell := range row {
			if !alike(got[r][c], cell) {
				found = append(found, cellDifference(where, r, row[0], lo.NthOrEmpty(want[0], c), got[r][c], cell))
			}
		}
	}
	return found
}

func cellDifference(where string, row int, label, column, stored, fresh string) Difference {
	place := fmt.Sprintf("row %d (%s)", row, label)
	if row == 0 {
		place = "heading"
	}
	says, should := contrast(stored, fresh)
	return Difference{
		InTable, fmt.Sprintf("%s, %s, column %q", where, place, column),
		fmt.Sprintf("it shows %q, and the figures give %q", says, should),
	}
}

// firstDifference gives -1 if there is none.
func firstDifference(stored, fresh []string) int {
	for i := range max(len(stored), len(fresh)) {
		if i >= min(len(stored), len(fresh)) || !alike(stored[i], fresh[i]) {
			return i
		}
	}
	return -1
}

// hiddenFolder is what a page shows in place of its run's own path.
// Once the run has moved, a new page shows the old path.
const hiddenFolder = "RUN"

func alike(stored, fresh string) bool {
	if stored == fresh {
		return true
	}
	parts := strings.Split(stored, hiddenFolder)
	if len(parts) == 1 || len(parts) > 20 || len(stored) > 2*len(fresh) {
		return false
	}
	for i, part := range parts {
		parts[i] = regexp.QuoteMeta(part)
	}
	matched, _ := regexp.MatchString("^"+
		strings.Join(parts, `(?:`+hiddenFolder+`|\B/[^/\s<>|](?:[^<>|:]*[^\s<>|:])?)`)+"$", fresh)
	return matched
}

// contrast cuts two long texts down to where they part.
func contrast(a, b string) (string, string) {
	const before, width = 40, 120
	first, second := []rune(a), []rune(b)
	common := format.SharedStart(first, second)
	cut := func(text []rune) string {
		if common > before && max(len(first), len(second)) > width {
			text = append([]rune("…"), text[common-before:]...)
		}
		if len(text) > width {
			text = append(text[:width], '…')
		}
		return string(text)
	}
	return cut(first), cut(second)
}
