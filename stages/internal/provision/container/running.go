package container

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"assay/stages/internal/provision/process"
)

const (
	pollEvery = 50 * time.Millisecond
	// goneWait bounds the wait for a container's end, once its client has ended.
	goneWait = 30 * time.Second
)

var errHidden = errors.New("the container's processes cannot be seen in this machine's /proc")

// Running is a container that was started. Its methods may be called concurrently.
type Running struct {
	// Tree is the runtime's client, which relays the container's output, signals and exit status.
	*process.Tree
	port   int
	remove func() error

	// searched is closed once the container's processes are found, or known to be hidden.
	searched  chan struct{}
	processes *process.Outsider
}

// start runs a client, and asks firstProcess until that gives the container's first process or an error.
func start(
	spec process.Spec, port int, remove func() error, firstProcess func(context.Context) (int, error),
) (*Running, error) {
	client, err := process.Start(spec)
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	r := &Running{Tree: client, port: port, remove: sync.OnceValue(remove), searched: make(chan struct{})}
	go r.search(firstProcess)
	return r, nil
}

func (r *Running) search(firstProcess func(context.Context) (int, error)) {
	defer close(r.searched)
	for {
		select {
		case <-r.Tree.Exited():
			return
		case <-time.After(pollEvery):
		}
		if pid, err := firstProcess(context.Background()); pid != 0 || err != nil {
			r.processes = process.Follow(pid)
			return
		}
	}
}

// found gives the container's processes, or nil. While they are still being looked for, sure is false.
func (r *Running) found() (processes *process.Outsider, sure bool) {
	select {
	case <-r.searched:
		return r.processes, true
	default:
		return nil, false
	}
}

// Opened says why the container cannot be ready yet. A published port does not tell, since the runtime's proxy
// accepts connections from the start.
func (r *Running) Opened() error {
	processes, sure := r.found()
	if !sure {
		return errors.New("the container has not started")
	}
	if processes != nil {
		if listens, err := processes.SeesListener(r.port); err == nil && !listens {
			return fmt.Errorf("nothing in the container listens on port %d", r.port)
		}
	}
	return nil
}

// Exited waits for the client if the container has ended. The client takes a while to learn of that,
// and the next trial would meanwhile be sent to a server that is gone.
func (r *Running) Exited() <-chan struct{} {
	if processes, _ := r.found(); processes != nil && len(processes.PIDs()) == 0 {
		select {
		case <-r.Tree.Exited():
		case <-time.After(goneWait):
		}
	}
	return r.Tree.Exited()
}

// Listens is true, since the port was free and then given to this container.
func (r *Running) Listens(int) (bool, error) { return true, nil }

// PIDs lists the container's processes, without the runtime's.
func (r *Running) PIDs() []int {
	if processes, _ := r.found(); processes != nil {
		return processes.PIDs()
	}
	return nil
}

// CPUTime is the processor time of those processes.
func (r *Running) CPUTime() (time.Duration, error) {
	processes, sure := r.found()
	switch {
	case !sure:
		return 0, nil
	case processes == nil:
		return 0, errHidden
	}
	return processes.CPUTime()
}

// Stop has the client pass TERM on, and after grace removes the container by force. It may be called again.
func (r *Running) Stop(grace time.Duration) error {
	if err := errors.Join(r.Tree.Stop(grace), r.remove()); err != nil {
		return err
	}
	<-r.searched
	if !eventually(func() bool { return len(r.PIDs()) == 0 }) {
		return fmt.Errorf("the container's processes %v did not end within %v", r.PIDs(), goneWait)
	}
	return nil
}

func eventually(done func() bool) bool {
	for deadline := time.Now().Add(goneWait); !done(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
