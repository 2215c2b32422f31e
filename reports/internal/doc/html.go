package doc

import (
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
)

//go:embed page.css
var styleSheet string

// MainPage is the Link of the page that a folder opens with. As HTML it is index.html.
const MainPage = "report"

// HTMLFile names the HTML file of the page that link leads to.
func HTMLFile(link string) string {
	if link == MainPage {
		return "index.html"
	}
	return link + ".html"
}

const htmlHead = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s</title>
<style>
%s</style>
</head>
<body>
<main>
`

// HTML renders the page as one file, with no script and no outside resource.
func (p *Page) HTML() string {
	var out strings.Builder
	fmt.Fprintf(&out, htmlHead, escapeHTML(p.Title), styleSheet)
	if len(p.Trail) > 0 {
		fmt.Fprintf(&out, "<nav class=\"trail\">%s</nav>\n", p.Trail.html())
	}
	Heading{Level: 1, Text: p.Title}.html(&out)
	blocks, links := withSections(p.Blocks)
	for _, block := range blocks {
		if _, wanted := block.(Contents); wanted && len(links) > 1 {
			fmt.Fprintf(&out, "<nav>%s</nav>\n", Join(" ", links...).html())
		}
		block.html(&out)
	}
	out.WriteString("</main>\n</body>\n</html>\n")
	return out.String()
}

var notInAnchor = regexp.MustCompile(`[^a-z0-9]+`)

// withSections gives every section an anchor, and lists links to them.
func withSections(blocks []Block) (anchored []Block, links []Text) {
	anchored, taken := slices.Clone(blocks), map[string]int{}
	for i, block := range blocks {
		if h, ok := block.(Heading); ok && h.Level == 2 {
			h.Anchor = cmp.Or(h.Anchor,
				strings.Trim(notInAnchor.ReplaceAllString(strings.ToLower(h.Text), "-"), "-"), "section")
			taken[h.Anchor]++
			if taken[h.Anchor] > 1 {
				h.Anchor += fmt.Sprint("--", taken[h.Anchor])
			}
			anchored[i], links = h, append(links, Text{{Text: h.Text, URL: "#" + h.Anchor}})
		}
	}
	return anchored, links
}

func (h Heading) html(out *strings.Builder) {
	id := ""
	if h.Anchor != "" {
		id = ` id="` + escapeHTML(h.Anchor) + `"`
	}
	fmt.Fprintf(out, "<h%d%s>%s</h%[1]d>\n", h.Level, id, escapeHTML(h.Text))
}

func (Contents) html(*strings.Builder) {}

func (f Finding) html(out *strings.Builder) { wrapHTML(out, `<div class="finding">`, f, "</div>") }

func (p Paragraph) html(out *strings.Builder) {
	fmt.Fprintf(out, "<p>%s</p>\n", betweenTags.ReplaceAllStringFunc(">"+p.Text.html(), keepIntervalsWhole)[1:])
}

var betweenTags, interval = regexp.MustCompile(`>[^<]*`), regexp.MustCompile(`\d[\d,.]*[%MGT]?–\d[\d,.]*[%MGT]?`)

// keepIntervalsWhole stops a browser from breaking a line at an interval's dash.
func keepIntervalsWhole(text string) string {
	return interval.ReplaceAllString(text, `<span class="u">$0</span>`)
}

func (l Lead) html(out *strings.Builder) {
	fmt.Fprintf(out, "<p class=\"lead\">%s</p>\n", l.Text.html())
}

func (c Caption) html(out *strings.Builder) {
	fmt.Fprintf(out, "<p class=\"caption\">%s</p>\n", c.Text.html())
}

var styleClasses = map[Style]string{Good: "good", Warn: "warn", Bad: "bad"}

func (b Banner) html(out *strings.Builder) {
	fmt.Fprintf(out, "<div class=\"banner %s\">\n<p><strong>%s</strong> %s</p>\n",
		styleClasses[b.Style], escapeHTML(b.Verdict), b.Summary.html())
	if len(b.Items) > 0 {
		out.WriteString("<ul>\n")
		for _, item := range b.Items {
			fmt.Fprintf(out, "<li>%s</li>\n", item.html())
		}
		out.WriteString("</ul>\n")
	}
	out.WriteString("</div>\n")
}

func (f Facts) html(out *strings.Builder) {
	out.WriteString("<dl>\n")
	for _, fact := range f {
		fmt.Fprintf(out, "<dt>%s</dt>", escapeHTML(fact.Label))
		for _, line := range fact.Lines {
			fmt.Fprintf(out, "<dd>%s</dd>", line.html())
		}
		out.WriteByte('\n')
	}
	out.WriteString("</dl>\n")
}

// With many columns a table needs smaller type.
// With few, the page's whole width would part a number from its row's name.
const denseFrom, sparseUpTo = 11, 5

func (t Table) html(out *strings.Builder) {
	class := "scroll"
	if len(t.Columns) >= denseFrom {
		class += " dense"
	} else if count := len(t.Columns); count > 0 && count <= sparseUpTo && t.Columns[count-1].Numeric {
		class += " sparse"
	}
	fmt.Fprintf(out, "<div class=\"%s\"><table>\n<thead><tr>", class)
	keys := t.keys()
	for i, column := range t.Columns {
		defined := ""
		if column.Definition != "" {
			defined = ` tabindex="0" title="` + escapeHTML(column.Definition) + `"`
		}
		column.html(out, "th", column.class(0 < i && i < keys)+defined)
	}
	out.WriteString("</tr></thead>\n<tbody>\n")
	for _, row := range t.Rows {
		out.WriteString("<tr>")
		for i, cell := range row {
			attributes := t.Columns[i].class(0 < i && i < keys)
			if i == 0 && keys > 1 {
				attributes += ` data-keys="` + t.otherKeys(row[:keys]) + `"`
			}
			cell.html(out, "td", attributes)
		}
		out.WriteString("</tr>\n")
	}
	out.WriteString("</tbody>\n</table></div>\n")
}

// keys counts the first columns, which name a row. Only one column can stay in view without a script,
// so on a phone the others are folded into the first.
func (t Table) keys() (count int) {
	for count < len(t.Columns) && t.Columns[count].Pinned && !t.Columns[count].Numeric {
		count++
	}
	return count
}

// otherKeys spells a row's keys past the first for an attribute, a line each.
func (t Table) otherKeys(keys []Cell) string {
	var lines []string
	for i, key := range keys {
		if value := Join(", ", key.Main, key.Detail).String(); i > 0 && value != "" {
			lines = append(lines, escapeHTML(t.Columns[i].Main.String()+": "+value))
		}
	}
	return strings.Join(lines, "&#10;")
}

func (c Column) class(folded bool) string {
	switch {
	case folded:
		return ` class="k"`
	case c.Numeric:
		return ` class="n"`
	case c.Unwrapped:
		return ` class="u"`
	}
	return ""
}

func (c Cell) html(out *strings.Builder, tag, attributes string) {
	fmt.Fprintf(out, "<%s%s>%s", tag, attributes, c.Main.html())
	if len(c.Detail) > 0 {
		fmt.Fprintf(out, " <small>%s</small>", c.Detail.html())
	}
	fmt.Fprintf(out, "</%s>", tag)
}

func (f Figures) html(out *strings.Builder) {
	out.WriteString("<div class=\"figures\">\n")
	for _, figure := range f {
		class := ""
		if figure.Wide {
			class = ` class="wide"`
		}
		fmt.Fprintf(out, "<figure%s><div role=\"img\" aria-label=\"%s\">\n%s</div>", class, escapeHTML(figure.Alt),
			themed(figure.SVG))
		caption := figure.Caption.html()
		if figure.PNG != nil {
			caption += ` <span class="files">` +
				Line(Span{Text: "SVG", URL: figure.File}, " · ", Span{Text: "PNG", URL: figure.PNGFile()}).html() +
				"</span>"
		}
		if caption != "" {
			fmt.Fprintf(out, "<figcaption class=\"caption\">%s</figcaption>", caption)
		}
		out.WriteString("</figure>\n")
	}
	out.WriteString("</div>\n")
}

// The colours of a light page. A plot that is drawn in them follows the page into the dark.
const (
	Paper = 0xFFFFFF
	Ink   = 0x1F2328
	Muted = 0x59636E
	Rule  = 0xD8DEE4
	Blue  = 0x0072B2
)

var (
	styleAttribute = regexp.MustCompile(`style="[^"]*"`)
	themeColours   = strings.NewReplacer(
		hex(Paper), "var(--paper)", hex(Ink), "var(--ink)", hex(Muted), "var(--muted)", hex(Rule), "var(--rule)",
		hex(Blue), "var(--blue)",
	)
)

func hex(colour int) string { return fmt.Sprintf("#%06X", colour) }

func themed(svg string) string { return styleAttribute.ReplaceAllStringFunc(svg, themeColours.Replace) }

func (c Command) html(out *strings.Builder) {
	fmt.Fprintf(out, "<pre><code>%s</code></pre>\n", escapeHTML(string(c)))
}

func (n Notes) html(out *strings.Builder) {
	out.WriteString("<ul class=\"notes\">\n")
	for _, note := range n {
		fmt.Fprintf(out, "<li id=\"note-%d\"><span>[%[1]d]</span> %s</li>\n", note.Number, escapeHTML(note.Text))
	}
	out.WriteString("</ul>\n")
}

var styleTags = map[Style]string{Mono: "code", Strong: "strong", Emphasis: "em"}

func (t Text) html() string {
	var out strings.Builder
	for i, span := range t {
		text := escapeHTML(span.Text)
		if tag := styleTags[span.Style]; tag != "" {
			text = "<" + tag + ">" + text + "</" + tag + ">"
		} else if span.Style != Plain {
			text = `<span class="` + styleClasses[span.Style] + `">` + text + "</span>"
		}
		switch {
		case span.Note > 0:
			out.WriteString(t.mark(i, "<sup>[", `<a href="#note-%d">%[1]d</a>`, "]</sup>"))
		case span.Anchor != "":
			fmt.Fprintf(&out, `<a class="q" href="%s#%s">%s</a>`, escapeHTML(HTMLFile(span.Link)),
				escapeHTML(span.Anchor), text)
		case span.Link != "":
			fmt.Fprintf(&out, `<a href="%s">%s</a>`, escapeHTML(HTMLFile(span.Link)), text)
		case span.URL != "":
			fmt.Fprintf(&out, `<a href="%s">%s</a>`, escapeHTML(span.URL), text)
		default:
			out.WriteString(text)
		}
	}
	return out.String()
}

func escapeHTML(text string) string { return html.EscapeString(Clean(text)) }
