package post

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"
)

// mention is where a sentence names an arm.
type mention struct {
	arm     string
	at, end int
}

// mentionsOf finds the arms in a text, in order. A name within a longer one, as vLLM is in Nano-vLLM, is none.
func mentionsOf(text string, arms []string) (found []mention) {
	text = strings.Map(asciiLower, text)
	isPartOfWord := func(i int) bool {
		return i >= 0 && i < len(text) &&
			(unicode.IsLetter(rune(text[i])) && text[i] < 128 || unicode.IsDigit(rune(text[i])) ||
				text[i] == '+' || text[i] == '-' && i > 0 && i+1 < len(text) && text[i-1] != ' ' && text[i+1] != ' ')
	}
	bare := func(arm string) string { return aside.ReplaceAllString(arm, "") }
	for _, arm := range slices.SortedStableFunc(slices.Values(arms), func(a, b string) int { return len(b) - len(a) }) {
		name := arm
		if lo.CountBy(arms, func(other string) bool { return bare(other) == bare(arm) }) == 1 {
			name = bare(arm)
		}
		name = strings.Map(asciiLower, name)
		for from := 0; len(name) > 1; {
			at := strings.Index(text[from:], name)
			if at < 0 {
				break
			}
			m := mention{arm, from + at, from + at + len(name)}
			within := slices.ContainsFunc(found, func(other mention) bool {
				return other.at < m.end && m.at < other.end
			})
			if !within && !isPartOfWord(m.at-1) && !isPartOfWord(m.end) {
				found = append(found, m)
			}
			from = m.end
		}
	}
	slices.SortFunc(found, func(a, b mention) int { return a.at - b.at })
	return found
}

// asciiLower keeps the length of a text, so that places in it stay what they were.
func asciiLower(r rune) rune {
	if r < 128 {
		return unicode.ToLower(r)
	}
	return r
}

func mentions(text, arm string) bool { return len(mentionsOf(text, []string{arm})) > 0 }

// against matches the words before the arm that another is set against.
var against = regexp.MustCompile(`(?i)\b(than|that of|those of|over|vs\.?|versus|compared (to|with)|relative to|as|` +
	`(throughput|latency|speed) of)( that of| the| with)? $`)

// arms finds the arm that a statement is about, and the one that it is set against. Either may be "".
func (s statement) arms(names []string) (subject, object string) {
	text := s.sentence.text
	all := mentionsOf(text, names)
	isObject := func(m mention) bool { return m.at > s.at && against.MatchString(text[:m.at]) }
	if m, found := lo.Find(all, isObject); found {
		object = m.arm
	} else if m, found := lo.Find(all, func(m mention) bool { return comparedFirst.MatchString(text[:m.at]) }); found {
		object = m.arm
	}
	for _, m := range all {
		if m.arm != object && (m.at < s.at || subject == "" && !isObject(m)) {
			subject = m.arm
		}
	}
	return subject, object
}

var comparedFirst = regexp.MustCompile(`(?i)\b(compared (to|with)|relative to|against|unlike|instead of|rather than|` +
	`beats?|outperform(s|ed)?|replacing|(switching|moving) from)( the)? $`)

// leavesOneRival reports whether a statement that names no arm to be set against can only mean the other of two.
func (s statement) leavesOneRival(names []string) bool {
	named := lo.UniqBy(mentionsOf(s.sentence.text, names), func(m mention) string { return m.arm })
	return len(names) == 2 && len(named) == 1 && beforeSubject.MatchString(s.sentence.text[:named[0].at]) &&
		!anyRival.MatchString(s.sentence.text[s.at:])
}

var (
	// In "caching gives vLLM 4x the throughput", the arm is set against itself.
	beforeSubject = regexp.MustCompile(`(?i)(^|[,:;] |\b(and|but|that) )(the |our )?$`)
	anyRival      = regexp.MustCompile(`(?i)\b(than|compared|relative|versus|vs|that of)\b`)
)

// namesAnother reports whether a statement is against something that is no arm of the table.
func (s statement) namesAnother() bool {
	return namedRival.MatchString(s.sentence.text[s.at:])
}

var namedRival = regexp.MustCompile(`\b(than|that of|over|vs\.?|versus|compared (to|with)) (the )?[a-z.]*[A-Z]`)
