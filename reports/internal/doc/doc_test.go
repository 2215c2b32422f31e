package doc_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	gmhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"assay/reports/internal/doc"
)

// everywhere puts text in each place that a page has for it.
func everywhere(text string) *doc.Page {
	line := doc.Line(text)
	cell := doc.Cell{Main: line, Detail: doc.Line(doc.Code(text))}
	return &doc.Page{Title: text, Blocks: []doc.Block{
		doc.Lead{Text: line},
		doc.Banner{Style: doc.Bad, Verdict: "Failed.", Summary: line, Items: []doc.Text{line}},
		doc.Table{Columns: []doc.Column{{Cell: cell}}, Rows: [][]doc.Cell{{cell}}},
		doc.Notes{{Number: 1, Text: text}},
		doc.Command(text),
		doc.Facts{{Label: "label", Lines: []doc.Text{line, doc.Line(doc.Code(text))}}},
	}}
}

// outline gives a document's tags, and its text without spaces.
func outline(markup string) (tags []string, text string) {
	for tokens := html.NewTokenizer(strings.NewReader(markup)); tokens.Next() != html.ErrorToken; {
		if token := tokens.Token(); token.Type == html.TextToken {
			text += token.Data
		} else {
			tags = append(tags, token.String())
		}
	}
	return tags, strings.Join(strings.Fields(text), "")
}

func TestAnyTextStaysText(t *testing.T) {
	github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(gmhtml.WithUnsafe()))
	renderers := map[string]func(*doc.Page) string{
		"HTML": (*doc.Page).HTML,
		"Markdown": func(p *doc.Page) string {
			var out strings.Builder
			if err := github.Convert([]byte(p.Markdown()), &out); err != nil {
				t.Fatal(err)
			}
			return out.String()
		},
	}
	pieces := strings.Fields("<script> </td> <!-- &amp; * ** _ __ ` ``` | \\ \\| [a](b) ![a](b) [^1] # - + --- = > " +
		"~~ 1. 2) $x$ http://a.example www.a.example a@b.example a 7 é \" '")
	pieces = append(pieces, " ", "    ", "\n", "\r\n", "\t", "\x1b[31m", "\u202e", "\x00")
	random := rand.New(rand.NewPCG(3, 4))
	for name, render := range renderers {
		wantTags, frame := outline(render(everywhere("QQQ")))
		for range 1500 {
			text := ""
			for strings.TrimSpace(text) == "" || random.IntN(3) > 0 {
				text += pieces[random.IntN(len(pieces))]
			}
			tags, shown := outline(render(everywhere(text)))
			want := strings.ReplaceAll(frame, "QQQ", strings.Join(strings.Fields(doc.Clean(text)), ""))
			if !slices.Equal(tags, wantTags) || shown != want {
				t.Fatalf("%s of %q:\n%s", name, text, render(everywhere(text)))
			}
		}
	}
}

func TestTextCannotSteerATerminal(t *testing.T) {
	out := everywhere("a\x1b]0;title\x07\r\u009b2J\u202eb").Terminal(0)
	if strings.ContainsFunc(strings.ReplaceAll(out, "\n", ""), doc.Unprintable) ||
		!strings.Contains(out, `a\u001b]0;title\u0007`) {
		t.Errorf("got %q", out)
	}
}

func TestANarrowTerminalRepeatsPinnedColumns(t *testing.T) {
	cell := func(text string) doc.Cell { return doc.Cell{Main: doc.Line(text)} }
	page := doc.Page{Title: "T", Blocks: []doc.Block{
		doc.Table{
			Columns: []doc.Column{
				{Cell: cell("key"), Pinned: true}, {Cell: cell("first"), Numeric: true},
				{Cell: cell("second"), Numeric: true}, {Cell: cell("err"), Pinned: true},
			},
			Rows: [][]doc.Cell{{cell("日本"), {Main: doc.Line("1"), Detail: doc.Line("0–2")}, cell("2"), cell("5%")}},
		},
		doc.Notes{{Number: 1, Text: "a note that has to be wrapped"}},
	}}
	want := `T
=

key   first  err
----  -----  ---
日本      1  5%
        0–2

key   second  err
----  ------  ---
日本       2  5%

[1] a note that has
    to be wrapped
`
	if got := page.Terminal(20); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestNeighbouringFootnotesShareABracket(t *testing.T) {
	for want, notes := range map[string][]int{
		"x [2]y": {2}, "x [1,2]y": {1, 2}, "x [1–3]y": {1, 2, 3}, "x [1,3–6,8,9]y": {1, 3, 4, 5, 6, 8, 9},
	} {
		text := doc.Line("x")
		for _, note := range notes {
			text = doc.Line(text, doc.Span{Note: note})
		}
		if got := doc.Line(text, "y").String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
