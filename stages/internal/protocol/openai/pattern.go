package openai

import (
	"github.com/tidwall/gjson"

	"assay/internal/record"
)

const (
	maxPattern = 2 << 10
	maxBlanks  = 8
	// maxDigits keeps a count within what count accepts.
	maxDigits = 9
)

// use says what a value that changes from one event to the next means.
type use uint8

const (
	unread use = iota
	asText
	asOutput // the running count of generated tokens
	asTotal  // that with the prompt's
)

// blank is the place of such a value in an event.
type blank struct {
	from, to int32
	use      use
}

// blanks lists them in order.
type blanks struct {
	list  [maxBlanks]blank
	n     int
	texts int
	full  bool // some found no room, or are of no kind that a blank can hold
}

func (b *blanks) add(value gjson.Result, u use) {
	if u == asText {
		b.texts++
	}
	if b.n == maxBlanks {
		b.full = true
		return
	}
	b.list[b.n] = blank{int32(value.Index), int32(value.Index + len(value.Raw)), u}
	b.n++
}

// addText gives a value's text. It is a blank unless it has none.
func (b *blanks) addText(value gjson.Result) string {
	if value.Str != "" {
		b.add(value, asText)
	}
	return value.Str
}

// pattern is an event with text, already parsed. Nearly all of a reply's events differ from the one
// before only in a few values, and comparing the rest costs a tenth of checking and parsing it.
type pattern struct {
	text   []byte // empty if there is none
	blanks blanks
	event  event // without its strings
}

// learn takes an event as the pattern if one string is all its text. If not, the old pattern stays.
func (p *pattern) learn(data string, e *event, b *blanks) {
	plain := e.kind == record.ChunkContent || e.kind == record.ChunkReasoning
	if !plain || b.texts != 1 || b.full || e.bytes != len(e.content)+len(e.reasoning) || e.finish != "" ||
		len(data) > maxPattern {
		return
	}
	p.text, p.blanks, p.event = append(p.text[:0], data...), *b, *e
	p.event.content, p.event.reasoning = "", ""
}

// match gives what parseEvent would, if the data is the pattern with other valid values in its blanks.
func (p *pattern) match(data string, e *event) bool {
	if len(p.text) == 0 {
		return false
	}
	*e = p.event
	at := int32(0)
	for _, b := range p.blanks.list[:p.blanks.n] {
		fixed := p.text[at:b.from]
		if len(data) <= len(fixed) || data[:len(fixed)] != string(fixed) {
			return false
		}
		data, at = data[len(fixed):], b.to
		size := e.fill(b.use, data)
		if size == 0 {
			return false
		}
		data = data[size:]
	}
	return data == string(p.text[at:])
}

// fill reads the value that the data starts with. It gives its size, or 0 if it does not suit the blank.
func (e *event) fill(u use, data string) (size int) {
	if data[0] != '"' {
		number, size := leadingNumber(data)
		switch {
		case u == asText, u != unread && size > maxDigits:
			return 0
		case u == asOutput:
			e.usage.output = number
		case u == asTotal:
			e.usage.total = number
		}
		return size
	}
	text, size := leadingString(data)
	switch {
	case u == unread:
		return size
	case u != asText || text == "":
		return 0
	case e.kind == record.ChunkContent:
		e.content = text
	default:
		e.reasoning = text
	}
	e.bytes = len(text)
	return size
}

// leadingNumber reads digits as JSON allows them. The number is right only if it has at most 18.
func leadingNumber(data string) (number int64, size int) {
	for ; size < len(data) && data[size]-'0' <= 9; size++ {
		number = number*10 + int64(data[size]-'0')
	}
	if size > 1 && data[0] == '0' {
		return 0, 0
	}
	return number, size
}

// leadingString reads the JSON string that the data starts with. Its size is 0 if it is not valid.
func leadingString(data string) (text string, size int) {
	escaped := false
	for i := 1; i < len(data) && data[i] >= ' '; i++ {
		switch {
		case data[i] == '\\':
			escaped = true
			i++
		case data[i] != '"':
		case !escaped:
			return data[1:i], i + 1
		case gjson.Valid(data[:i+1]):
			return gjson.Parse(data[:i+1]).Str, i + 1
		default:
			return "", 0
		}
	}
	return "", 0
}
