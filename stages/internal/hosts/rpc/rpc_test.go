package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/fault"
)

const lostAfter = time.Minute

// pair is a runner's link to an agent that echoes, refuses, or waits as long as it may.
type pair struct {
	*Link
	toAgent, toRunner *io.PipeWriter
	served            chan error
	notes             []string
}

func newPair(t *testing.T) *pair {
	atAgent, toAgent := io.Pipe()
	atRunner, toRunner := io.Pipe()
	p := &pair{toAgent: toAgent, toRunner: toRunner, served: make(chan error, 1)}
	go func() {
		p.served <- Serve(context.Background(), atAgent, toRunner, lostAfter, func(l *Link) Handler {
			return func(ctx context.Context, name string, decode func(any) error) (any, error) {
				var content []byte
				switch err := decode(&content); {
				case err != nil || name == "echo":
					l.Note("about", name)
					return content, err
				case name == "refuse":
					return nil, fault.BadInputf("no")
				}
				<-ctx.Done()
				return []byte("so far"), ctx.Err()
			}
		})
	}()
	p.Link = Dial(atRunner, toAgent, lostAfter, func(topic, text string) { p.notes = append(p.notes, topic+" "+text) })
	t.Cleanup(func() {
		toAgent.Close()
		toRunner.Close()
	})
	return p
}

func TestCallsCarryRepliesNotesAndTheKindOfError(t *testing.T) {
	p := newPair(t)
	for _, size := range []int{1, 4090, 1 << 20} {
		var got []byte
		want := bytes.Repeat([]byte{'\n'}, size)
		if err := p.Call(t.Context(), "echo", want, &got); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%d bytes: got %d, %v", size, len(got), err)
		}
	}
	if err := p.Call(t.Context(), "refuse", []byte{}, nil); !fault.IsBadInput(err) || len(p.notes) != 3 ||
		p.notes[0] != "about echo" {
		t.Errorf("got %v after the notes %q", err, p.notes)
	}
}

func TestALongCallIsNoLossAndACancelledOneStillReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*lostAfter)
		defer cancel()
		var got []byte
		p := newPair(t)
		if err := p.Call(ctx, "wait", []byte{}, &got); !errors.Is(err, context.DeadlineExceeded) ||
			string(got) != "so far" || p.Err() != nil {
			t.Errorf("got %q, %v; the link: %v", got, err, p.Err())
		}
	})
}

func TestBothEndsGiveUpAfterSilenceAndTheWorkEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, began := newPair(t), time.Now()
		time.AfterFunc(time.Second, p.Close) // the pipes stay open, and no more beats come
		_ = p.Call(t.Context(), "wait", []byte{}, new([]byte))
		if err := <-p.served; !strings.Contains(err.Error(), "nothing was heard") || time.Since(began) < lostAfter ||
			time.Since(began) > 2*lostAfter {
			t.Errorf("the agent ended after %s with %v", time.Since(began), err)
		}

		silent, mouth := io.Pipe()
		defer mouth.Close()
		if err := Dial(silent, io.Discard, lostAfter, nil).Call(t.Context(), "echo", []byte{},
			nil); !strings.Contains(err.Error(), "nothing was heard") {
			t.Errorf("the runner got %v", err)
		}
	})
}

func TestStrayOutputEndsTheLinkAndIsQuoted(t *testing.T) {
	p := newPair(t)
	_, _ = io.WriteString(p.toRunner, "You have new mail.\n")
	<-p.Done()
	if !strings.Contains(p.Err().Error(), "You have new") {
		t.Errorf("got %v", p.Err())
	}
}
