package process

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"
)

// Outsider follows a process that a daemon started for the run, and its descendants.
// Its methods may be called concurrently.
type Outsider struct {
	first member

	mu     sync.Mutex
	family *family
	cpu    time.Duration
}

// Follow begins to follow a process. It gives nil if there is none with that id.
func Follow(pid int) *Outsider {
	first, ok := readMember(pid)
	if !ok {
		return nil
	}
	return &Outsider{first: first, family: newFamily(pid)}
}

// members reads the processes that are left.
func (o *Outsider) members() ([]member, error) {
	if now, ok := readMember(o.first.pid); !ok || now.birth != o.first.birth || now.zombie {
		return nil, nil
	}
	err := o.family.refresh()
	return slices.Concat([]member{o.family.root}, o.family.members), err
}

// PIDs lists the processes as they are now. There are none once the first has ended.
func (o *Outsider) PIDs() []int {
	o.mu.Lock()
	defer o.mu.Unlock()
	members, _ := o.members() // on failure, the last list is the best there is
	return (&family{members: members}).pids()
}

// CPUTime is the processor time that they have used, that of the children they waited for included.
// It never decreases.
func (o *Outsider) CPUTime() (time.Duration, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	members, err := o.members()
	if err != nil {
		return 0, err
	}
	o.cpu = max(o.cpu, (&family{members: members}).cpuTime())
	return o.cpu, nil
}

// SeesListener reports whether anything listens on a TCP port in the first process's network namespace.
func (o *Outsider) SeesListener(port int) (bool, error) {
	sockets, err := listeningIn(fmt.Sprintf("/proc/%d/net", o.first.pid), port)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return len(sockets) > 0, err
}
