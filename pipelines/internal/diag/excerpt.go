package diag

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
)

const (
	maxDetail = 1200 // bytes
	margin    = 100  // characters of a long line that are shown on each side of the mistake
)

type text struct {
	content []byte
	private [][2]int // byte ranges that may hold a secret
}

// Source makes a file's text available for excerpts.
func (l *List) Source(name string, content []byte) {
	if l.texts == nil {
		l.texts = map[string]*text{}
	}
	l.texts[name] = &text{content: content}
}

// Withhold keeps the values between two offsets of a Source out of excerpts.
func (l *List) Withhold(name string, from, to int) {
	l.texts[name].private = append(l.texts[name].private, [2]int{from, to})
}

// Withheld reports whether a place is in text that may hold a secret.
func (l *List) Withheld(at hcl.Range) bool {
	source := l.texts[at.Filename]
	return source != nil && source.withheld(at.Start.Byte, at.End.Byte)
}

func (t *text) withheld(from, to int) bool {
	for _, span := range t.private {
		if from <= span[1] && to >= span[0] {
			return true
		}
	}
	return false
}

// harmless is the start of a line, up to where a value could begin.
// The space before the equals sign tells a name from base64.
var harmless = regexp.MustCompile(`^\s*(variable\s+"[\w-]*"|[\w-]+ +=)`)

// excerpt gives the line at which a range starts, and under it a marker.
func (t *text) excerpt(at hcl.Range, conceal func(string) string) []string {
	start := min(at.Start.Byte, len(t.content))
	lineStart := bytes.LastIndexByte(t.content[:start], '\n') + 1
	line, _, _ := bytes.Cut(t.content[lineStart:], []byte("\n"))
	gutter := fmt.Sprintf("%5d | ", at.Start.Line)
	if t.withheld(lineStart, lineStart+len(line)) || conceal(string(line)) != string(line) {
		return []string{
			gutter + printable(clip(conceal(string(harmless.Find(line))), margin)) +
				" (not shown: it may be sensitive)",
		}
	}
	end := min(max(at.End.Byte, start), lineStart+len(line))
	before := []rune(printable(string(t.content[lineStart:start])))
	if len(before) > margin {
		before = append([]rune("..."), before[len(before)-margin:]...)
	}
	marked := min(utf8.RuneCount(t.content[start:end]), margin)
	return []string{
		gutter + string(before) + printable(clip(string(line[start-lineStart:]), margin)),
		strings.Repeat(" ", len(gutter)-2) + "| " + strings.Repeat(" ", len(before)) +
			strings.Repeat("^", max(1, marked)),
	}
}

func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// printable keeps a file from sending control sequences to the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return ' '
		}
		if !unicode.IsGraphic(r) {
			return utf8.RuneError
		}
		return r
	}, text)
}
