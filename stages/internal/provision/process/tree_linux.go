package process

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"assay/internal/fault"
)

// Tree is a command and all its descendants. Its methods may be called concurrently.
type Tree struct {
	helper  *exec.Cmd
	scratch string

	ordering sync.Mutex
	orders   *gob.Encoder

	exited   chan struct{}
	failure  error // this and leftover are set before exited is closed
	leftover error

	mu     sync.Mutex
	family *family // nil once the tree has ended
	cpu    time.Duration
}

func start(ctx context.Context, spec Spec, oneShot bool) (*Tree, error) {
	t := &Tree{scratch: spec.Scratch, exited: make(chan struct{})}
	ends, err := t.startHelper(spec)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(t.scratch))
	}
	t.orders = gob.NewEncoder(ends.orders)

	launched := make(chan error, 1)
	go t.follow(ends, spec.Output, launched)
	go t.order(launch{Command: spec.Command, Env: spec.Env, Dir: spec.Dir, OneShot: oneShot})

	ctx, cancel := context.WithTimeoutCause(ctx, startWait,
		fmt.Errorf("the command did not start within %v", startWait))
	defer cancel()
	select {
	case err = <-launched:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		ends.orders.Close()
		return nil, errors.Join(err, t.await(shortGrace))
	}
	return t, nil
}

// pipeEnds are one side's ends of the helper's pipes.
type pipeEnds struct{ orders, reports, output *os.File }

func (p pipeEnds) close() {
	p.orders.Close()
	p.reports.Close()
	p.output.Close()
}

func (t *Tree) startHelper(spec Spec) (ours pipeEnds, err error) {
	if len(spec.Helper) == 0 || len(spec.Command) == 0 {
		return ours, errors.New("there is no command to run")
	}
	var theirs pipeEnds
	defer func() {
		theirs.close()
		if err != nil {
			ours.close()
			err = fmt.Errorf("starting the process supervisor: %w", err)
		}
	}()
	theirs.orders, ours.orders, err = os.Pipe()
	if err != nil {
		return ours, err
	}
	ours.reports, theirs.reports, err = os.Pipe()
	if err != nil {
		return ours, err
	}
	ours.output, theirs.output, err = os.Pipe()
	if err != nil {
		return ours, err
	}

	t.helper = exec.Command(spec.Helper[0], spec.Helper[1:]...)
	if t.scratch != "" {
		// As an argument, it is known even to a helper whose runner dies before it writes a byte.
		t.scratch, err = filepath.Abs(t.scratch)
		if err != nil {
			return ours, err
		}
		t.helper.Args = append(t.helper.Args, t.scratch)
	}
	t.helper.ExtraFiles = []*os.File{theirs.orders, theirs.reports, theirs.output}
	t.helper.Stderr = theirs.output
	// In a session of its own, it is spared the terminal's Ctrl-C and a kill of the runner's group.
	t.helper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	err = t.helper.Start()
	if err != nil {
		return ours, err
	}
	t.family = newFamily(t.helper.Process.Pid)
	return ours, nil
}

// order drops the error of a helper that has gone, which follow reports.
func (t *Tree) order(message any) {
	t.ordering.Lock()
	defer t.ordering.Unlock()
	_ = t.orders.Encode(message)
}

// follow reads the helper's reports and the tree's output until both have ended.
func (t *Tree) follow(ends pipeEnds, output io.Writer, launched chan<- error) {
	defer close(t.exited)
	defer ends.close()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		drain(ends.output, output)
	}()

	reports := gob.NewDecoder(ends.reports)
	var first started
	switch err := reports.Decode(&first); {
	case err != nil:
		launched <- fmt.Errorf("the process supervisor did not answer: %w", err)
	case first.Failure != "":
		launched <- fault.BadInputf("%s", first.Failure)
	default:
		launched <- nil
	}
	var last ended
	silent := reports.Decode(&last) != nil

	// The helper is reaped only after this, so its id cannot pass to another process while it is the root.
	t.mu.Lock()
	remains := t.family
	t.family, t.cpu = nil, max(t.cpu, last.CPU)
	t.mu.Unlock()
	if silent {
		t.leftover = errors.Join(remains.killOrphans(), os.RemoveAll(t.scratch))
	}
	waitErr := t.helper.Wait()

	switch {
	case silent:
		t.failure = fmt.Errorf("its supervisor ended: %w", cmp.Or(waitErr, io.ErrUnexpectedEOF))
	case last.Failure != "":
		t.failure = errors.New(last.Failure)
	}
	if last.Leftover != "" {
		t.leftover = errors.New(last.Leftover)
	}
	_ = ends.output.SetReadDeadline(time.Now().Add(drainWait))
	<-drained
}

// drain goes on reading after a failed write, so that a full disk does not stall the server.
func drain(pipe *os.File, output io.Writer) {
	buffer := make([]byte, 64<<10) // a pipe's capacity
	for {
		n, err := pipe.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			// A slow writer may have used up the time, and the last lines say why a server died.
			_ = pipe.SetReadDeadline(time.Now().Add(drainWait / 4))
			n, _ = pipe.Read(buffer)
		}
		if n > 0 && output != nil {
			_, _ = output.Write(buffer[:n])
		}
		if err != nil {
			return
		}
	}
}

// Exited is closed when the whole tree has ended and its output is written.
func (t *Tree) Exited() <-chan struct{} { return t.exited }

// Err says how the command ended, such as "exit status 3". It is nil for status 0, and until Exited is closed.
func (t *Tree) Err() error {
	select {
	case <-t.exited:
		return t.failure
	default:
		return nil
	}
}

// Stop sends TERM to every process of the tree, and KILL to those left after grace. It returns when
// all are gone and the output is written, or with an error if they cannot be ended. It may be called again.
func (t *Tree) Stop(grace time.Duration) error {
	t.order(stop{Grace: grace})
	return t.await(grace)
}

func (t *Tree) await(grace time.Duration) error {
	limit := max(grace, 0) + killWait + 2*drainWait
	select {
	case <-t.exited:
		return t.leftover
	case <-time.After(limit):
		return fmt.Errorf("the processes under supervisor %d did not end within %v", t.helper.Process.Pid, limit)
	}
}

// PIDs lists the tree's processes as they are now. The helper is not among them.
func (t *Tree) PIDs() []int {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.family == nil {
		return nil
	}
	_ = t.family.refresh() // on failure, the last list is the best there is
	return t.family.pids()
}

// CPUTime is the processor time that the tree has used, that of ended processes included. It never decreases.
func (t *Tree) CPUTime() (time.Duration, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.family != nil {
		if err := t.family.refresh(); err != nil {
			return 0, err
		}
		// A process that is reaped in the middle of a refresh is missed until the next.
		t.cpu = max(t.cpu, t.family.cpuTime())
	}
	return t.cpu, nil
}
