// Package prose reads an author's Markdown into the blocks of a page. No markup passes through:
// what a page has no safe form for, such as HTML, an image or a link that is not to the web, stays text.
package prose

import (
	"net/url"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"assay/reports/internal/doc"
)

// Quoter gives the text that a character stands for, or nil if it is only itself.
type Quoter func(rune) doc.Text

type reader struct {
	source []byte
	quote  Quoter
}

// deepest is how far lists and quotations nest. What lies deeper is set at that depth.
const deepest = 6

// Blocks reads Markdown. Its headings come below those of the page's sections.
func Blocks(markdown string, quote Quoter) []doc.Block {
	r := reader{[]byte(markdown), quote}
	return r.blocks(goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(r.source)), 0)
}

func (r reader) blocks(parent ast.Node, depth int) (blocks []doc.Block) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Paragraph, *ast.TextBlock:
			if line := r.inline(n, doc.Span{}); len(line) > 0 {
				blocks = append(blocks, doc.Paragraph{Text: line})
			}
		case *ast.Heading:
			blocks = append(blocks, doc.Heading{Level: min(max(n.Level, 3), 4), Text: r.inline(n, doc.Span{}).String()})
		case *ast.CodeBlock, *ast.FencedCodeBlock:
			blocks = append(blocks, r.listing(n.Lines().Value(r.source)))
		case *ast.HTMLBlock:
			lines := n.Lines().Value(r.source)
			if n.HasClosure() {
				lines = append(lines, n.ClosureLine.Value(r.source)...)
			}
			blocks = append(blocks, doc.Paragraph{Text: r.spans(strings.TrimSpace(string(lines)), doc.Span{})})
		case *tables.Table:
			blocks = append(blocks, r.table(n))
		default:
			blocks = append(blocks, r.container(n, depth)...)
		}
	}
	return blocks
}

func (r reader) container(node ast.Node, depth int) []doc.Block {
	list, isList := node.(*ast.List)
	switch {
	case depth < deepest && isList:
		block := doc.List{Ordered: list.IsOrdered(), Start: list.Start}
		for item := list.FirstChild(); item != nil; item = item.NextSibling() {
			block.Items = append(block.Items, r.blocks(item, depth+1))
		}
		return []doc.Block{block}
	case depth < deepest && node.Kind() == ast.KindBlockquote:
		return []doc.Block{doc.Quotation(r.blocks(node, depth+1))}
	}
	return r.blocks(node, depth)
}

func (r reader) listing(source []byte) (lines doc.Listing) {
	for line := range strings.Lines(string(source)) {
		lines = append(lines,
			r.spans(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "), doc.Span{}).String())
	}
	return lines
}

func (r reader) table(node *tables.Table) (table doc.Table) {
	for row := node.FirstChild(); row != nil; row = row.NextSibling() {
		cells, cell := make([]doc.Cell, len(node.Alignments)), row.FirstChild()
		for i := 0; i < len(cells) && cell != nil; i, cell = i+1, cell.NextSibling() {
			cells[i].Main = r.inline(cell, doc.Span{})
		}
		if table.Columns != nil {
			table.Rows = append(table.Rows, cells)
			continue
		}
		for i, heading := range cells {
			table.Columns = append(table.Columns,
				doc.Column{Cell: heading, Numeric: node.Alignments[i] == tables.AlignRight})
		}
	}
	return table
}

// inline reads a node's children. Each span is like the one given, unless markup says otherwise.
func (r reader) inline(parent ast.Node, like doc.Span) doc.Text {
	var parts []any
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		inner := like
		switch n := node.(type) {
		case *ast.Text:
			value := string(n.Segment.Value(r.source))
			if !n.IsRaw() {
				value = resolved(value)
			}
			if n.SoftLineBreak() || n.HardLineBreak() {
				value += " "
			}
			parts = append(parts, r.spans(value, like))
		case *ast.RawHTML:
			parts = append(parts, r.spans(string(n.Segments.Value(r.source)), like))
		case *ast.CodeSpan:
			inner.Style = doc.Mono
			parts = append(parts, r.inline(n, inner))
		case *ast.Emphasis:
			inner.Style = doc.Emphasis
			if n.Level > 1 || like.Style == doc.Strong {
				inner.Style = doc.Strong
			}
			parts = append(parts, r.inline(n, inner))
		case *ast.AutoLink:
			inner.URL = r.onTheWeb(string(n.URL(r.source)))
			parts = append(parts, r.spans(string(n.Label(r.source)), inner))
		case *ast.Link:
			inner.URL = r.onTheWeb(resolved(string(n.Destination)))
			if inner.URL != "" {
				parts = append(parts, r.inline(n, inner))
			} else {
				parts = append(parts, "[", r.inline(n, like), r.spans("]("+string(n.Destination)+")", doc.Span{}))
			}
		case *ast.Image:
			parts = append(parts, "![", r.inline(n, like), r.spans("]("+string(n.Destination)+")", doc.Span{}))
		}
	}
	return doc.Line(parts...)
}

// resolved reads backslashes and entities. An escaped ampersand starts no entity.
func resolved(written string) string {
	parts := strings.Split(written, `\&`)
	for i, part := range parts {
		parts[i] = string(
			util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations([]byte(part)))))
	}
	return strings.Join(parts, "&")
}

// onTheWeb gives the address if it is safe to link to, and else nothing.
func (r reader) onTheWeb(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Host == "" ||
		doc.Clean(address) != address {
		return ""
	}
	return address
}

// spans sets text, with each quote in place of its mark.
func (r reader) spans(text string, like doc.Span) doc.Text {
	var parts []any
	add := func(text string) {
		like.Text = text
		parts = append(parts, like)
	}
	from := 0
	for at, char := range text {
		quoted := r.quote(char)
		if quoted == nil {
			continue
		}
		add(text[from:at])
		from = at + len(string(char))
		for _, span := range quoted {
			if span.Note == 0 && span.Style == doc.Plain {
				span.Style = like.Style
			}
			parts = append(parts, span)
		}
	}
	add(text[from:])
	return doc.Line(parts...)
}
