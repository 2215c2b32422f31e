package doc

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Markdown renders the page as GitHub Flavored Markdown.
func (p *Page) Markdown() string {
	var out strings.Builder
	Heading{Level: 1, Text: p.Title}.markdown(&out)
	for _, block := range p.Blocks {
		if _, skipped := block.(Contents); !skipped {
			out.WriteByte('\n')
		}
		block.markdown(&out)
	}
	return out.String()
}

func (h Heading) markdown(out *strings.Builder) {
	anchor := ""
	if h.Anchor != "" {
		anchor = `<a id="` + escapeHTML(h.Anchor) + `"></a>`
	}
	fmt.Fprintf(out, "%s %s%s\n", strings.Repeat("#", h.Level), anchor, escapeMarkdown(h.Text))
}

func (Contents) markdown(*strings.Builder)      {}
func (f Finding) markdown(out *strings.Builder) { out.WriteString(markdownOf(f)) }

func (p Paragraph) markdown(out *strings.Builder) { fmt.Fprintln(out, p.Text.markdownLine()) }
func (l Lead) markdown(out *strings.Builder)      { Paragraph(l).markdown(out) }
func (c Caption) markdown(out *strings.Builder)   { Paragraph(c).markdown(out) }

func (b Banner) markdown(out *strings.Builder) {
	fmt.Fprintf(out, "> %s\n", Line(Styled(Strong, b.Verdict), " ", b.Summary).markdownLine())
	if len(b.Items) > 0 {
		out.WriteString(">\n")
	}
	for _, item := range b.Items {
		fmt.Fprintf(out, "> - %s\n", item.markdownLine())
	}
}

func (f Facts) markdown(out *strings.Builder) {
	for _, fact := range f {
		fmt.Fprintf(out, "- %s", Line(Styled(Strong, fact.Label+":")).markdown(false))
		if len(fact.Lines) == 1 {
			fmt.Fprintf(out, " %s\n", fact.Lines[0].markdown(false))
			continue
		}
		out.WriteByte('\n')
		for _, line := range fact.Lines {
			fmt.Fprintf(out, "  - %s\n", line.markdownLine())
		}
	}
}

func (t Table) markdown(out *strings.Builder) {
	rule := "|"
	for _, column := range t.Columns {
		column.markdown(out)
		if column.Numeric {
			rule += " --: |"
		} else {
			rule += " :-- |"
		}
	}
	fmt.Fprintf(out, "|\n%s\n", rule)
	for _, row := range t.Rows {
		for _, cell := range row {
			cell.markdown(out)
		}
		out.WriteString("|\n")
	}
}

func (c Cell) markdown(out *strings.Builder) {
	fmt.Fprintf(out, "| %s ", c.Main.markdown(true))
	if len(c.Detail) > 0 {
		fmt.Fprintf(out, "<br><sub>%s</sub> ", c.Detail.markdown(true))
	}
}

func (f Figures) markdown(out *strings.Builder) {
	for i, figure := range f {
		if i > 0 {
			out.WriteByte('\n')
		}
		fmt.Fprintf(out, "![%s](%s)\n", escapeMarkdown(figure.Alt), figure.File)
		if len(figure.Caption) > 0 {
			fmt.Fprintf(out, "\n%s\n", figure.Caption.markdownLine())
		}
	}
}

func (c Command) markdown(out *strings.Builder) {
	fence := backticksAround(string(c), 3)
	fmt.Fprintf(out, "%ssh\n%s\n%s\n", fence, Clean(string(c)), fence)
}

func (n Notes) markdown(out *strings.Builder) {
	for _, note := range n {
		fmt.Fprintf(out, "- \\[%d\\] %s\n", note.Number, escapeMarkdown(note.Text))
	}
}

// blockOpener matches what would start a list or a rule at the head of a line.
var blockOpener = regexp.MustCompile(`^(\d*)([-+=.)])`)

func (t Text) markdownLine() string {
	return blockOpener.ReplaceAllString(strings.TrimLeft(t.markdown(false), " "), `$1\$2`)
}

var inDestination = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", "(", "%28", ")", "%29", "|", "%7C", `\`,
	"%5C", "`", "%60", "&", "&amp;")

func (t Text) markdown(inTable bool) string {
	var out strings.Builder
	for i, span := range t {
		text := escapeMarkdown(span.Text)
		switch span.Style {
		case Mono:
			text = codeSpan(span.Text, inTable)
		case Strong, Bad, Emphasis:
			text = t.emphasised(i)
		}
		switch {
		case span.Note > 0:
			out.WriteString(t.mark(i, "<sup>[", "%d", "]</sup>"))
		case span.Anchor != "":
			fmt.Fprintf(&out, "[%s](%s.md#%s)", text, span.Link, span.Anchor)
		case span.Link != "":
			fmt.Fprintf(&out, "[%s](%s.md)", text, span.Link)
		case span.URL != "":
			fmt.Fprintf(&out, "[%s](%s)", text, inDestination.Replace(Clean(span.URL)))
		default:
			out.WriteString(text)
		}
	}
	return out.String()
}

// emphasised uses asterisks where they are sure to pair up, and else tags.
func (t Text) emphasised(i int) string {
	apart := func(j int, edge func(string) (rune, int)) bool {
		if j < 0 || j == len(t) || t[j].Note > 0 || t[i].Link != "" || t[i].URL != "" {
			return true
		}
		r, _ := edge(t[j].Text)
		return t[j].Style == Plain && strings.ContainsRune(" .,;:()", r)
	}
	stars, tag, text := "**", "strong", escapeMarkdown(t[i].Text)
	if t[i].Style == Emphasis {
		stars, tag = "*", "em"
	}
	if text == strings.TrimSpace(text) && apart(i-1, utf8.DecodeLastRuneInString) &&
		apart(i+1, utf8.DecodeRuneInString) {
		return stars + text + stars
	}
	return "<" + tag + ">" + text + "</" + tag + ">"
}

func codeSpan(text string, inTable bool) string {
	text = Clean(text)
	if inTable {
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	if strings.TrimSpace(text) != "" && strings.Trim(text, "` ") != text {
		text = " " + text + " "
	}
	fence := backticksAround(text, 1)
	return fence + text + fence
}

func backticksAround(text string, least int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

func escapeMarkdown(text string) string {
	runes := []rune(Clean(text))
	inWord := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		markup := strings.ContainsRune("\\`*[]<>|&~$#@", r) ||
			r == '_' && (!inWord(i-1) || !inWord(i+1)) ||
			r == '!' && i+1 == len(runes) || // a link that followed would become an image
			r == ':' && i+1 < len(runes) && runes[i+1] == '/' || // a bare address would become a link
			r == '.' && strings.EqualFold(string(runes[max(i-3, 0):i]), "www")
		if markup {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
