package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/internal/record"
	"assay/reports/internal/doc"
)

// Count puts a number before a noun whose plural ends in s.
func Count[T int | int64](count T, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return Whole(count) + " " + noun
}

// Duration spells a time exactly, as a pipeline may, without trailing units that are zero.
func Duration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Interval spells a span between two numbers. A dash would be misread beside a minus sign.
func Interval(low, high string) string {
	if strings.Contains(low+high, "-") {
		return low + " to " + high
	}
	return low + "–" + high
}

// Distinct keeps the first of each item that is not zero, in order.
func Distinct[T comparable](items []T) []T {
	return append([]T(nil), lo.Uniq(lo.Compact(items))...) // nil if there is none
}

// Map applies a function to every item.
func Map[T, U any](items []T, to func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = to(item)
	}
	return mapped
}

const longestList = 8

// List joins the distinct items, as in "a, b or c", and counts those that a long list leaves out.
func List(conjunction string, items []string) string {
	return TextList(conjunction, Map(items, func(item string) doc.Text { return doc.Line(item) })).String()
}

// TextList is List for styled text.
func TextList(conjunction string, items []doc.Text) doc.Text {
	items = DistinctTexts(items)
	if len(items) > longestList {
		items = append(items[:longestList-2], doc.Line(Count(len(items)-longestList+2, "other")))
	}
	if len(items) < 2 {
		return doc.Join("", items...)
	}
	return doc.Line(doc.Join(", ", items[:len(items)-1]...), " "+conjunction+" ", items[len(items)-1])
}

// DistinctTexts is Distinct for styled text.
func DistinctTexts(items []doc.Text) []doc.Text {
	distinct := lo.UniqBy(items, doc.Text.String)
	return slices.DeleteFunc(distinct, func(item doc.Text) bool { return item.String() == "" })
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+=:,./-]*$`)

// Shell quotes words so that a shell reads them back unchanged.
func Shell(words ...string) string {
	return strings.Join(Map(words, quote), " ")
}

func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	if doc.Clean(word) == word {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// A page cannot show these bytes as they are, so the shell is asked to make them.
	var out strings.Builder
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return "$'" + out.String() + "'"
}

// Shorten cuts text that is longer than so many characters.
func Shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// ID cuts a run's id down to what tells runs apart.
func ID(id string) string { return id[:min(len(id), 12)] }

// Labels sets a run's labels as typed.
func Labels(labels record.Labels) doc.Text {
	return doc.Join(" ", Map(labels.Pairs(), func(pair string) doc.Text { return doc.Line(doc.Code(pair)) })...)
}

// SharedStart counts the characters that both texts start with.
func SharedStart(a, b []rune) (count int) {
	for count < min(len(a), len(b)) && a[count] == b[count] {
		count++
	}
	return count
}
