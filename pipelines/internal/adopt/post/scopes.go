package post

import (
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/internal/markdown"
	"assay/internal/plan"
)

// passage is a heading, a sentence, an item of a list or a row of a table of settings.
type passage struct {
	text string
	line int
}

var (
	// A sentence may start with a name in small letters, such as llama.cpp.
	sentenceEnd  = regexp.MustCompile(`[.!?]\s+|\n[\pL ]{2,24}:| \| `)
	abbreviation = regexp.MustCompile(`(?i)\b(vs|v\.s|e\.g|i\.e|cf|approx|avg|incl|resp|figs?)\.$`)
)

func (b *block) passages() (passages []passage) {
	switch {
	case b.Kind == markdown.Table && !b.holdsFigures && len(b.Rows[0]) >= 2 &&
		(len(b.Rows[0]) == 2 || isSetup(b.section)):
		for i, row := range b.Rows {
			passages = append(passages, passage{text: strings.Join(row[:2], ": "), line: b.Line + i + min(i, 1)})
		}
	case b.Kind == markdown.Heading:
		passages = append(passages, passage{b.Text, b.Line})
	case b.Kind == markdown.Paragraph:
		start, line := 0, b.Line
		for _, end := range append(sentenceEnd.FindAllStringIndex(b.Text, -1), []int{len(b.Text) - 1}) {
			if end[0] < len(b.Text)-1 && abbreviation.MatchString(b.Text[max(0, end[0]-8):end[0]+1]) {
				continue
			}
			text := b.Text[start : end[0]+1]
			lead := len(text) - len(strings.TrimLeft(text, "\n |"))
			passages = append(passages, passage{
				text: strings.Join(strings.Fields(text[lead:]), " "), line: line + strings.Count(text[:lead], "\n"),
			})
			start, line = end[0]+1, line+strings.Count(text, "\n")
		}
	}
	return passages
}

var setupHeading = regexp.MustCompile(
	`(?i)\b(set-?up|settings|configuration|environment|hardware|specs?|method(ology)?|` +
		`parameters|testbed|conditions|notes?|caveats)\b`)

// isSetup reports whether a section tells how the figures of others were measured.
func isSetup(s *section) bool {
	return s.heading != nil && setupHeading.MatchString(s.heading.Text)
}

func (s *section) holdsFigures() bool {
	return slices.ContainsFunc(s.blocks, func(b *block) bool { return b.holdsFigures }) ||
		slices.ContainsFunc(s.children, (*section).holdsFigures)
}

func (s *section) all() []*block {
	return append(slices.Clone(s.blocks), lo.FlatMap(s.children, func(c *section, _ int) []*block {
		return c.all()
	})...)
}

// scope is some passages that may state a sheet's conditions.
type scope struct {
	facts []fact
	reach reach
}

// reach is how far from a table a kind of fact may be stated in free prose, and still be taken to be about it.
type reach int

const (
	beside   reach = iota // just above it, or in a heading over it
	above                 // in its section, in one around it, or in a section on the set-up
	anywhere              // in a section with no figures of its own
)

// scopes lists them from the nearest.
func (p *Post) scopes(b *block) (scopes []scope) {
	add := func(r reach, blocks ...*block) {
		scopes = append(scopes, scope{lo.FlatMap(blocks, func(b *block, _ int) []fact { return b.facts() }), r})
	}
	own := b.section.blocks
	at := slices.Index(own, b)
	from := at
	for from > 0 && !own[from-1].holdsFigures {
		from--
	}
	after := own[at+1:]
	if next := slices.IndexFunc(after, func(b *block) bool { return b.holdsFigures }); next >= 0 {
		after = after[:max(0, next-1)] // the last is the next table's caption
	}
	add(beside, own[from:at]...)
	add(above, after...)
	// What stands between two earlier tables is theirs.
	for s := b.section; s != nil; s = s.parent {
		if s.heading != nil {
			add(beside, s.heading)
		}
		if first := slices.IndexFunc(s.blocks, func(b *block) bool { return b.holdsFigures }); first < 0 {
			add(above, s.blocks...)
		} else if s == b.section {
			add(above, s.blocks[:max(0, first-1)]...)
		}
		add(above, lo.FlatMap(s.children, func(child *section, _ int) []*block {
			if isSetup(child) && !child.holdsFigures() {
				return child.all()
			}
			return nil
		})...)
	}
	alone := lo.CountBy(p.blocks, func(b *block) bool { return b.holdsFigures }) == 1
	add(anywhere, lo.Filter(p.blocks, func(other *block, _ int) bool {
		return alone || !other.section.holdsFigures()
	})...)
	return scopes
}

// find gives what the nearest scope that speaks of a condition says. If it says two things, the condition is unknown.
func (p *Post) find(s *sheet, name string) (fact, bool) {
	if s.scopes == nil {
		s.scopes = p.scopes(s.block)
	}
	for _, scope := range s.scopes {
		facts := lo.Filter(scope.facts, func(f fact, _ int) bool { return f.name == name && f.reach >= scope.reach })
		if labelled := lo.Filter(facts, func(f fact, _ int) bool { return f.labelled }); len(labelled) > 0 {
			facts = labelled
		}
		if len(facts) > 0 {
			agree := lo.EveryBy(facts, func(f fact) bool {
				return f.value == facts[0].value || name == "warmup" && f.value != "none" && facts[0].value != "none"
			})
			return facts[0], agree && facts[0].value != nil
		}
	}
	return fact{}, false
}

func (p *Post) stated(s *sheet, name string) string {
	if f, found := p.find(s, name); found {
		return plan.FormatValue(f.value)
	}
	return ""
}
