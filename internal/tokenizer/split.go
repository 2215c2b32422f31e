package tokenizer

import (
	"errors"
	"regexp"
	"strings"
)

// splitter cuts text into the words within which tokens merge. first says that nothing comes before the text.
type splitter func(text string, first bool) []string

// gpt2Pattern is part of the ByteLevel step, so no file spells it.
const gpt2Pattern = `'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+` + spaceRun

func unsplit(text string, _ bool) []string { return []string{text} }

func newSplitter(s *step) (splitter, error) {
	if s == nil {
		return unsplit, nil
	}
	switch s.Type {
	case "Sequence":
		return splitInTurn(s.Pretokenizers)
	case "ByteLevel":
		return splitByteLevel(s)
	case "Metaspace":
		return splitMetaspace(s)
	case "Digits":
		if s.IndividualDigits {
			return isolate(`\p{N}`)
		}
		return isolate(`\p{N}+`)
	case "Split":
		find, err := newFinder(s)
		if err != nil {
			return nil, err
		}
		return splitAt(find, s.Behavior, s.Invert)
	}
	return nil, unknown("pre-tokenizer", s.Type)
}

func splitInTurn(steps []*step) (splitter, error) {
	combined := unsplit
	for _, s := range steps {
		next, err := newSplitter(s)
		if err != nil {
			return nil, err
		}
		earlier := combined
		combined = func(text string, first bool) (words []string) {
			for i, word := range earlier(text, first) {
				words = append(words, next(word, first && i == 0)...)
			}
			return words
		}
	}
	return combined, nil
}

func isolate(pattern string) (splitter, error) {
	find, err := compile(pattern)
	if err != nil {
		return nil, err
	}
	return splitAt(find, "Isolated", false)
}

// joins says, for each behaviour of a split, whether two neighbouring pieces are one word, given which of them matched.
var joins = map[string]func(left, right bool) bool{
	"Isolated":           func(_, _ bool) bool { return false },
	"Removed":            func(_, _ bool) bool { return false },
	"Contiguous":         func(left, right bool) bool { return left == right },
	"MergedWithPrevious": func(left, right bool) bool { return !left && right },
	"MergedWithNext":     func(left, right bool) bool { return left && !right },
}

func splitAt(find finder, behavior string, invert bool) (splitter, error) {
	join, ok := joins[behavior]
	if !ok {
		return nil, unknown("split behaviour", behavior)
	}
	return func(text string, _ bool) (words []string) {
		pieces, start := find(text), 0
		for i, piece := range pieces {
			matched := piece.matched != invert
			if i+1 < len(pieces) && join(matched, pieces[i+1].matched != invert) {
				continue
			}
			if !matched || behavior != "Removed" {
				words = append(words, text[start:piece.end])
			}
			start = piece.end
		}
		return words
	}, nil
}

// byteRunes gives each byte a printable stand-in, and runeBytes is its inverse.
var byteRunes, runeBytes = func() (runes [256]rune, bytes map[rune]byte) {
	bytes = map[rune]byte{}
	spare := rune(256)
	for b := range rune(256) {
		runes[b] = b
		if b <= ' ' || 0x7f <= b && b <= 0xa0 || b == 0xad {
			runes[b], spare = spare, spare+1
		}
		bytes[runes[b]] = byte(b)
	}
	return runes, bytes
}()

func encodeByteLevel(text string) string {
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = byteRunes[text[i]]
	}
	return string(runes)
}

func splitByteLevel(s *step) (_ splitter, err error) {
	split := unsplit
	if unlessFalse(s.UseRegex) {
		split, err = isolate(gpt2Pattern)
	}
	return func(text string, first bool) []string {
		if unlessFalse(s.AddPrefixSpace) && !strings.HasPrefix(text, " ") {
			text = " " + text
		}
		words := split(text, first)
		for i, word := range words {
			words[i] = encodeByteLevel(word)
		}
		return words
	}, err
}

// prependScheme says which texts a Metaspace step starts with its mark: "always", "first" or "never".
func prependScheme(s *step) (string, error) {
	switch {
	case s.Replacement == "":
		return "", errors.New("a Metaspace step has no replacement")
	case !unlessFalse(s.AddPrefixSpace) || s.PrependScheme == "never":
		return "never", nil
	case s.PrependScheme == "" || s.PrependScheme == "always":
		return "always", nil
	case s.PrependScheme == "first":
		return "first", nil
	}
	return "", unknown("prepend scheme", s.PrependScheme)
}

func splitMetaspace(s *step) (splitter, error) {
	scheme, err := prependScheme(s)
	if err != nil {
		return nil, err
	}
	split := unsplit
	if unlessFalse(s.Split) {
		find, err := compile(regexp.QuoteMeta(s.Replacement))
		if err == nil {
			split, err = splitAt(find, "MergedWithNext", false)
		}
		if err != nil {
			return nil, err
		}
	}
	return func(text string, first bool) []string {
		text = strings.ReplaceAll(text, " ", s.Replacement)
		if (scheme == "always" || scheme == "first" && first) && !strings.HasPrefix(text, s.Replacement) {
			text = s.Replacement + text
		}
		return split(text, first)
	}, nil
}
