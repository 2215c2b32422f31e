//go:build !linux

package process

import (
	"context"
	"errors"
	"time"
)

var errNeedsLinux = errors.New("starting servers and commands needs Linux")

// Tree is a command and all its descendants. Only Linux can start one.
type Tree struct{}

func start(context.Context, Spec, bool) (*Tree, error) { return nil, errNeedsLinux }

// Supervise fails: the helper needs Linux.
func Supervise([]string) int { return 1 }

// Exited is never closed.
func (*Tree) Exited() <-chan struct{} { return nil }

// Err says that Linux is needed.
func (*Tree) Err() error { return errNeedsLinux }

// Stop says that Linux is needed.
func (*Tree) Stop(time.Duration) error { return errNeedsLinux }

// PIDs lists nothing.
func (*Tree) PIDs() []int { return nil }

// CPUTime says that Linux is needed.
func (*Tree) CPUTime() (time.Duration, error) { return 0, errNeedsLinux }

// Listens says that Linux is needed.
func (*Tree) Listens(int) (bool, error) { return false, errNeedsLinux }

// Serving finds nothing.
func Serving(int) (listeners, all []int) { return nil, nil }

// CPUTimeOf counts nothing.
func CPUTimeOf([]int) time.Duration { return 0 }

// Environment gives nothing.
func Environment(int) map[string]string { return nil }

// Outsider is a process that a daemon started. Only Linux can follow one.
type Outsider struct{ Tree }

// Follow finds nothing.
func Follow(int) *Outsider { return nil }

// SeesListener says that Linux is needed.
func (*Outsider) SeesListener(int) (bool, error) { return false, errNeedsLinux }
