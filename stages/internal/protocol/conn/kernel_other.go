//go:build !linux

package conn

import "syscall"

// kernel lets the package compile where no load is sent.
type kernel struct{}

func (kernel) prepare(uintptr) {}

func (kernel) send(uintptr, []byte) (int, syscall.Errno) { return 0, syscall.ENOSYS }

func (kernel) receive(uintptr, []byte) (received, syscall.Errno) { return received{}, syscall.ENOSYS }
