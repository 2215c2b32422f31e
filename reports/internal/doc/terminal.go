package doc

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Terminal renders the page as plain text, without its figures. It wraps lines and cuts tables
// to fit the given number of columns; with 0 it does neither.
func (p *Page) Terminal(columns int) string {
	out := &screen{columns: columns}
	out.underlined(p.Title, "=")
	for _, block := range p.Blocks {
		switch block.(type) {
		case Figures, Contents:
		default:
			out.WriteByte('\n')
		}
		block.terminal(out)
	}
	return out.String()
}

type screen struct {
	strings.Builder
	columns int
}

func (s *screen) line(text string) {
	s.WriteString(strings.TrimRight(text, " "))
	s.WriteByte('\n')
}

func (s *screen) underlined(text, rule string) {
	text = Clean(text)
	s.wrapped("", text)
	s.line(strings.Repeat(rule, min(cells(text), 72)))
}

// wrapped writes text after prefix, and indents its further lines to match.
func (s *screen) wrapped(prefix, text string) {
	line, used, indent := prefix, cells(prefix), cells(prefix)
	if s.columns == 0 {
		s.line(prefix + text)
		return
	}
	for _, word := range strings.Split(text, " ") {
		if used > indent && used+cells(word) > s.columns {
			s.line(line)
			line, used = strings.Repeat(" ", indent), indent
		}
		line, used = line+word+" ", used+cells(word)+1
	}
	s.line(line)
}

func (h Heading) terminal(out *screen) {
	if h.Level <= 2 {
		out.underlined(h.Text, "-")
	} else {
		out.wrapped("", Clean(h.Text))
	}
}

func (p Paragraph) terminal(out *screen) { out.wrapped("", p.Text.String()) }
func (l Lead) terminal(out *screen)      { Paragraph(l).terminal(out) }
func (c Caption) terminal(out *screen)   { Paragraph(c).terminal(out) }
func (Figures) terminal(*screen)         {}
func (Contents) terminal(*screen)        {}
func (f Finding) terminal(out *screen)   { out.nested("", f) }
func (c Command) terminal(out *screen)   { out.line("  " + Clean(string(c))) }

func (b Banner) terminal(out *screen) {
	out.wrapped("", Line(b.Verdict, " ", b.Summary).String())
	for _, item := range b.Items {
		out.wrapped("  - ", item.String())
	}
}

func (f Facts) terminal(out *screen) {
	widest := 0
	for _, fact := range f {
		widest = max(widest, cells(Clean(fact.Label)))
	}
	for _, fact := range f {
		label := Clean(fact.Label)
		for _, line := range fact.Lines {
			out.wrapped(pad(label, widest, false)+gutter, line.String())
			label = ""
		}
	}
}

func (n Notes) terminal(out *screen) {
	for _, note := range n {
		out.wrapped(fmt.Sprintf("[%d] ", note.Number), Clean(note.Text))
	}
}

const gutter = "  "

func (t Table) terminal(out *screen) {
	header := make([]Cell, len(t.Columns))
	for i, column := range t.Columns {
		header[i] = column.Cell
		if len(column.Name) > 0 {
			header[i].Main = column.Name
		}
	}
	widths := make([]int, len(t.Columns))
	for _, row := range append([][]Cell{header}, t.Rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], cells(cell.Main.String()), cells(cell.Detail.String()))
		}
	}
	rule := make([]Cell, len(widths))
	for i := range rule {
		rule[i].Main = Line(strings.Repeat("-", min(widths[i], 40)))
	}
	for n, part := range t.parts(widths, out.columns) {
		if n > 0 {
			out.WriteByte('\n')
		}
		for _, row := range append([][]Cell{header, rule}, t.Rows...) {
			var main, detail []string
			for _, i := range part {
				main = append(main, pad(row[i].Main.String(), widths[i], t.Columns[i].Numeric))
				detail = append(detail, pad(row[i].Detail.String(), widths[i], t.Columns[i].Numeric))
			}
			out.line(strings.Join(main, gutter))
			if below := strings.Join(detail, gutter); strings.TrimSpace(below) != "" {
				out.line(below)
			}
		}
	}
}

// parts shares the columns out among tables that fit. Each has every pinned column and at least one other.
func (t Table) parts(widths []int, room int) [][]int {
	var pinned []int
	base := -len(gutter)
	for i, column := range t.Columns {
		if column.Pinned {
			pinned = append(pinned, i)
			base += widths[i] + len(gutter)
		}
	}
	parts, used := [][]int{slices.Clone(pinned)}, base
	for i, column := range t.Columns {
		if column.Pinned {
			continue
		}
		need, follower := widths[i]+len(gutter), 0
		if i+1 < len(widths) && t.Columns[i+1].Follows {
			follower = widths[i+1] + len(gutter)
		}
		if room > 0 && len(pinned) > 0 && used > base && used+need+follower > room && !column.Follows {
			parts, used = append(parts, slices.Clone(pinned)), base
		}
		last := len(parts) - 1
		parts[last], used = append(parts[last], i), used+need
	}
	for _, part := range parts {
		slices.Sort(part)
	}
	return parts
}

func pad(text string, to int, right bool) string {
	space := strings.Repeat(" ", max(to-cells(text), 0))
	if right {
		return space + text
	}
	return text + space
}

// cells is the width of text in a terminal.
func cells(text string) int {
	total := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			total += 2
		default:
			total++
		}
	}
	return total
}
