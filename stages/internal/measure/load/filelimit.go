//go:build unix

package load

import (
	"fmt"
	"syscall"

	"assay/internal/fault"
	"assay/internal/plan"
)

// spareFiles is left for all that is not load: the run's tables, logs, scrapes and telemetry.
const spareFiles = 64

// Connections gives how many of the connections that a load wants this process may open. Fewer will do only
// for the default max_in_flight, which nobody chose. Any other load that does not fit is refused.
func Connections(load plan.Load, wanted int) (int, error) {
	// Go has already raised the soft limit as far as the hard one allows.
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 0, fmt.Errorf("read the limit on open files: %w", err)
	}
	need := uint64(max(wanted, 0)) + spareFiles
	switch {
	case limit.Cur >= need:
		return wanted, nil
	case load.MaxInFlight == plan.DefaultMaxInFlight && limit.Cur >= 2*spareFiles:
		return int(limit.Cur - spareFiles), nil
	}
	return 0, fault.BadInputf("the limit on open files is %d, but %d connections need %d; "+
		"raise it (ulimit -n %d), or lower clients or max_in_flight", limit.Cur, wanted, need, need)
}
