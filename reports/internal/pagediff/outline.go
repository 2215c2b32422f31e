package pagediff

import (
	"html"
	"regexp"
	"slices"
	"strings"
)

// outline is what a page says: its tables, and the lines outside them.
type outline struct {
	tables []table
	prose  []string
	// quoting are the lines of prose that link to trials.
	quoting []string
	// concluding are those and the run's verdict, and stating all the prose.
	// Neither has the audit, whose rules grow with each release.
	concluding, stating []string
	// arguing is the part of stating that lies between the title and the methodology,
	// which also has constants of its release.
	arguing []string
}

type table struct {
	heading string
	rows    [][]string // the first has the columns' names
}

var (
	tag         = regexp.MustCompile(`<[^<>]*>`)
	htmlRow     = regexp.MustCompile(`<tr[ >]`)
	htmlCell    = regexp.MustCompile(`<t[dh][ >]`)
	htmlHeading = regexp.MustCompile(`^<h[1-6][ >]`)
	section     = regexp.MustCompile(`^(?:##? |<h[12][ >])`)
	verdict     = regexp.MustCompile(`^(?:> \*\*|<p><strong>)(?:Passed|Failed|Incomplete|Imported)\b`)
	rule        = regexp.MustCompile(`^[|: -]+$`)
	trialsLink  = regexp.MustCompile(`\[([^\[\]]*)\]\(trials\.md#[\w-]+\)|href="trials\.html#`)
	markup      = regexp.MustCompile("\\\\(.)|\\*\\*|`")
)

// beforeTitle is the section of what an HTML page has in its head.
const beforeTitle = "\x00"

// outlineOf relies on assay's renderers, which put each row on a line. A page that does otherwise differs anyway.
func outlineOf(page string, isMarkdown bool) (o outline) {
	plain := func(text string) string {
		text = tag.ReplaceAllString(text, " ")
		if isMarkdown {
			text = markup.ReplaceAllString(trialsLink.ReplaceAllString(text, "$1"), "$1")
		} else {
			text = html.UnescapeString(text)
		}
		return strings.Join(strings.Fields(text), " ")
	}
	heading, within, inTable := "", beforeTitle, false
	for line := range strings.Lines(page) {
		line = strings.TrimSpace(line)
		var cells []string
		switch {
		case isMarkdown && inTable && rule.MatchString(line), !isMarkdown && line == "<tbody>":
			continue
		case isMarkdown && strings.HasPrefix(line, "|"):
			cells = strings.Split(strings.TrimSuffix(strings.ReplaceAll(line[1:], `\|`, "¦"), "|"), "|")
		case !isMarkdown && htmlRow.MatchString(line):
			for _, rest := range htmlCell.Split(strings.ReplaceAll(strings.ReplaceAll(line, "<td>", "<td >"), "<th>",
				"<th >"), -1)[1:] {
				cells = append(cells, "<"+rest)
			}
		}
		if cells == nil {
			inTable = false
			text := plain(line)
			if isMarkdown && strings.HasPrefix(line, "#") || htmlHeading.MatchString(line) {
				heading = strings.TrimLeft(text, "# ")
			}
			if section.MatchString(line) {
				within = heading
			}
			o.addProse(line, text, within)
			continue
		}
		if !inTable {
			o.tables, inTable = append(o.tables, table{heading: heading}), true
		}
		for i := range cells {
			cells[i] = plain(cells[i])
		}
		last := &o.tables[len(o.tables)-1]
		last.rows = append(last.rows, cells)
	}
	return o
}

// addProse takes a line outside the tables, as it is written and as it reads.
func (o *outline) addProse(line, text, within string) {
	if text == "" {
		return
	}
	o.prose = append(o.prose, text)
	stated, _, _ := strings.Cut(text, "Audit")
	if within != "Audit" {
		o.stating = append(o.stating, stated)
	}
	if !slices.Contains([]string{beforeTitle, "Audit", "Methodology"}, within) {
		o.arguing = append(o.arguing, stated)
	}
	switch {
	case trialsLink.MatchString(line):
		o.quoting = append(o.quoting, text)
		o.concluding = append(o.concluding, text)
	case verdict.MatchString(line):
		o.concluding = append(o.concluding, stated)
	}
}
