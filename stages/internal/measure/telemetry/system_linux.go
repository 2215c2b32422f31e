package telemetry

import (
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// allowedCores counts the cores that any of the processes may run on. With none, it counts this process's.
func allowedCores(pids []int) int {
	var union unix.CPUSet
	for _, pid := range pids {
		var set unix.CPUSet
		if unix.SchedGetaffinity(pid, &set) == nil {
			for i := range set {
				union[i] |= set[i]
			}
		}
	}
	if union.Count() == 0 && unix.SchedGetaffinity(os.Getpid(), &union) != nil {
		return runtime.NumCPU()
	}
	return union.Count()
}

func ownCPUTime() (time.Duration, error) {
	var t unix.Timespec
	err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &t)
	return time.Duration(t.Nano()), err
}
