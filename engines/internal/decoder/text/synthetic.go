package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	firstMarker = 256
	firstWord   = firstMarker + len(markers)
	letters     = 26
)

var markers = [...]string{"<|system|>", "<|user|>", "<|assistant|>"}

// Synthetic is the language of a model with random weights. Any text comes back from its tokens, every
// token shows as text of its own, and none ends a reply. A chat is each message after its role's marker.
func Synthetic(vocabulary int) *Language {
	return &Language{Tokenizer: syntheticTokenizer(vocabulary), Render: func(chat Chat) (string, error) {
		var prompt strings.Builder
		for _, message := range chat.Messages {
			prompt.WriteString("<|" + message.Role + "|>" + message.Content)
		}
		if chat.AddGenerationPrompt {
			prompt.WriteString("<|assistant|>")
		}
		return prompt.String(), nil
	}}
}

// syntheticTokenizer is a vocabulary of that size: the bytes, the markers, and then strings of small letters,
// shortest first, with and without a leading space in turn: " a", "aa", " b", "ab".
type syntheticTokenizer int

// wordID takes the letters as a number in bijective base 26. A single letter without a space is its byte.
func wordID(number int, spaced bool) int {
	switch {
	case spaced:
		return firstWord + 2*(number-1)
	case number <= letters:
		return 'a' + number - 1
	}
	return firstWord + 2*(number-letters-1) + 1
}

func (s syntheticTokenizer) Encode(text string) (ids []int) {
	for text != "" {
		id, length := s.longest(text)
		ids, text = append(ids, id), text[length:]
	}
	return ids
}

func (s syntheticTokenizer) longest(text string) (id, length int) {
	for i, marker := range markers {
		if strings.HasPrefix(text, marker) {
			return firstMarker + i, len(marker)
		}
	}
	id, length = int(text[0]), 1
	rest, spaced := strings.CutPrefix(text, " ")
	for number := 0; rest != "" && rest[0] >= 'a' && rest[0] <= 'z'; {
		number, rest = number*letters+int(rest[0]-'a')+1, rest[1:]
		if wordID(number, spaced) >= int(s) {
			break
		}
		id, length = wordID(number, spaced), len(text)-len(rest)
	}
	return id, length
}

func (s syntheticTokenizer) Piece(id int) string {
	if id < firstMarker && (id < ' ' && id != '\n' || id > '~') {
		return fmt.Sprintf("<0x%02X>", id)
	}
	return string(s.appendBytes(nil, id))
}

func (s syntheticTokenizer) appendBytes(text []byte, id int) []byte {
	switch {
	case id < firstMarker:
		return append(text, byte(id))
	case id < firstWord:
		return append(text, markers[id-firstMarker]...)
	}
	number := (id-firstWord)/2 + 1
	if (id-firstWord)%2 == 0 {
		text = append(text, ' ')
	} else {
		number += letters
	}
	start := len(text)
	for ; number > 0; number = (number - 1) / letters {
		text = append(text, 'a'+byte((number-1)%letters))
	}
	slices.Reverse(text[start:])
	return text
}

func (s syntheticTokenizer) Decode(ids []int) string {
	var text []byte
	for _, id := range ids {
		text = s.appendBytes(text, id)
	}
	return strings.ToValidUTF8(string(text), string(utf8.RuneError))
}

func (syntheticTokenizer) Frame(ids []int) []int { return ids }
func (syntheticTokenizer) Special(int) bool      { return false }
