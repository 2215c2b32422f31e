// Package sse reads a text/event-stream as the HTML standard defines it, from bytes that are
// pushed into it and may be split anywhere.
package sse

import (
	"bytes"
	"errors"
)

// MaxEvent bounds an event's data, and any one line.
const MaxEvent = 16 << 20

// maxIdle is the largest buffer that is kept from one event to the next.
const maxIdle = 64 << 10

// ErrTooLarge is the error for an event or a line over MaxEvent.
var ErrTooLarge = errors.New("stream: event over 16 MiB")

// Event is a whole event, or one line of comment. Its bytes last only as long as the call that gets it.
type Event struct {
	Type, Data []byte
	Comment    bool
}

// Reader is ready as its zero value. An event that the stream leaves unfinished is never handed on.
type Reader struct {
	partial    []byte // a line whose end has not come
	kind, data []byte // data has a line feed after each of its lines
	begun      bool   // the first line has ended
	afterCR    bool   // a line feed that comes next belongs to the last line's end
}

// Reset prepares for another stream.
func (r *Reader) Reset() {
	*r = Reader{partial: emptied(r.partial), kind: emptied(r.kind), data: emptied(r.data)}
}

// Held gives the bytes of memory in use.
func (r *Reader) Held() int { return cap(r.partial) + cap(r.kind) + cap(r.data) }

// Feed hands on each event that the bytes complete. After an error, only Reset may be called.
func (r *Reader) Feed(piece []byte, handle func(Event) error) error {
	// Each search goes on from the last, so a piece is scanned once whichever endings it has.
	cr, lf := -1, -1
	for at := 0; at < len(piece); {
		if r.afterCR {
			r.afterCR = false
			if piece[at] == '\n' {
				at++
				continue
			}
		}
		if cr < at {
			cr = find(piece, at, '\r')
		}
		if lf < at {
			lf = find(piece, at, '\n')
		}
		end := min(cr, lf)
		line := piece[at:end]
		if len(r.partial)+len(line) > MaxEvent {
			return ErrTooLarge
		}
		if end == len(piece) {
			r.partial = append(r.partial, line...)
			return nil
		}
		if len(r.partial) > 0 {
			line = append(r.partial, line...)
			r.partial = emptied(line)
		}
		at, r.afterCR = end+1, end == cr
		if err := r.line(line, handle); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) line(line []byte, handle func(Event) error) error {
	if !r.begun {
		r.begun, line = true, bytes.TrimPrefix(line, []byte("\ufeff"))
	}
	if len(line) == 0 {
		return r.dispatch(handle)
	}
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(name) {
	case "":
		return handle(Event{Data: value, Comment: true})
	case "event":
		r.kind = append(r.kind[:0], value...)
	case "error": // not in the standard, but older llama-servers report a failure so
		r.kind = append(r.kind[:0], name...)
		fallthrough
	case "data":
		if len(r.data)+len(value) > MaxEvent {
			return ErrTooLarge
		}
		r.data = append(append(r.data, value...), '\n')
	}
	return nil
}

func (r *Reader) dispatch(handle func(Event) error) (err error) {
	if len(r.data) > 0 {
		err = handle(Event{Type: r.kind, Data: r.data[:len(r.data)-1]})
	}
	r.kind, r.data = emptied(r.kind), emptied(r.data)
	return err
}

// find gives the index of the first c from a place on, or the length.
func find(text []byte, from int, c byte) int {
	if i := bytes.IndexByte(text[from:], c); i >= 0 {
		return from + i
	}
	return len(text)
}

func emptied(buffer []byte) []byte {
	if cap(buffer) > maxIdle {
		return nil
	}
	return buffer[:0]
}
