package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"assay/pipelines/internal/adopt/campaign"
)

// repair undoes what a web page, a word processor or a terminal does to a command. It keeps the number of lines.
type repair struct {
	damage *regexp.Regexp
	mend   func(match string) string
	// guess says what is assumed, unless there is only one reading.
	guess string
}

func with(text string) func(string) string { return func(string) string { return text } }

var (
	prompt      = regexp.MustCompile(`(?m)^[ \t]*\$ `)
	plainQuotes = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'")

	spaceRepair   = repair{damage: regexp.MustCompile(`[\x{A0}\x{2000}-\x{200A}\x{202F}]`), mend: with(" ")}
	promptRepairs = []repair{{damage: prompt, mend: with("")}, {damage: regexp.MustCompile(`(?m)^> `), mend: with("")}}
	wordRepairs   = []repair{
		{damage: regexp.MustCompile(`(?m)\\[ \t]+(#.*)?$`), mend: with(`\`)},
		{
			damage: regexp.MustCompile(`‘[^‘’\n]*’|“[^“”\n]*”`), mend: plainQuotes.Replace,
			guess: "its curly quotes are read as straight ones",
		},
		{
			damage: regexp.MustCompile(`\B[–—]-?[A-Za-z][\w-]*`), mend: plainDash,
			guess: "its long dash is read as the start of a flag",
		},
	}
)

func plainDash(flag string) string {
	name := strings.TrimLeft(flag, "–—-")
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

// asTyped gives a script as its author typed it.
func (s *Shell) asTyped(o origin) origin {
	o = s.repair(o, spaceRepair)
	if s.repair(o, promptRepairs[0]) != o {
		for _, r := range promptRepairs {
			o = s.repair(o, r)
		}
	}
	for _, r := range wordRepairs {
		o = s.repair(o, r)
	}
	return o
}

func (s *Shell) repair(o origin, r repair) origin {
	matches := r.damage.FindAllStringIndex(o.text, -1)
	if matches == nil {
		return o
	}
	var mended strings.Builder
	kept, done, line := verbatim(o.text), 0, o.firstLine
	for _, match := range matches {
		if kept[match[0]] {
			continue
		}
		before, damaged := o.text[done:match[0]], o.text[match[0]:match[1]]
		s.spend(len(damaged))
		mended.WriteString(before + r.mend(damaged))
		done, line = match[1], line+strings.Count(before, "\n")
		if r.guess != "" {
			s.note(campaign.LeftOut{Where: s.Place(line), Text: damaged, Why: r.guess})
		}
	}
	return origin{mended.String() + o.text[done:], o.firstLine}
}

// verbatim marks the bytes in quotes, comments and here-documents, if the text is valid shell.
func verbatim(text string) []bool {
	marks := make([]bool, len(text))
	mark := func(node syntax.Node) bool {
		for i := node.Pos().Offset(); i < min(node.End().Offset(), uint(len(text))); i++ {
			marks[i] = true
		}
		return false
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		return marks
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.SglQuoted, *syntax.DblQuoted, *syntax.Comment:
			return mark(node)
		case *syntax.Redirect:
			return node.Hdoc == nil || len(node.Hdoc.Parts) == 0 || mark(node.Hdoc)
		}
		return true
	})
	return marks
}
