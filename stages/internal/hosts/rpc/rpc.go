// Package rpc carries calls between the runner and an agent over a pair of pipes,
// and notices when the other end is gone.
package rpc

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// A frame is a kind, an id, the length of a name, the length of a body, and then those two.
type frame struct {
	kind byte
	id   uint32
	name string
	body []byte
}

const (
	kindBeat byte = iota + 1
	kindCall
	kindCancel
	kindReply // its name is the error, if any
	kindRefusal
	kindNote

	headerSize = 13
	frameLimit = 1 << 30
	// beats is how many signs of life each end sends within the time that the other waits for one.
	beats = 6
)

// ErrClosed is the cause of a link's end when the other side closed it.
var ErrClosed = errors.New("the connection ended")

// Link is one end. Its methods may be called concurrently.
type Link struct {
	ctx   context.Context
	end   context.CancelCauseFunc
	queue chan frame
	heard atomic.Bool

	mutex   sync.Mutex
	last    uint32
	waiting map[uint32]func(frame) // takes a call's reply or, at the agent, its cancellation
}

func newLink(ctx context.Context) *Link {
	l := &Link{queue: make(chan frame, 16), waiting: map[uint32]func(frame){}}
	l.ctx, l.end = context.WithCancelCause(ctx)
	return l
}

func (l *Link) run(in io.Reader, out io.Writer, lostAfter time.Duration, receive func(frame)) {
	go func() { l.end(l.write(out)) }()
	go func() { l.end(l.read(in, receive)) }()
	go func() { l.end(l.watch(lostAfter)) }()
}

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.ctx.Done() }

// Err says why it ended.
func (l *Link) Err() error { return context.Cause(l.ctx) }

func (l *Link) send(f frame) {
	select {
	case l.queue <- f:
	case <-l.Done():
	}
}

func (l *Link) write(out io.Writer) error {
	for {
		select {
		case <-l.Done():
			return nil
		case f := <-l.queue:
			head := binary.LittleEndian.AppendUint32([]byte{f.kind}, f.id)
			head = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(head, uint32(len(f.name))),
				uint32(len(f.body)))
			parts := [][]byte{append(head, f.name...), f.body}
			if len(f.body) < 4096 {
				parts = [][]byte{append(parts[0], f.body...)}
			}
			for _, part := range parts {
				if _, err := out.Write(part); err != nil {
					return ErrClosed
				}
			}
		}
	}
}

// noticing counts any byte as a sign of life, since a large frame may be long in coming.
type noticing struct {
	io.Reader
	heard *atomic.Bool
}

func (n noticing) Read(buffer []byte) (int, error) {
	defer n.heard.Store(true)
	return n.Reader.Read(buffer)
}

func (l *Link) read(from io.Reader, receive func(frame)) error {
	in := bufio.NewReader(noticing{from, &l.heard})
	for l.ctx.Err() == nil {
		var head [headerSize]byte
		if _, err := io.ReadFull(in, head[:]); err != nil {
			return ErrClosed
		}
		name, body := int64(binary.LittleEndian.Uint32(head[5:])), int64(binary.LittleEndian.Uint32(head[9:]))
		if head[0] < kindBeat || head[0] > kindNote || name+body > frameLimit {
			return fmt.Errorf("something else wrote to the connection: %q", head[:])
		}
		content := make([]byte, name+body)
		if _, err := io.ReadFull(in, content); err != nil {
			return ErrClosed
		}
		receive(frame{head[0], binary.LittleEndian.Uint32(head[1:]), string(content[:name]), content[name:]})
	}
	return nil
}

// watch counts its own ticks and not the time, so that a process that was suspended does not blame the other for it.
func (l *Link) watch(lostAfter time.Duration) error {
	ticker := time.NewTicker(lostAfter / beats)
	defer ticker.Stop()
	for silent := 0; silent < beats; {
		select {
		case <-l.Done():
			return nil
		case <-ticker.C:
		}
		silent++
		if l.heard.Swap(false) {
			silent = 0
		}
		select {
		case l.queue <- frame{kind: kindBeat}:
		default:
		}
	}
	return fmt.Errorf("nothing was heard for %s", lostAfter)
}

func (l *Link) await(id uint32, take func(frame)) (forget func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.waiting[id] = take
	return func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		delete(l.waiting, id)
	}
}

func (l *Link) deliver(f frame) {
	l.mutex.Lock()
	take := l.waiting[f.id]
	l.mutex.Unlock()
	if take != nil {
		take(f)
	}
}

func encode(value any) ([]byte, error) {
	var body bytes.Buffer
	err := gob.NewEncoder(&body).Encode(value)
	return body.Bytes(), err
}

func decode(body []byte, into any) error { return gob.NewDecoder(bytes.NewReader(body)).Decode(into) }
