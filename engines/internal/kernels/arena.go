package kernels

import (
	"fmt"
	"unsafe"

	"assay/engines/internal/cuda"
)

// Arena deals out one allocation.
// The zero Arena only measures: lay everything out in it once, to learn how much to allocate.
type Arena struct {
	Base cuda.Pointer
	Used int
}

// Take reserves memory, aligned as an allocation is.
func (a *Arena) Take(bytes int) cuda.Pointer {
	const alignment = 256
	at := a.Base.Add(a.Used)
	a.Used += CeilDiv(bytes, alignment) * alignment
	return at
}

// Floats reserves rows of f32, each Padded.
func (a *Arena) Floats(rows, columns int) cuda.Pointer { return a.Take(4 * rows * Padded(columns)) }

// Halves reserves rows of f16, each Padded.
func (a *Arena) Halves(rows, columns int) cuda.Pointer { return a.Take(2 * rows * Padded(columns)) }

// Mapped returns pinned host memory, and the address at which kernels see it.
func Mapped[T any](s *Set, count int) ([]T, cuda.Pointer, error) {
	memory, at, err := s.GPU.AllocMapped(count * int(unsafe.Sizeof(*new(T))))
	return view[T](memory), at, err
}

// Size spells an amount of memory for a message.
func Size(bytes int) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%.2f GiB", float64(bytes)/(1<<30))
}
