package vector

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/samber/lo"
)

const (
	cacheLine = 64
	hugePage  = 2 << 20
	slabBytes = 32 * hugePage
)

// Arena holds matrices and caches until Close, after which none may be used. Its zero value is ready.
type Arena struct {
	free     []byte
	releases []func() error
}

// take gives zeroed memory at the start of a cache line.
func (a *Arena) take(bytes int) ([]byte, error) {
	rounded := roundUp(bytes, cacheLine)
	if rounded > len(a.free) {
		slab, release, err := reserve(max(rounded, slabBytes))
		if err != nil {
			return nil, fmt.Errorf("reserving %d bytes of memory: %w", rounded, err)
		}
		a.free, a.releases = slab, append(a.releases, release)
	}
	taken := a.free[:bytes:bytes]
	a.free = a.free[rounded:]
	return taken, nil
}

// Close gives the memory back.
func (a *Arena) Close() error {
	errs := lo.Map(a.releases, func(release func() error, _ int) error { return release() })
	*a = Arena{}
	return errors.Join(errs...)
}

func halves(bytes []byte) []uint16 {
	return unsafe.Slice((*uint16)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/2)
}

func ceilDiv(n, size int) int { return (n + size - 1) / size }
func roundUp(n, size int) int { return ceilDiv(n, size) * size }
