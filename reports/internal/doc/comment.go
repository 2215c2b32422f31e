package doc

import (
	"fmt"
	"strings"
)

// unlinked breaks up what GitHub would make a mention or a reference to an issue, as it does even after a backslash.
var unlinked = strings.NewReplacer("@", "@\u200b", `\#`, "\\#\u200b", "GH-", "GH-\u200b", "gh-", "gh-\u200b")

// Comment renders the page as a comment on GitHub, of at most so many bytes. Its sections are folded, its tables and
// lists are cut to fit, and it has no pictures, since those are files.
func (p *Page) Comment(mostBytes int) string {
	// Each row takes more than a few bytes, so the first try cuts nothing that could fit.
	for rows := mostBytes / 16; rows > 0; rows = rows * 3 / 4 {
		if comment := p.comment(rows); len(comment) <= mostBytes {
			return comment
		}
	}
	return "The names and labels here are too long for a comment; see the page.\n"
}

func (p *Page) comment(rows int) string {
	var out strings.Builder
	Heading{Level: 3, Text: p.Title}.markdown(&out)
	closing := ""
	for _, block := range p.Blocks {
		left := 0
		switch b := block.(type) {
		case Figures, Contents:
			continue
		case Heading:
			if b.Level == 2 {
				fmt.Fprintf(&out, "%s\n<details><summary>%s</summary>\n", closing, escapeHTML(b.Text))
				closing = "\n</details>\n"
				continue
			}
		case Table:
			b.Rows, left = cut(b.Rows, rows)
			block = b
		case Banner:
			b.Items, left = cut(b.Items, rows)
			block = b
		case Notes:
			block, left = cut(b, rows)
		}
		out.WriteByte('\n')
		block.markdown(&out)
		if left > 0 {
			fmt.Fprintf(&out, "\nA comment has no room for the other %d; the page has all.\n", left)
		}
	}
	return unlinked.Replace(out.String() + closing)
}

func cut[S ~[]E, E any](items S, most int) (kept S, left int) {
	kept = items[:min(len(items), most)]
	return kept, len(items) - len(kept)
}
