package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// member is one reading of a process. Its id and its birth together identify it.
type member struct {
	pid, parent int
	birth       uint64 // in ticks since boot
	zombie      bool
	own, reaped time.Duration // processor time: its own, and that of the children it has waited for
}

func readMember(pid int) (member, bool) {
	// Plain system calls, because this runs on the load generator's core at every sample.
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/stat", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return member{}, false
	}
	defer unix.Close(fd)
	var line [1024]byte
	n, err := unix.Read(fd, line[:])
	if err != nil {
		return member{}, false
	}
	return parseMember(pid, line[:n])
}

func parseMember(pid int, line []byte) (member, bool) {
	// The name, in parentheses, may hold any character. The field after it is the third of proc(5).
	fields := bytes.Fields(line[bytes.LastIndexByte(line, ')')+1:])
	if len(fields) < 20 {
		return member{}, false
	}
	ok := true
	field := func(number int) uint64 {
		value, err := strconv.ParseUint(string(fields[number-3]), 10, 64)
		ok = ok && err == nil
		return value
	}
	m := member{
		pid:    pid,
		parent: int(field(4)),
		birth:  field(22),
		zombie: fields[0][0] == 'Z',
		own:    time.Duration(field(14)+field(15)) * tick,
		reaped: time.Duration(field(16)+field(17)) * tick,
	}
	return m, ok
}

// signal reaches m or nothing. The handle, a pidfd where the kernel has them, stays with one
// process, and the birth shows that this process is m and not an heir to its id.
func (m member) signal(signals ...syscall.Signal) {
	handle, err := os.FindProcess(m.pid)
	if err != nil {
		return
	}
	defer func() { _ = handle.Release() }()
	if now, ok := readMember(m.pid); ok && now.birth == m.birth {
		for _, s := range signals {
			_ = handle.Signal(s) // one that is refused shows as a process that does not end
		}
	}
}
