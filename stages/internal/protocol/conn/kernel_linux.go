package conn

import (
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// kernel makes one socket's system calls. None can block, so they bypass the scheduler.
type kernel struct {
	message unix.Msghdr
	vector  unix.Iovec
	control [8]uint64 // room for a stamp and a count of unread bytes
}

// prepare asks for each read to say when it came and how much is left. The kernel counts a pending close
// as a byte, so a close that came with the reply is seen at no further cost.
func (k *kernel) prepare(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.SOL_TCP, unix.TCP_INQ, 1) // without it, no read counts as draining
	keepStamping()
	askForStamps(int(fd))
	k.message.Iov = &k.vector
	k.message.SetIovlen(1)
	k.message.Control = (*byte)(unsafe.Pointer(&k.control))
}

// send gives the number of bytes that the kernel took, which is 0 on any failure.
func (k *kernel) send(fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)),
		unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// askForStamps makes each read say when its newest packet arrived.
func askForStamps(fd int) {
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) // without it, no read has a stamp
}

// keepStamping leaves one unbound socket open. The kernel stamps packets only while some socket asks it to,
// and takes a moment to begin, so connections that follow one another would each miss their first stamps.
var keepStamping = sync.OnceFunc(func() {
	if fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err == nil {
		askForStamps(fd)
	}
})

func (k *kernel) receive(fd uintptr, p []byte) (got received, errno syscall.Errno) {
	k.vector.Base = unsafe.SliceData(p)
	k.vector.SetLen(len(p))
	k.message.SetControllen(int(unsafe.Sizeof(k.control)))
	count, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, fd, uintptr(unsafe.Pointer(&k.message)), 0)
	if errno != 0 {
		return received{}, errno
	}
	got.n = int(count)
	for at := 0; at+unix.CmsgLen(0) < int(k.message.Controllen); {
		header := (*unix.Cmsghdr)(unsafe.Add(unsafe.Pointer(&k.control), at))
		data, size := unsafe.Add(unsafe.Pointer(header), unix.CmsgLen(0)), int(header.Len)-unix.CmsgLen(0)
		switch {
		case header.Level == unix.SOL_TCP && header.Type == unix.TCP_CM_INQ && size == 4:
			got.drained = *(*int32)(data) == 0
		case header.Level == unix.SOL_SOCKET && header.Type == unix.SCM_TIMESTAMPNS &&
			size == int(unsafe.Sizeof(unix.Timespec{})):
			got.stamp = (*unix.Timespec)(data).Nano()
		}
		at += unix.CmsgSpace(max(size, 0))
	}
	return got, 0
}
