// Package diag collects the mistakes in a pipeline and prints each at its place.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"assay/internal/fault"
)

// MaxProblems bounds the mistakes that one pass reports.
const MaxProblems = 100

// shortestSecret keeps a secret such as "a" from blotting out the message itself.
const shortestSecret = 6

type problem struct {
	at              hcl.Range
	summary, detail string
}

// List holds mistakes. Its zero value is ready for use.
type List struct {
	problems []problem
	reports  int
	texts    map[string]*text
	secrets  []string
}

// Add records a mistake, unless one is already known at that very place: a block is evaluated once
// for each cell, but is wrong only once. The zero range is for a mistake that is in no file.
func (l *List) Add(at hcl.Range, summary, format string, args ...any) {
	l.reports++
	if l.Full() {
		return
	}
	p := problem{at, summary, fmt.Sprintf(format, args...)}
	if !slices.ContainsFunc(l.problems,
		func(other problem) bool { return other == p || other.at == at && at.Start.Line > 0 }) {
		l.problems = append(l.problems, p)
	}
}

// Reports counts the calls of Add, so that a caller can tell whether a step went wrong.
func (l *List) Reports() int { return l.reports }

// Full reports whether further mistakes would be dropped.
func (l *List) Full() bool { return len(l.problems) >= MaxProblems }

// Conceal keeps values out of the text, should one reach it by a path that carries no mark.
func (l *List) Conceal(secrets ...string) { l.secrets = append(l.secrets, secrets...) }

// Err gives nil, or every mistake as text that is ready to print.
func (l *List) Err() error {
	if len(l.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(l.problems, func(a, b problem) int {
		return cmp.Or(cmp.Compare(a.at.Filename, b.at.Filename), cmp.Compare(a.at.Start.Byte, b.at.Start.Byte))
	})
	var parts []string
	if l.Full() {
		parts = append(parts, fmt.Sprintf("%d mistakes, and perhaps more:", len(l.problems)))
	} else if len(l.problems) > 1 {
		parts = append(parts, fmt.Sprintf("%d mistakes:", len(l.problems)))
	}
	for _, p := range l.problems {
		parts = append(parts, l.render(p))
	}
	return fault.BadInputf("%s", strings.Join(parts, "\n\n"))
}

func (l *List) render(p problem) string {
	heading := p.summary
	if p.at.Start.Line > 0 {
		heading = fmt.Sprintf("%s:%d:%d: %s", p.at.Filename, p.at.Start.Line, p.at.Start.Column, p.summary)
	} else if p.at.Filename != "" {
		heading = p.at.Filename + ": " + p.summary
	}
	lines := []string{printable(heading)}
	if source := l.texts[p.at.Filename]; source != nil && p.at.Start.Line > 0 {
		lines = append(lines, source.excerpt(p.at, l.conceal)...)
	}
	for line := range strings.Lines(clip(l.conceal(p.detail), maxDetail)) {
		line = strings.TrimSpace(line)
		if line != "" {
			lines = append(lines, "  "+printable(line))
		}
	}
	return strings.Join(lines, "\n")
}

func (l *List) conceal(text string) string {
	for _, secret := range l.secrets {
		if len(secret) >= shortestSecret {
			text = strings.ReplaceAll(text, secret, "(sensitive)")
		}
	}
	return text
}
