package tokenizer

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AddedToken is found in the text before the model sees it.
type AddedToken struct {
	ID         int
	Content    string
	SingleWord bool `json:"single_word"`
	LStrip     bool // takes the white space before it
	RStrip     bool
	Normalized bool
	Special    bool
}

// AddedTokens finds added tokens in a text, the longest where several start together.
type AddedTokens struct {
	byContent map[string]AddedToken
	lengths   [256][]int // of the tokens that start with each byte, in increasing order
}

// Add takes a token in, in place of any with the same content.
func (a *AddedTokens) Add(token AddedToken) {
	if token.Content == "" {
		return
	}
	if a.byContent == nil {
		a.byContent = map[string]AddedToken{}
	}
	a.byContent[token.Content] = token
	lengths := &a.lengths[token.Content[0]]
	if at, found := slices.BinarySearch(*lengths, len(token.Content)); !found {
		*lengths = slices.Insert(*lengths, at, len(token.Content))
	}
}

func (a *AddedTokens) longestAt(text string) (AddedToken, bool) {
	for _, length := range slices.Backward(a.lengths[text[0]]) {
		if length <= len(text) {
			if token, ok := a.byContent[text[:length]]; ok {
				return token, true
			}
		}
	}
	return AddedToken{}, false
}

// Cut reports, in order, the added tokens in a text and the stretches between them.
func (a *AddedTokens) Cut(text string, added func(id int), plain func(string)) {
	done := 0
	for at := 0; at < len(text); {
		token, ok := a.longestAt(text[at:])
		if !ok {
			at++
			continue
		}
		start := at
		at += len(token.Content)
		before, _ := utf8.DecodeLastRuneInString(text[:start])
		after, _ := utf8.DecodeRuneInString(text[at:])
		if token.SingleWord && (inWord(before) || inWord(after)) {
			continue
		}
		if token.LStrip {
			start = len(strings.TrimRightFunc(text[:start], unicode.IsSpace))
		}
		if done < start {
			plain(text[done:start])
		}
		added(token.ID)
		done = at
		if token.RStrip {
			done = len(text) - len(strings.TrimLeftFunc(text[at:], unicode.IsSpace))
		}
	}
	if done < len(text) {
		plain(text[done:])
	}
}

func inWord(r rune) bool {
	return unicode.In(r, unicode.L, unicode.M, unicode.Nd, unicode.Nl, unicode.Pc, unicode.Other_Alphabetic,
		unicode.Join_Control)
}
