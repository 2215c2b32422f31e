package pagediff

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/reports/internal/format"
)

// CompareValues is Compare for a page that another release may have made. It finds only the numbers and decisions that
// differ, whatever the words around them. Today's page may have more tables and columns.
// names are those that label cells.
func CompareValues(name, stored, fresh string, names map[string]bool) (found []Difference) {
	stored = strings.ReplaceAll(stored, "\r\n", "\n")
	switch path.Ext(name) {
	case ".png": // its words cannot be told from its points; it is a copy of an SVG file
		return nil
	case ".svg":
		return compareDrawings(stored, fresh)
	}
	isMarkdown := path.Ext(name) == ".md"
	got, want := outlineOf(withoutNotes(stored), isMarkdown), outlineOf(withoutNotes(fresh), isMarkdown)
	left := want.tables
	for i, t := range got.tables {
		where := fmt.Sprintf("table %d (%s)", i+1, t.heading)
		at, differences := nearest(where, t, left, names)
		found = append(found, differences...)
		left = left[at+1:]
	}
	if i := firstDifference(format.Map(got.concluding, valuesOf), format.Map(want.concluding, valuesOf)); i >= 0 {
		says, should := contrast(lo.NthOrEmpty(got.concluding, i), lo.NthOrEmpty(want.concluding, i))
		found = append(found, Difference{
			InQuote, "a quoted figure or the verdict", fmt.Sprintf("it says %q, and the figures give %q", says, should),
		})
	}
	return slices.Concat(found, compareSentences(got.stating, want.stating), inventedNumbers(got.arguing, want))
}

// Footnotes are words, and one more of them renumbers the rest.
var footnote = regexp.MustCompile(`<sup>\[.*?\]</sup>|(?m)^- \\\[\d+\\\] |<span>\[\d+\]</span>`)

func withoutNotes(page string) string { return footnote.ReplaceAllString(page, "") }

const (
	aNumber = `-?\d(?:[\d,.]*\d)?[MGT%×]?`
	// A unit is part of a value, after its number or in its column's heading.
	aUnit = `(?:ms|s|J|W|MHz|MiB|°C|[\w$]+/\w+)\b`
)

var (
	number = regexp.MustCompile(aNumber)
	value  = regexp.MustCompile(`(?i)` + aNumber + `(?: ` + aUnit + `)?|\(` + aUnit + `\)|· (?:better|worse)\b` +
		`|\b(?:higher|lower|at least|passed|failed|warned|warnings|incomplete|imported|no data|set ` +
		`aside|cpu|cuda|synthetic weights)\b`)
)

func valuesOf(text string) string {
	return strings.ToLower(strings.Join(value.FindAllString(text, -1), " "))
}

// nearest finds the first of today's tables that has a stored one's values, or else the one that differs least.
// at is -1 if none has its shape.
func nearest(where string, stored table, fresh []table, names map[string]bool) (at int, found []Difference) {
	at, found = -1, []Difference{
		{InTable, where, "its rows or columns are not those of any table that the figures give"},
	}
	for i, candidate := range fresh {
		differences, fits := compareColumns(where, stored.rows, candidate.rows, names)
		if fits && (at < 0 || len(differences) < len(found)) {
			at, found = i, differences
		}
		if len(found) == 0 {
			break
		}
	}
	return at, found
}

// compareColumns holds each stored column against today's of the same heading or, if that was reworded,
// the next that agrees with it.
func compareColumns(where string, got, want [][]string, names map[string]bool) (found []Difference, fits bool) {
	ragged := func(rows [][]string) bool {
		return slices.ContainsFunc(rows, func(row []string) bool { return len(row) != len(rows[0]) })
	}
	if len(got) != len(want) || ragged(got) || ragged(want) {
		return nil, false
	}
	differing := func(stored, fresh int) (rows []int) {
		for r := range got {
			says, should := got[r][stored], want[r][fresh]
			if !alike(says, should) && (r > 0 && (names[says] || names[should]) || valuesOf(says) != valuesOf(should)) {
				rows = append(rows, r)
			}
		}
		return rows
	}
	next := 0
	for c, heading := range got[0] {
		if next == len(want[0]) {
			return nil, false
		}
		isNamed := slices.Contains(want[0], heading)
		counterpart := next
		for candidate := len(want[0]) - 1; candidate >= next; candidate-- {
			if want[0][candidate] == heading || !isNamed && differing(c, candidate) == nil {
				counterpart = candidate
			}
		}
		rows := differing(c, counterpart)
		if isNamed && want[0][counterpart] != heading && rows == nil {
			rows = []int{0}
		}
		for _, r := range rows {
			found = append(found,
				cellDifference(where, r, want[r][0], want[0][counterpart], got[r][c], want[r][counterpart]))
		}
		next = counterpart + 1
	}
	return found, true
}

// compareSentences finds the stored sentences that today's page has too, but with other numbers.
func compareSentences(got, want []string) (found []Difference) {
	byWords := lo.GroupBy(want, func(line string) string { return number.ReplaceAllString(line, "0") })
	for _, line := range got {
		if same := byWords[number.ReplaceAllString(line, "0")]; same != nil && !slices.Contains(same, line) {
			says, should := contrast(line, same[0])
			found = append(found,
				Difference{InText, "its text", fmt.Sprintf("it says %q, and the run gives %q", says, should)})
		}
	}
	return found
}

// inventedNumbers finds the stored sentences, however worded, with a number that is nowhere on today's page.
func inventedNumbers(sentences []string, today outline) (found []Difference) {
	texts := slices.Clone(today.prose)
	for _, t := range today.tables {
		texts = append(texts, slices.Concat(t.rows...)...)
	}
	known := lo.Keyify(number.FindAllString(strings.Join(texts, " "), -1))
	for _, sentence := range sentences {
		numbers := number.FindAllString(sentence, -1)
		if i := slices.IndexFunc(numbers, func(n string) bool { return !lo.HasKey(known, n) }); i >= 0 {
			says, _ := contrast(sentence, "")
			found = append(found,
				Difference{InText, "its text", fmt.Sprintf("it says %q, and the run gives no %s", says, numbers[i])})
		}
	}
	return found
}

// trimmings are what the first release's plots lack: the tips of markers, and the dashes of series.
var trimmings = regexp.MustCompile(
	`<circle class="tip" [^<>]*><title>[^<>]*</title></circle>\n|;stroke-dasharray:[\d.,]+`)

// compareDrawings holds a plot to today's unless it has other words, which move what is drawn around them.
func compareDrawings(stored, fresh string) []Difference {
	stored, fresh = trimmings.ReplaceAllString(stored, ""), trimmings.ReplaceAllString(fresh, "")
	words := func(svg string) []string {
		return strings.Fields(number.ReplaceAllString(tag.ReplaceAllString(svg, " "), "0"))
	}
	if stored == fresh || !slices.Equal(words(stored), words(fresh)) {
		return nil
	}
	return []Difference{{InMarkup, "", "its drawing is not what the run gives"}}
}
