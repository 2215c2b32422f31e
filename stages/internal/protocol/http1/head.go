package http1

import (
	"bytes"
	"math"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const versionPrefix = "HTTP/1."

// head is what a reply's status line and headers say about its outcome and its framing.
type head struct {
	status    int
	isOld     bool // HTTP/1.0
	length    int64
	hasLength bool
	encoded   bool // it has a Transfer-Encoding
	chunked   bool // whose last coding is chunked
	closes    bool
	keepAlive bool

	waits map[string]string // of a refusal: the fields that may ask for a wait

	foldable bool   // the last field may go on in the next line
	lastName string // of the last field, if headers are kept
}

func (h *head) reusable() bool { return !h.closes && (!h.isOld || h.keepAlive) }

func (h *head) refuses() bool { return h.status >= 400 }

func (h *head) keepWait(name string, value []byte) {
	if !asksForWait(name) {
		return
	}
	if h.waits == nil {
		h.waits = map[string]string{}
	}
	h.waits[name] = string(trimSpace(value))
}

func (h *head) statusLine(line []byte) error {
	const codeEnd = len("HTTP/1.1 200")
	if len(line) < codeEnd || string(line[:7]) != versionPrefix || line[7]-'0' > 9 || line[8] != ' ' {
		return errStatusLine
	}
	status, ok := parseNumber(line[9:codeEnd], 10)
	if !ok || status < 100 || (len(line) > codeEnd && line[codeEnd] != ' ') {
		return errStatusLine
	}
	h.status, h.isOld = int(status), line[7] == '0'
	return nil
}

func (h *head) field(line []byte, kept map[string]string) error {
	if isSpace(line[0]) {
		return h.fold(line, kept)
	}
	colon := nameEnd(line)
	if colon < 0 {
		return errHeader
	}
	name, value := line[:colon], line[colon+1:]
	if kept != nil {
		h.lastName = strings.ToLower(string(name))
		if earlier, repeated := kept[h.lastName]; repeated {
			kept[h.lastName] = earlier + ", " + string(trimSpace(value))
		} else {
			kept[h.lastName] = string(trimSpace(value))
		}
	}
	if h.refuses() {
		h.keepWait(strings.ToLower(string(name)), value)
	}
	h.foldable = false
	switch {
	case isWord(name, "content-length"):
		return h.contentLength(value)
	case isWord(name, "connection"):
		for option := range bytes.SplitSeq(value, []byte(",")) {
			option = trimSpace(option)
			h.closes = h.closes || isWord(option, "close")
			h.keepAlive = h.keepAlive || isWord(option, "keep-alive")
		}
	case isWord(name, "transfer-encoding"):
		for coding := range bytes.SplitSeq(value, []byte(",")) {
			coding = trimSpace(coding)
			if len(coding) > 0 {
				h.encoded, h.chunked = true, isWord(coding, "chunked")
			}
		}
	default:
		h.foldable = true
	}
	return nil
}

// fold continues a field in the obsolete way. That is refused for the fields that frame the reply.
func (h *head) fold(line []byte, kept map[string]string) error {
	if !h.foldable {
		return errHeader
	}
	if kept != nil {
		kept[h.lastName] = strings.Trim(kept[h.lastName]+" "+string(trimSpace(line)), " ")
	}
	return nil
}

func (h *head) contentLength(value []byte) error {
	for digits := range bytes.SplitSeq(value, []byte(",")) {
		length, ok := parseNumber(trimSpace(digits), 10)
		if !ok {
			return errLength
		}
		if h.hasLength && length != h.length {
			return errLengths
		}
		h.length, h.hasLength = length, true
	}
	return nil
}

var isNameByte = func() (table [256]bool) {
	for c := range table {
		table[c] = httpguts.IsTokenRune(rune(c))
	}
	return table
}()

// nameEnd finds the colon after a field's name, or gives -1.
func nameEnd(line []byte) int {
	for i, c := range line {
		if !isNameByte[c] {
			if c == ':' && i > 0 {
				return i
			}
			break
		}
	}
	return -1
}

// isWord compares text with a lower-case word, ignoring the case of ASCII letters.
func isWord(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if c-'A' < 26 {
			c += 'a' - 'A'
		}
		if c != word[i] {
			return false
		}
	}
	return true
}

// parseNumber reads digits in base 10 or 16. Unlike strconv it takes no sign and allocates nothing.
func parseNumber(digits []byte, base int64) (number int64, ok bool) {
	for _, c := range digits {
		digit := int64(c - '0')
		if digit > 9 {
			digit = int64((c|0x20)-'a') + 10
		}
		if digit >= base || number >= math.MaxInt64/16 {
			return 0, false
		}
		number = number*base + digit
	}
	return number, len(digits) > 0
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func trimSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
