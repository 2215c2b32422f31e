package server

import (
	"bytes"
	"slices"

	"golang.org/x/net/http/httpguts"
)

type headKind int

const (
	partial headKind = iota // more bytes will tell
	plain                   // a well-formed HTTP/1.1 GET with no body, on a connection that stays open
	other                   // anything else, right or wrong: net/http decides
)

type head struct {
	path, query []byte
	size        int
}

// parseHead looks at the request at the start of input.
// It takes for plain only what net/http would read in the same way.
func parseHead(input []byte) (h head, kind headKind) {
	hosts := 0
	for text := range bytes.Lines(input) {
		line, whole := bytes.CutSuffix(text, []byte("\r\n"))
		first := h.size == 0
		h.size += len(text)
		switch {
		case text[len(text)-1] != '\n':
			return h, partial
		case !whole, first && !h.parseRequestLine(line):
			return h, other
		case first:
		case len(line) == 0 && hosts == 1:
			return h, plain
		default:
			name, value, found := bytes.Cut(line, []byte(":"))
			value = bytes.Trim(value, " ")
			if !found || !isPlainHeader(name, value) {
				return h, other
			}
			if is(name, "host") {
				hosts++
			}
		}
	}
	return h, partial
}

func (h *head) parseRequestLine(line []byte) bool {
	line, isGet := bytes.CutPrefix(line, []byte("GET "))
	target, isCurrent := bytes.CutSuffix(line, []byte(" HTTP/1.1"))
	h.path, h.query, _ = bytes.Cut(target, []byte("?"))
	return isGet && isCurrent && bytes.HasPrefix(target, []byte("/")) && isPrintable(target) &&
		bytes.IndexByte(target, ' ') < 0 && bytes.IndexByte(h.path, '%') < 0
}

func isPlainHeader(name, value []byte) bool {
	switch {
	case is(name, "host"):
		return httpguts.ValidHostHeader(string(value))
	case is(name, "connection"):
		return is(value, "keep-alive")
	case is(name, "content-length"), is(name, "transfer-encoding"), is(name, "expect"):
		return false
	}
	return httpguts.ValidHeaderFieldName(string(name)) && isPrintable(value)
}

// is compares without regard to case. Equal lengths rule out the letters beyond ASCII that fold into it.
func is(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

func isPrintable(text []byte) bool {
	return !slices.ContainsFunc(text, func(b byte) bool { return b < ' ' || b > '~' })
}
