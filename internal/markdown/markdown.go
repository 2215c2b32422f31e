// Package markdown gives a Markdown text as a flat list of blocks of plain text, each with its line.
package markdown

import (
	"html"
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Kind says what a Block is.
type Kind int

// The kinds. The items of a list and the paragraphs of a quotation are paragraphs.
const (
	Paragraph Kind = iota
	Heading
	Code
	Table
	Picture
	HTMLTable
)

// Block is a part of a text, without its emphasis, links and tags.
type Block struct {
	Kind     Kind
	Line     int // of its first text
	Text     string
	Level    int        // of a heading
	Language string     // of code, in lower case
	Rows     [][]string // of a table, with the header first
}

var (
	frontMatter = regexp.MustCompile(`\A(?:---\n(?s:.*?)\n---|\+\+\+\n(?s:.*?)\n\+\+\+)\n`)
	comment     = regexp.MustCompile(`(?s)<!--.*?-->`)
	tag         = regexp.MustCompile(`<[^<>]*>`)
	// deepNesting is what takes the parser quadratic time, and no one writes.
	deepNesting = regexp.MustCompile(`(?m)^(?:[ \t]*(?:>|[-+*] |\d+[.)] )){40}.*$`)
)

// Parse takes a text with LF line endings, in GitHub's dialect.
func Parse(content string) []Block {
	content = strings.ReplaceAll(content, "\u00a0", " ") // as text that was copied from a page has
	matter := frontMatter.FindString(content)
	content = strings.Repeat("\n", strings.Count(matter, "\n")) + content[len(matter):]
	r := reader{source: []byte(deepNesting.ReplaceAllString(content, ""))}
	for i, c := range r.source {
		if c == '\n' {
			r.lineEnds = append(r.lineEnds, i)
		}
	}
	parser := goldmark.New(goldmark.WithExtensions(extension.Table, extension.Strikethrough)).Parser()
	r.read(parser.Parse(text.NewReader(r.source)))
	return r.blocks
}

type reader struct {
	source   []byte
	lineEnds []int
	blocks   []Block
	pictures int // met since the last block
}

func (r *reader) line(node ast.Node) int {
	for ; node != nil && node.Type() == ast.TypeBlock; node = node.FirstChild() {
		if node.Lines().Len() > 0 {
			return sort.SearchInts(r.lineEnds, node.Lines().At(0).Start) + 1
		}
	}
	return 0
}

func (r *reader) read(node ast.Node) {
	b := Block{Line: r.line(node)}
	switch n := node.(type) {
	case *ast.Heading:
		b.Kind, b.Level, b.Text = Heading, n.Level, r.plain(n)
	case *ast.Paragraph, *ast.TextBlock:
		b.Text = r.plain(n)
	case *ast.FencedCodeBlock:
		b.Kind, b.Text = Code, string(n.Lines().Value(r.source))
		b.Language = strings.ToLower(string(n.Language(r.source)))
	case *ast.CodeBlock:
		b.Kind, b.Text = Code, string(n.Lines().Value(r.source))
	case *ast.HTMLBlock:
		markup := string(n.Lines().Value(r.source))
		if n.HasClosure() {
			markup += string(n.ClosureLine.Value(r.source))
		}
		markup = comment.ReplaceAllString(markup, "")
		r.pictures += strings.Count(markup, "<img")
		b.Text = strings.TrimSpace(html.UnescapeString(tag.ReplaceAllString(markup, " ")))
		if strings.Contains(markup, "<table") {
			b.Kind, b.Text = HTMLTable, strings.Join(strings.Fields(b.Text), " ")
		}
	case *gfm.Table:
		b.Kind, b.Rows = Table, r.rows(n)
	default:
		for child := node.FirstChild(); child != nil; child = child.NextSibling() {
			r.read(child)
		}
		return
	}
	if b.Text != "" || b.Kind == Table {
		r.blocks = append(r.blocks, b)
	}
	for ; r.pictures > 0; r.pictures-- {
		r.blocks = append(r.blocks, Block{Kind: Picture, Line: b.Line})
	}
}

func (r *reader) rows(table ast.Node) (rows [][]string) {
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, strings.Join(strings.Fields(r.plain(cell)), " "))
		}
		rows = append(rows, cells)
	}
	return rows
}

// plain keeps the breaks between lines. What is struck through is gone.
func (r *reader) plain(node ast.Node) string {
	var out strings.Builder
	_ = ast.Walk(node, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := node.(type) {
		case *ast.Text:
			out.WriteString(html.UnescapeString(string(util.UnescapePunctuations(n.Value(r.source)))))
			if n.SoftLineBreak() || n.HardLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.RawHTML:
			out.WriteByte(' ')
		case *ast.Image:
			r.pictures++
			return ast.WalkSkipChildren, nil
		case *gfm.Strikethrough:
			// Two lone tildes, as in "~5 to ~7", mean "about".
			if start := n.Pos(); start >= 0 &&
				strings.HasPrefix(string(r.source[start:min(start+2, len(r.source))]), "~~") {
				return ast.WalkSkipChildren, nil
			}
			out.WriteByte('~')
		}
		return ast.WalkContinue, nil
	})
	return strings.TrimSpace(out.String())
}
