package rpc

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"assay/internal/fault"
)

// Dial starts the runner's end. noted takes what the agent says with Note.
func Dial(in io.Reader, out io.Writer, lostAfter time.Duration, noted func(topic, text string)) *Link {
	l := newLink(context.Background())
	l.run(in, out, lostAfter, func(f frame) {
		switch f.kind {
		case kindNote:
			noted(f.name, string(f.body))
		case kindReply, kindRefusal:
			l.deliver(f)
		}
	})
	return l
}

// Close ends the link. The pipes are the caller's to close.
func (l *Link) Close() { l.end(ErrClosed) }

// Call has the agent do something. If ctx ends, so does the context of the work, and Call still waits for the
// reply: nothing is then under way that the runner does not know of. reply is filled in even with the agent's error.
func (l *Link) Call(ctx context.Context, name string, args, reply any) error {
	body, err := encode(args)
	if err != nil {
		return err
	}
	l.mutex.Lock()
	l.last++
	id := l.last
	l.mutex.Unlock()
	replied := make(chan frame, 1)
	defer l.await(id, func(f frame) {
		select {
		case replied <- f:
		default:
		}
	})()
	l.send(frame{kindCall, id, name, body})
	defer context.AfterFunc(ctx, func() { l.send(frame{kind: kindCancel, id: id}) })()

	select {
	case <-l.Done():
		return l.Err()
	case f := <-replied:
		if len(f.body) > 0 {
			err = decode(f.body, reply)
		}
		switch {
		case f.name == "":
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case f.kind == kindRefusal:
			return fault.BadInputf("%s", f.name)
		}
		return errors.New(f.name)
	}
}

// Handler does what a call names. It gets the arguments from decode.
type Handler func(ctx context.Context, name string, decode func(into any) error) (reply any, err error)

// Serve is the agent's end.
// It answers calls until the link or ctx ends, waits for those under way, and says why it stopped.
func Serve(
	ctx context.Context, in io.Reader, out io.Writer, lostAfter time.Duration, handlerOf func(*Link) Handler,
) error {
	l := newLink(ctx)
	handle := handlerOf(l)
	var (
		admitting sync.Mutex
		calls     sync.WaitGroup
	)
	l.run(in, out, lostAfter, func(f frame) {
		admitting.Lock()
		defer admitting.Unlock()
		if f.kind == kindCancel {
			l.deliver(f)
		} else if f.kind == kindCall && l.ctx.Err() == nil {
			ctx, cancel := context.WithCancel(l.ctx)
			forget := l.await(f.id, func(frame) { cancel() })
			calls.Go(func() {
				defer forget()
				defer cancel()
				l.send(answer(ctx, handle, f))
			})
		}
	})
	<-l.Done()
	admitting.Lock()
	defer admitting.Unlock()
	calls.Wait()
	return l.Err()
}

func answer(ctx context.Context, handle Handler, call frame) frame {
	f := frame{kind: kindReply, id: call.id}
	reply, err := handle(ctx, call.name, func(into any) error { return decode(call.body, into) })
	if reply != nil {
		body, unfit := encode(reply)
		err = errors.Join(err, unfit)
		if unfit == nil {
			f.body = body
		}
	}
	if err != nil {
		f.name = err.Error()
	}
	if fault.IsBadInput(err) {
		f.kind = kindRefusal
	}
	return f
}

// Note tells the runner something, and expects no answer.
func (l *Link) Note(topic, text string) {
	l.send(frame{kind: kindNote, name: topic, body: []byte(text)})
}
