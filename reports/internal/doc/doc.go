// Package doc is one model of a page, with renderers for Markdown, HTML and the terminal. Its
// strings are always plain text: each renderer escapes them for its own medium.
package doc

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Page is a titled list of blocks.
type Page struct {
	Title  string
	Trail  Text // links to the pages above it in a site; only HTML shows them
	Blocks []Block
}

// Add appends blocks.
func (p *Page) Add(blocks ...Block) { p.Blocks = append(p.Blocks, blocks...) }

// Block is one of this package's block types.
type Block interface {
	markdown(out *strings.Builder)
	html(out *strings.Builder)
	terminal(out *screen)
}

// Heading opens a section (level 2) or a part of one.
type Heading struct {
	Level  int
	Text   string
	Anchor string // lets a Span lead to it
}

// Paragraph is running text.
type Paragraph struct{ Text Text }

// Lead is the sentence that a page opens with.
type Lead struct{ Text Text }

// Finding is the result that a page opens with.
type Finding []Block

// Contents stands for links to the page's sections, which only HTML needs.
type Contents struct{}

// Caption is small print about the block before it.
type Caption struct{ Text Text }

// Banner is a verdict in the style Good, Warn or Bad, with what led to it.
type Banner struct {
	Style   Style
	Verdict string
	Summary Text
	Items   []Text
}

// Facts is a list of labelled values.
type Facts []Fact

// Fact is a label with one or more lines.
type Fact struct {
	Label string
	Lines []Text
}

// Table has a Cell for each Column in every row.
type Table struct {
	Columns []Column
	Rows    [][]Cell
}

// Column heads a table's column.
type Column struct {
	Cell
	// Name, if set, replaces the heading in a terminal, where people look for what they would type.
	Name Text
	// Definition is what a browser shows for the heading when it is pointed at or touched.
	Definition string
	Numeric    bool
	Unwrapped  bool // a browser keeps its text on one line, as it does numbers
	// Pinned columns are repeated when a terminal is too narrow and the table is cut in parts.
	// On a phone, the texts among them stay in view.
	Pinned bool
	// Follows keeps the column in the same part as the one before it.
	Follows bool
}

// Cell is a value with smaller print below it.
type Cell struct{ Main, Detail Text }

// Figures are plots, set side by side where there is room.
type Figures []Figure

// Figure is a plot.
type Figure struct {
	File, Alt string // File ends in .svg
	Picture
	Wide    bool
	Caption Text
}

// Picture is a drawing in two forms.
type Picture struct {
	SVG string        // the only string of a page that is trusted as markup
	PNG func() []byte // if set, the figure has a PNGFile too
}

// PNGFile names the figure's other file.
func (f Figure) PNGFile() string { return strings.TrimSuffix(f.File, ".svg") + ".png" }

// Command is a line to paste into a shell.
type Command string

// Notes lists footnotes.
type Notes []Note

// Note is a numbered footnote.
type Note struct {
	Number int
	Text   string
}

// Style is how a span is set.
type Style uint8

// The styles.
const (
	Plain Style = iota
	Strong
	Mono
	Good
	Warn
	Bad
	Emphasis
)

// Span is a run of text, a link, or the mark of a footnote.
type Span struct {
	Text  string
	Style Style
	Link  string // a file's name without its extension, which the renderer adds
	// Anchor is a heading in that file. Such a link gives a figure's evidence, and is set quietly.
	Anchor string
	URL    string // in place of Link: an address that the caller has found safe
	Note   int
}

// Linked gives the text with each of its spans but the footnotes leading to a heading of another page.
func (t Text) Linked(link, anchor string) Text {
	linked := slices.Clone(t)
	for i := range linked {
		if linked[i].Note == 0 {
			linked[i].Link, linked[i].Anchor = link, anchor
		}
	}
	return linked
}

// Text is a line of spans.
type Text []Span

// Code sets text as typed.
func Code(text string) Span { return Span{Text: text, Style: Mono} }

// Styled sets text in a style.
func Styled(style Style, text string) Span { return Span{Text: text, Style: style} }

// Line strings together spans, texts and anything printable.
func Line(parts ...any) Text {
	var text Text
	for _, part := range parts {
		switch part := part.(type) {
		case Span:
			text = text.add(part)
		case Text:
			for _, span := range part {
				text = text.add(span)
			}
		default:
			text = text.add(Span{Text: fmt.Sprint(part)})
		}
	}
	return text
}

// add merges like neighbours, so that markup cannot be assembled from pieces that are escaped apart.
func (t Text) add(span Span) Text {
	if span.Text == "" && span.Note == 0 {
		return t
	}
	bare := Span{Text: span.Text, Style: span.Style}
	if last := len(t) - 1; last >= 0 && span == bare && t[last] == (Span{Text: t[last].Text, Style: span.Style}) {
		t[last].Text += span.Text
		return t
	}
	return append(t, span)
}

// Join puts a separator between the texts that are not empty.
func Join(separator string, texts ...Text) Text {
	var parts []any
	for _, text := range texts {
		if len(text) == 0 {
			continue
		}
		if len(parts) > 0 {
			parts = append(parts, separator)
		}
		parts = append(parts, text)
	}
	return Line(parts...)
}

// String gives the text without styles.
func (t Text) String() string {
	var out strings.Builder
	for i, span := range t {
		if span.Note > 0 {
			out.WriteString(t.mark(i, " [", "%d", "]"))
		}
		out.WriteString(Clean(span.Text))
		if span.URL != "" && span.URL != span.Text {
			fmt.Fprintf(&out, " <%s>", Clean(span.URL))
		}
	}
	return out.String()
}

// mark spells the footnote at i as its part of one bracket with its neighbours, as in [1,3–5].
func (t Text) mark(i int, opening, format, closing string) string {
	note := func(i int) int {
		if i < 0 || i >= len(t) {
			return 0
		}
		return t[i].Note
	}
	follows := func(i int) bool { return note(i-1) > 0 && note(i) == note(i-1)+1 }
	switch {
	case follows(i) && follows(i+1):
		return ""
	case follows(i) && follows(i-1):
		opening = "–"
	case note(i-1) > 0:
		opening = ","
	}
	if note(i+1) > 0 {
		closing = ""
	}
	return opening + fmt.Sprintf(format, note(i)) + closing
}

// Clean puts text on one line, and spells out the characters that would steer a terminal,
// reorder their neighbours or make XML invalid.
func Clean(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			out.WriteByte(' ')
		case Unprintable(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Unprintable reports whether Clean replaces r.
func Unprintable(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == 0xfffe || r == 0xffff
}
