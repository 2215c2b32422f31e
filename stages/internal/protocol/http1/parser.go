package http1

import (
	"bytes"
	"errors"
	"io"
)

// maxHead bounds a reply's head, and likewise its trailers and each chunk's size line.
const maxHead = 256 << 10

// What can be wrong with a reply. The texts are the error classes of stored rows.
var (
	errStatusLine = errors.New("reply: not HTTP/1")
	errHeader     = errors.New("reply: malformed header")
	errHeadSize   = errors.New("reply: headers too large")
	errLength     = errors.New("reply: invalid length")
	errLengths    = errors.New("reply: conflicting lengths")
	errChunk      = errors.New("reply: malformed chunk")
	errCutShort   = errors.New("reply: cut short")
)

// Keep says what to do with the parts of a reply that are otherwise only skipped.
type Keep struct {
	// Headers is filled by lower-case name, repeats joined by commas, unless it is nil.
	Headers map[string]string
	// Body gets the body piece by piece as it arrives, unless it is nil. Its error ends the request.
	Body io.Writer
}

type state uint8

// The states up to inTrailers read a line at a time.
const (
	inStatus state = iota
	inHeaders
	inChunkSize
	inChunkEnd
	inTrailers
	inChunk
	inSizedBody
	inBodyUntilClose
	complete
)

// parser reads one reply from bytes that are pushed into it, split anywhere.
type parser struct {
	keep   Keep
	toHead bool // the request was HEAD

	state     state
	head      head
	bodyBytes int64
	left      int64  // of the chunk or the sized body
	partial   []byte // a line whose end has not come
	lineBytes int    // counted against maxHead

	refusalBody []byte
}

func (p *parser) reset(keep Keep, toHead bool) {
	*p = parser{keep: keep, toHead: toHead, partial: p.partial[:0], refusalBody: p.refusalBody[:0]}
	clear(keep.Headers)
}

// feed consumes bytes up to the end of the reply, and returns any that follow it.
func (p *parser) feed(data []byte) (rest []byte, err error) {
	for len(data) > 0 && p.state != complete && err == nil {
		if p.state <= inTrailers {
			data, err = p.feedLine(data)
		} else {
			data, err = p.feedBody(data)
		}
	}
	return data, err
}

// closed tells the parser that the peer ended the stream in good order.
func (p *parser) closed() error {
	if p.state == inBodyUntilClose {
		p.state = complete
	}
	if p.state != complete {
		return errCutShort
	}
	return nil
}

func (p *parser) feedBody(data []byte) ([]byte, error) {
	piece := data
	if p.state != inBodyUntilClose {
		piece = data[:min(int64(len(data)), p.left)]
		p.left -= int64(len(piece))
		switch {
		case p.left > 0:
		case p.state == inChunk:
			p.state = inChunkEnd
		default:
			p.state = complete
		}
	}
	p.bodyBytes += int64(len(piece))
	if p.head.refuses() {
		p.refusalBody = append(p.refusalBody, piece[:min(len(piece), maxRefusalBody-len(p.refusalBody))]...)
	}
	var err error
	if p.keep.Body != nil {
		_, err = p.keep.Body.Write(piece)
	}
	return data[len(piece):], err
}

func (p *parser) feedLine(data []byte) ([]byte, error) {
	end := bytes.IndexByte(data, '\n')
	taken := end + 1
	if end < 0 {
		taken = len(data)
	}
	p.lineBytes += taken
	if p.lineBytes > maxHead {
		return nil, errHeadSize
	}
	if end < 0 {
		p.partial = append(p.partial, data...)
		// Another protocol may never send a line's end.
		if p.state == inStatus &&
			!bytes.HasPrefix([]byte(versionPrefix), p.partial[:min(len(p.partial), len(versionPrefix))]) {
			return nil, errStatusLine
		}
		return nil, nil
	}
	line := data[:end]
	if len(p.partial) > 0 {
		p.partial = append(p.partial, line...)
		line, p.partial = p.partial, p.partial[:0]
	}
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	return data[taken:], p.line(line)
}

func (p *parser) line(line []byte) error {
	switch p.state {
	case inStatus:
		p.state = inHeaders
		return p.head.statusLine(line)
	case inHeaders:
		if len(line) == 0 {
			return p.endHead()
		}
		return p.head.field(line, p.keep.Headers)
	case inChunkSize:
		return p.chunkSize(line)
	case inChunkEnd:
		if len(line) > 0 {
			return errChunk
		}
		p.state = inChunkSize
	default:
		if len(line) == 0 {
			p.state = complete
		} else if !isSpace(line[0]) && nameEnd(line) < 0 {
			return errHeader
		}
	}
	return nil
}

// endHead decides how the body is delimited, in the order of RFC 9112, section 6.3.
func (p *parser) endHead() error {
	h := &p.head
	p.lineBytes = 0
	switch {
	case h.status == 101: // what follows is another protocol
		p.state, h.closes = complete, true
	case h.status < 200:
		p.reset(p.keep, p.toHead)
	case p.toHead || h.status == 204 || h.status == 304:
		p.state = complete
	case h.encoded && h.isOld:
		return errLength
	case h.chunked:
		// The chunks overrule a length, but a server that sent both is not trusted with another request.
		p.state, h.closes = inChunkSize, h.closes || h.hasLength
	case h.encoded || !h.hasLength:
		p.state, h.closes = inBodyUntilClose, true
	case h.length == 0:
		p.state = complete
	default:
		p.state, p.left = inSizedBody, h.length
	}
	return nil
}

func (p *parser) chunkSize(line []byte) error {
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, ok := parseNumber(trimSpace(digits), 16)
	if !ok {
		return errChunk
	}
	p.state, p.left, p.lineBytes = inChunk, size, 0
	if size == 0 {
		p.state = inTrailers
	}
	return nil
}
