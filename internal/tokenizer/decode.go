package tokenizer

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// decoder turns tokens into pieces of text. It may reuse the slice.
type decoder func(tokens []string) []string

func newDecoder(s *step) (decoder, error) {
	if s == nil {
		return joinWith(" "), nil
	}
	switch s.Type {
	case "Sequence":
		return chain(s.Decoders, newDecoder)
	case "ByteLevel":
		return decodeByteLevel, nil
	case "ByteFallback":
		return decodeByteTokens, nil
	case "Fuse":
		return joinWith(""), nil
	case "Replace":
		replace, err := newReplacer(s)
		return eachToken(func(_ int, token string) string { return replace(token) }), err
	case "Strip":
		return eachToken(func(_ int, token string) string {
			for range min(s.Start, len(token)) {
				token = strings.TrimPrefix(token, s.Content)
			}
			for range min(s.Stop, len(token)) {
				token = strings.TrimSuffix(token, s.Content)
			}
			return token
		}), nil
	case "Metaspace":
		scheme, err := prependScheme(s)
		return eachToken(func(i int, token string) string {
			if i == 0 && scheme != "never" {
				return strings.ReplaceAll(token, s.Replacement, "")
			}
			return strings.ReplaceAll(token, s.Replacement, " ")
		}), err
	}
	return nil, unknown("decoder", s.Type)
}

func joinWith(separator string) decoder {
	return func(tokens []string) []string { return []string{strings.Join(tokens, separator)} }
}

func eachToken(change func(i int, token string) string) decoder {
	return func(tokens []string) []string {
		for i, token := range tokens {
			tokens[i] = change(i, token)
		}
		return tokens
	}
}

func decodeByteLevel(tokens []string) []string {
	var text []byte
	for _, token := range tokens {
		text = appendByteLevel(text, token)
	}
	// This decoder cannot fail. Like the reference, it gives one U+FFFD for each broken character.
	text, _ = unicode.UTF8.NewDecoder().Bytes(text)
	return []string{string(text)}
}

// decodeByteTokens joins each run of tokens such as <0xE2>. A run that is not UTF-8 gives U+FFFD for each byte.
func decodeByteTokens(tokens []string) (pieces []string) {
	var run []byte
	flush := func() {
		if !utf8.Valid(run) {
			pieces = append(pieces, strings.Repeat("\ufffd", len(run)))
		} else if len(run) > 0 {
			pieces = append(pieces, string(run))
		}
		run = run[:0]
	}
	for _, token := range tokens {
		if value, ok := byteOf(token); ok {
			run = append(run, value)
			continue
		}
		flush()
		pieces = append(pieces, token)
	}
	flush()
	return pieces
}

// appendByteLevel appends the bytes that a byte-level token stands for.
func appendByteLevel(text []byte, token string) []byte {
	start := len(text)
	for _, r := range token {
		value, ok := runeBytes[r]
		if !ok { // the token is plain text
			return append(text[:start], token...)
		}
		text = append(text, value)
	}
	return text
}

// byteOf reads a token such as <0xE2>.
func byteOf(token string) (byte, bool) {
	if len(token) != 6 || !strings.HasPrefix(token, "<0x") || token[5] != '>' {
		return 0, false
	}
	value, err := strconv.ParseUint(token[3:5], 16, 8)
	return byte(value), err == nil
}

func hasDecoder(s *step, kind string) bool {
	return s != nil &&
		(s.Type == kind || slices.ContainsFunc(s.Decoders, func(inner *step) bool { return hasDecoder(inner, kind) }))
}
