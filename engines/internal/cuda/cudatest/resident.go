package cudatest

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"assay/engines/internal/cuda"
	"assay/engines/internal/cuda/cudatest/ptx"
)

// run is a resident kernel under way on its own goroutine.
type run struct {
	stream  *stream
	launch  *ptx.Launch
	turn    sync.Mutex // held during each step
	frozen  bool
	aborted atomic.Bool
	done    chan struct{}
	err     error
}

func (r *run) execute() {
	defer close(r.done)
	for done := false; !done && !r.aborted.Load(); runtime.Gosched() {
		idle := true
		r.turn.Lock()
		if !r.frozen {
			done, idle, r.err = r.launch.Step()
		}
		r.turn.Unlock()
		if idle {
			time.Sleep(100 * time.Microsecond)
		}
	}
}

// checkNoResident guards a call that may wait for every kernel.
// That a resident one has ended by now is luck, unless Query has said so.
func (c *deviceContext) checkNoResident() error {
	if c.run != nil {
		return errors.New("this call may wait for ever, because a resident kernel has not been seen to end")
	}
	return nil
}

func (c *deviceContext) pollResident() error {
	select {
	case <-c.run.done:
	default:
		return errNotReady
	}
	if c.run.err != nil {
		c.fault = &cuda.Error{Code: illegalAddress, Text: c.run.err.Error()}
	}
	c.run = nil
	return c.fault
}

func (c *deviceContext) abort() {
	if c.run != nil {
		c.run.aborted.Store(true)
		<-c.run.done
		c.run = nil
	}
}

// Freeze makes the resident kernel stand still, or go on again.
func (d *Driver) Freeze(frozen bool) {
	d.mu.Lock()
	r := d.context.run
	d.mu.Unlock()
	r.turn.Lock()
	defer r.turn.Unlock()
	r.frozen = frozen
}

// Fault ends all work as a failure of the card would.
func (d *Driver) Fault(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.context.abort()
	d.context.fault = &cuda.Error{Code: illegalAddress, Text: text}
}
