package tokenizer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// piece is a span of a text, which a pattern has matched or passed over.
type piece struct {
	start, end int
	matched    bool
}

// finder covers a text with pieces.
type finder func(text string) []piece

// spaceRun ends nearly every pattern. Go has no look-ahead, so its effect is applied after a match:
// a run of white space before text leaves its last character to that text.
const spaceRun = `|\s+(?!\S)|\s+`

func newFinder(s *step) (finder, error) {
	switch {
	case s.Pattern.Regex != nil:
		return compile(*s.Pattern.Regex)
	case s.Pattern.String != nil:
		return compile(regexp.QuoteMeta(*s.Pattern.String))
	}
	return nil, fmt.Errorf("a %s step has no pattern", s.Type)
}

func compile(source string) (finder, error) {
	pattern, yields := strings.CutSuffix(source, spaceRun)
	if yields {
		pattern += `|(\s+)`
	}
	pattern, err := translate(pattern)
	var compiled *regexp.Regexp
	if err == nil {
		compiled, err = regexp.Compile(pattern)
	}
	if err == nil && compiled.MatchString("") {
		err = errors.New("it matches empty text")
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern %.200q is not supported: %w", source, err)
	}
	return func(text string) (pieces []piece) {
		for at := 0; at < len(text); {
			match := compiled.FindStringSubmatchIndex(text[at:])
			if match == nil {
				return append(pieces, piece{at, len(text), false})
			}
			start, end := at+match[0], at+match[1]
			if yields && match[len(match)-1] >= 0 && end < len(text) {
				if _, last := utf8.DecodeLastRuneInString(text[start:end]); end-last > start {
					end -= last
				}
			}
			if start > at {
				pieces = append(pieces, piece{at, start, false})
			}
			pieces, at = append(pieces, piece{start, end, true}), end
		}
		return pieces
	}, nil
}

// translate respells an Oniguruma pattern for Go, whose short classes are only ASCII.
// It refuses what would change meaning.
func translate(pattern string) (string, error) {
	const spaces = `\t-\r\x{85}\p{Z}`
	var out strings.Builder
	inClass := false
	for i := 0; i < len(pattern); i++ {
		token := pattern[i : i+1]
		if token == `\` && i+1 < len(pattern) {
			token, i = pattern[i:i+2], i+1
		}
		switch {
		case token == `\s` && inClass:
			token = spaces
		case token == `\s`:
			token = "[" + spaces + "]"
		case token == `\S` && !inClass:
			token = "[^" + spaces + "]"
		case token == `\d`:
			token = `\p{Nd}`
		case token[0] == '\\' && strings.ContainsAny(token, "SDwWbBAzZ"),
			inClass && (token == "[" || strings.HasPrefix(pattern[i:], "&&")),
			!inClass && (token == "^" || token == "$"):
			return "", fmt.Errorf("it uses %s", token)
		case token == "[" || token == "]":
			inClass = token == "["
		}
		out.WriteString(token)
	}
	return out.String(), nil
}
