package pace

import (
	"context"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"assay/stages/internal/measure/clock"
)

// kernelTimer waits for a timerfd in Go's poller. The runtime's own timers round an idle
// process's sleep up to a millisecond; an expiring timerfd ends that sleep at once.
type kernelTimer struct {
	ctx      context.Context
	clock    clock.Clock
	file     *os.File
	raw      syscall.RawConn
	unhook   func() bool
	fallback Timer

	until int64
	step  func(fd uintptr) bool // arm, bound once so that a sleep allocates nothing
}

func newKernelTimer(ctx context.Context, c clock.Clock) (Timer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	t := &kernelTimer{ctx: ctx, clock: c, file: os.NewFile(uintptr(fd), "timerfd")}
	t.raw, err = t.file.SyscallConn()
	if err != nil {
		t.file.Close()
		return nil, err
	}
	t.step = t.arm
	t.fallback = NewRuntimeTimer(ctx, c)
	t.unhook = context.AfterFunc(ctx, func() { t.file.Close() })
	return t, nil
}

func (t *kernelTimer) SleepUntil(reading int64) bool {
	t.until = reading
	// If the timerfd fails, the fallback sleeps what is left; otherwise it returns at once.
	_ = t.raw.Read(t.step)
	return t.fallback.SleepUntil(reading)
}

// arm reports whether the wait is over, and sets the timer if not. Setting it also clears the last
// expiry, so the file is never read.
func (t *kernelTimer) arm(fd uintptr) bool {
	left := t.until - t.clock.Now()
	if left <= 0 {
		return true
	}
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(left)}
	_, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, fd, 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
	return errno != 0
}

func (t *kernelTimer) Close() {
	t.unhook()
	t.file.Close()
	t.fallback.Close()
}
