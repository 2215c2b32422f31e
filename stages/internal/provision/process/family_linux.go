package process

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// family finds the descendants of a subreaper.
type family struct {
	rootPID int
	root    member
	members []member
	horizon horizon
}

func newFamily(root int) *family { return &family{rootPID: root} }

func (f *family) refresh() error {
	root, ok := readMember(f.rootPID)
	if !ok {
		return fmt.Errorf("process %d is not in /proc", f.rootPID)
	}
	// Once a member, always a member: even when its root has been killed.
	found := []member{root}
	for _, m := range f.members {
		if now, ok := readMember(m.pid); ok && now.birth == m.birth {
			found = append(found, now)
		}
	}
	children, err := survey(f.horizon.advance(lastPID(), time.Now()))
	if err != nil {
		f.horizon = horizon{}
		return err
	}
	f.root, f.members = root, descendants(children, found)[1:]
	return nil
}

// horizon spares a refresh the processes that earlier ones have seen. A large host has thousands, and
// listing them at every sample would take over 1% of a core. Ids are given out in rising order until they wrap round.
type horizon struct {
	settled    int // every process up to this id has been seen
	mark, last int // the newest id at marked and at looked
	marked     time.Time
	looked     time.Time
}

const (
	// settleTime lets a process that has an id appear in /proc, and one whose parent has just gone be adopted.
	settleTime = 500 * time.Millisecond
	// lapTime is less than a machine needs to use every id and come round to the same one.
	lapTime = 5 * time.Second
)

// advance takes the newest id, or 0 if that is unknown, and gives the id above which to look.
func (h *horizon) advance(last int, now time.Time) (floor int) {
	if last < h.last {
		h.settled, h.mark, h.marked = 0, last, now
	}
	if now.Sub(h.looked) < lapTime {
		floor = h.settled
	}
	if now.Sub(h.marked) >= settleTime {
		h.settled, h.mark, h.marked = h.mark, last, now
	}
	h.last, h.looked = last, now
	return floor
}

func lastPID() int {
	text, _ := os.ReadFile("/proc/sys/kernel/ns_last_pid")
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// survey reads the processes whose ids are above floor, and gives them by parent.
func survey(floor int) (map[int][]member, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	// A process's position in the folder is its id plus a constant. If seeking fails, all are listed.
	_, _ = dir.Seek(int64(floor), io.SeekStart)
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	children := map[int][]member{}
	for _, name := range names {
		if pid, _ := strconv.Atoi(name); pid > floor {
			if m, ok := readMember(pid); ok {
				children[m.parent] = append(children[m.parent], m)
			}
		}
	}
	return children, nil
}

// descendants extends found with all that descend from it, parents before their children.
func descendants(children map[int][]member, found []member) []member {
	seen := make(map[int]bool, len(found))
	for _, m := range found {
		seen[m.pid] = true
	}
	for i := 0; i < len(found); i++ {
		for _, child := range children[found[i].pid] {
			// A child older than its parent had another parent, with the same id.
			if !seen[child.pid] && child.birth >= found[i].birth {
				seen[child.pid] = true
				found = append(found, child)
			}
		}
	}
	return found
}

func (f *family) pids() []int {
	pids := make([]int, len(f.members))
	for i, m := range f.members {
		pids[i] = m.pid
	}
	slices.Sort(pids)
	return pids
}

// cpuTime adds up the members as last refreshed, without the root's own time. Each is read after
// every parent was, so one that has been reaped since is left out and never counted twice.
func (f *family) cpuTime() time.Duration {
	total := f.root.reaped
	for _, m := range f.members {
		// The id of another process's clock, as clock_getcpuclockid(3) makes it. It counts nanoseconds.
		var fine unix.Timespec
		if unix.ClockGettime(int32(^m.pid<<3|2), &fine) == nil {
			total += m.reaped + time.Duration(fine.Nano())
		} else if now, ok := readMember(m.pid); ok {
			total += m.reaped + now.own
		}
	}
	return total
}

func (f *family) signal(signals ...syscall.Signal) {
	f.horizon = horizon{} // look at every process
	_ = f.refresh()       // on failure, the last list is the best there is
	for _, m := range f.members {
		m.signal(signals...)
	}
}

// killOrphans ends the members last seen and their descendants, after the root has died without doing so.
func (f *family) killOrphans() error {
	for deadline := time.Now().Add(killWait); time.Now().Before(deadline); time.Sleep(killPeriod) {
		f.signal(syscall.SIGKILL)
		if !slices.ContainsFunc(f.members, func(m member) bool { return !m.zombie }) {
			return nil
		}
	}
	return f.undying()
}

func (f *family) undying() error {
	return fmt.Errorf(
		"processes %v did not end within %v of KILL: they belong to another user or are stuck in a driver",
		f.pids(), killWait)
}

// checkProc refuses a /proc whose ids are not the ones that signals use.
func checkProc() error {
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc does not show this process's namespace, so a server's descendants cannot be followed")
	}
	return nil
}
