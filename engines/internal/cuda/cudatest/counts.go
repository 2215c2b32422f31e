package cudatest

import (
	"assay/engines/internal/cuda"
	"assay/engines/internal/cuda/cudatest/ptx"
)

// Counts is what a driver was asked for, and what its kernels did.
type Counts struct {
	// These count the host's calls, so work in a graph is not among them.
	Launches, GraphLaunches, Copies, Fills, Syncs int
	// Kernels counts those that have run, from graphs too.
	Kernels int
	// MatrixFLOPs counts the multiplications and the additions on tensor cores.
	MatrixFLOPs int

	loads ptx.Loads
}

// TakeCounts returns the counts since its last call. Take them before memory is freed.
func (d *Driver) TakeCounts() Counts {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken := d.counts
	d.counts = (Counts{})
	if d.context != nil && d.context.run == nil {
		taken.loads = d.context.memory.TakeLoads()
	}
	return taken
}

// LoadWidths returns the bytes that kernels loaded from a range, by the bytes that a thread loads at once.
// Neighbouring lanes that load the same address count once, and a wmma load counts as 4 bytes wide.
func (c Counts) LoadWidths(from cuda.Pointer, bytes int) map[int]int {
	return c.loads.Widths(uint64(from), bytes)
}

// LoadedBytes is the sum of LoadWidths.
func (c Counts) LoadedBytes(from cuda.Pointer, bytes int) (total int) {
	for _, loaded := range c.LoadWidths(from, bytes) {
		total += loaded
	}
	return total
}

// AllLoadedBytes is LoadedBytes over all memory.
func (c Counts) AllLoadedBytes() int { return c.loads.Bytes() }
