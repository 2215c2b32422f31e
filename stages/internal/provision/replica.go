package provision

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"assay/stages/internal/provision/gpu"
)

// replica is one started copy of a server.
type replica struct {
	tree    Process
	ip      string // that it listens on
	port    int
	log     *log
	logName string
	// delegated is set if the port is served from outside the tree, which then does not show the server's work.
	delegated atomic.Bool
}

const (
	stopGrace   = 5 * time.Second
	releaseWait = 30 * time.Second
)

// address is where its own machine reaches it.
func (r *replica) address() string {
	if net.ParseIP(r.ip).IsUnspecified() {
		return hostPort(loopback, r.port)
	}
	return hostPort(r.ip, r.port)
}

func (r *replica) url() string { return "http://" + r.address() }

func (r *replica) howItEnded() string {
	if err := r.tree.Err(); err != nil {
		return err.Error()
	}
	return "exit status 0"
}

// stop ends the replica, and waits until the next server can have its port and its GPU memory.
func (r *replica) stop(cards []*gpu.Card) error {
	pids := r.tree.PIDs()
	if err := errors.Join(r.tree.Stop(stopGrace), r.log.Close()); err != nil {
		return err
	}
	if r.delegated.Load() && !eventually(func() bool { return !r.accepts() }) {
		return fmt.Errorf("port %d is still served %s after its command ended", r.port, releaseWait)
	}
	released := eventually(func() bool {
		return !slices.ContainsFunc(cards, func(card *gpu.Card) bool {
			// Where the driver cannot tell, the end of the processes is all there is to go by.
			holds, err := card.Holds(pids)
			return err == nil && holds
		})
	})
	if !released {
		return fmt.Errorf("its GPU memory is still held %s after it ended", releaseWait)
	}
	return nil
}

func (r *replica) accepts() bool {
	connection, err := net.DialTimeout("tcp", r.address(), time.Second)
	if err == nil {
		connection.Close()
	}
	return err == nil
}

func eventually(done func() bool) bool {
	for deadline := time.Now().Add(releaseWait); !done(); time.Sleep(5 * pollEvery) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
