package vector

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func yieldCPU() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }

// reserve maps zeroed memory that costs nothing until it is touched,
// and that the garbage collector's pace does not count.
func reserve(bytes int) (memory []byte, release func() error, err error) {
	mapped, err := unix.Mmap(-1, 0, bytes+hugePage, unix.PROT_READ|unix.PROT_WRITE,
		unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, nil, err
	}
	// Streaming through small pages misses the TLB every 4 KiB. A kernel without huge pages refuses, and that is all.
	_ = unix.Madvise(mapped, unix.MADV_HUGEPAGE)
	skip := -uintptr(unsafe.Pointer(&mapped[0])) % hugePage
	return mapped[skip:][:bytes], func() error { return unix.Munmap(mapped) }, nil
}
