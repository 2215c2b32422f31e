//go:build linux

package stages

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"assay/internal/version"
	"assay/stages/internal/hosts/machine"
	"assay/stages/internal/provision/gpu"
)

// Doctor prints what this machine offers a run, and releases clock locks that dead runs left.
// A machine without a GPU is no error; a card that cannot be read or repaired is.
func Doctor(ctx context.Context, out io.Writer) error {
	host := machine.Describe()
	fmt.Fprintf(out, "assay %s, built with %s\n", version.Number, runtime.Version())
	fmt.Fprintf(out, "System: %s, kernel %s, %s\n", host.OS, host.Kernel, host.Arch)
	fmt.Fprintf(out, "CPU: %s, %d cores, %.1f GiB of memory\n", host.CPU, host.Cores, float64(host.MemoryBytes)/(1<<30))
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		fmt.Fprintf(out, "Open files: at most %d, which bounds a load's connections\n", files.Cur)
	}

	driver, err := gpu.Open()
	if err != nil {
		_, err = fmt.Fprintf(out, "GPU telemetry: %v, so GPU metrics will be null\n", err)
		return err
	}
	defer driver.Close()
	fmt.Fprintf(out, "GPU telemetry: NVIDIA driver %s\n", driver.Version())
	cards, listErr := driver.All()
	for _, card := range cards {
		describeCard(ctx, out, card)
	}
	repaired, repairErr := driver.Repair()
	for _, done := range repaired {
		fmt.Fprintln(out, "Repaired:", done)
	}
	if len(repaired) == 0 && repairErr == nil {
		fmt.Fprintln(out, "Clock locks: none left behind")
	}
	return errors.Join(listErr, repairErr)
}

// ReserveCard keeps runs off a card, and says what else is at work on it. Release, which is nil if the card cannot be
// reserved, says if its clock was locked meanwhile. Of a card that NVML does not show, nothing is known.
func ReserveCard(ctx context.Context, uuid string, hasDisplay bool) (release func() error, busy error) {
	unknown := func() error { return nil }
	driver, err := gpu.Open()
	if err != nil {
		return unknown, nil //nolint:nilerr // without NVML, no use of the card can be seen
	}
	cards, _ := driver.All() // Doctor has named those that cannot be read
	i := slices.IndexFunc(cards, func(card *gpu.Card) bool { return card.UUID() == uuid })
	if i < 0 {
		driver.Close()
		return unknown, nil
	}
	letGo, err := gpu.TryHold(cards[i])
	if err != nil {
		driver.Close()
		return nil, err
	}
	busy = cards[i].Busy(ctx, hasDisplay)
	locked := cards[i].WatchClock(ctx)
	return sync.OnceValue(func() error {
		defer driver.Close()
		defer letGo()
		return locked()
	}), busy
}

func describeCard(ctx context.Context, out io.Writer, card *gpu.Card) {
	fmt.Fprintf(out, "  %s, %s\n", card.Describe().Name, card.UUID())
	for _, reading := range card.Read(ctx) {
		switch {
		case reading.Err != nil:
			fmt.Fprintf(out, "    %-20s null: %v\n", reading.Field, reading.Err)
		case reading.Detail != "":
			fmt.Fprintf(out, "    %-20s %s\n", reading.Field, reading.Detail)
		default:
			fmt.Fprintf(out, "    %-20s %.10g\n", reading.Field, reading.Value)
		}
	}
}
