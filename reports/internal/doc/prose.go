package doc

import (
	"fmt"
	"html"
	"strings"

	"github.com/samber/lo"
)

// List is an author's list. Its items are numbered from Start, if it is Ordered.
type List struct {
	Ordered bool
	Start   int
	Items   [][]Block
}

// Quotation is text set off as someone else's.
type Quotation []Block

// Listing is lines of text as typed.
type Listing []string

func (l List) marker(item int) string {
	if l.Ordered {
		return fmt.Sprint(l.Start+item, ". ")
	}
	return "- "
}

func wrapHTML(out *strings.Builder, opening string, blocks []Block, closing string) {
	out.WriteString(opening + "\n")
	for _, block := range blocks {
		block.html(out)
	}
	out.WriteString(closing + "\n")
}

func (l List) html(out *strings.Builder) {
	opening, closing := `<ul class="prose">`, "</ul>"
	if l.Ordered {
		opening, closing = fmt.Sprintf(`<ol class="prose" start="%d">`, l.Start), "</ol>"
	}
	out.WriteString(opening + "\n")
	for _, item := range l.Items {
		wrapHTML(out, "<li>", item, "</li>")
	}
	out.WriteString(closing + "\n")
}

func (q Quotation) html(out *strings.Builder) { wrapHTML(out, "<blockquote>", q, "</blockquote>") }

func (l Listing) text() string {
	lines := lo.Map(l, func(line string, _ int) string { return Clean(strings.ReplaceAll(line, "\t", "    ")) })
	return strings.Join(lines, "\n")
}

func (l Listing) html(out *strings.Builder) {
	fmt.Fprintf(out, "<pre class=\"listing\"><code>%s</code></pre>\n", html.EscapeString(l.text()))
}

func markdownOf(blocks []Block) string {
	var out strings.Builder
	for i, block := range blocks {
		if i > 0 {
			out.WriteByte('\n')
		}
		block.markdown(&out)
	}
	return out.String()
}

// hang writes lines with one prefix before the first, and another before the rest.
func hang(out *strings.Builder, first, rest, text string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		out.WriteString(strings.TrimRight(first+line, " ") + "\n")
		first = rest
	}
}

func (l List) markdown(out *strings.Builder) {
	for i, item := range l.Items {
		hang(out, l.marker(i), strings.Repeat(" ", len(l.marker(i))), markdownOf(item))
	}
}

func (q Quotation) markdown(out *strings.Builder) { hang(out, "> ", "> ", markdownOf(q)) }

func (l Listing) markdown(out *strings.Builder) {
	fmt.Fprintf(out, "%s\n%s\n%[1]s\n", backticksAround(l.text(), 3), l.text())
}

// nested writes blocks after a prefix, and indents their further lines to match.
func (s *screen) nested(prefix string, blocks []Block) {
	inner := &screen{}
	if s.columns > 0 {
		inner.columns = max(s.columns-len(prefix), 1)
	}
	for i, block := range blocks {
		if i > 0 && prefix == "" {
			inner.WriteByte('\n')
		}
		block.terminal(inner)
	}
	hang(&s.Builder, prefix, strings.Repeat(" ", len(prefix)), inner.String())
}

func (l List) terminal(out *screen) {
	for i, item := range l.Items {
		out.nested(l.marker(i), item)
	}
}

func (q Quotation) terminal(out *screen) { out.nested("> ", q) }
func (l Listing) terminal(out *screen)   { hang(&out.Builder, "  ", "  ", l.text()) }
