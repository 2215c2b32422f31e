package ptx

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unsafe"
)

const (
	// Allocations and variables lie far apart, so that an overrun cannot land in a neighbour.
	globalSpacing   = 1 << 36
	variableSpacing = 1 << 20
	localBase       = variableSpacing
	// The other spaces appear among generic addresses far above any allocation.
	constantWindow = 0x7ffd << 48
	localWindow    = 0x7ffe << 48
	sharedWindow   = 0x7fff << 48
	// junk fills what nobody has written.
	// In mapped memory, whose writes by the host cannot be seen, it is the only sign.
	junk = 0xa5c3a5c3
)

// variableAddress is aligned as the variable asks, and no better.
func variableAddress(index, align int) uint64 {
	return uint64(index+1)*variableSpacing + variableSpacing/4 + uint64(align)
}

type space int

const (
	deviceSpace space = iota
	mappedSpace
	sharedSpace
	localSpace
	constantSpace
)

// region is one allocation or variable.
type region struct {
	name    string
	space   space
	base    uint64
	data    []byte
	written []byte    // 1 for each byte that is; nil if all are, or if that is not known
	history []history // of shared memory
	loads   loadCounts
}

func (r *region) offsetOf(address uint64, size int) (int, error) {
	if r == nil {
		return 0, fmt.Errorf("out-of-bounds access at %#x, where nothing is allocated or the memory is freed", address)
	}
	offset := int(address - r.base)
	if offset < 0 || offset+size > len(r.data) {
		return 0, fmt.Errorf("out-of-bounds access of %d bytes at offset %d of %s, which has %d", size, offset,
			r.name, len(r.data))
	}
	return offset, nil
}

func (r *region) unwritten(offset int) error {
	return fmt.Errorf("read of unwritten memory at offset %d of %s", offset, r.name)
}

func (r *region) checkWritten(offset, size int) error {
	if r.written != nil {
		if i := bytes.IndexByte(r.written[offset:offset+size], 0); i >= 0 {
			return r.unwritten(offset + i)
		}
	}
	return nil
}

func (r *region) markWritten(offset, size int) {
	switch {
	case r.written == nil:
	case size == len(r.data) && r.space == deviceSpace:
		r.written = nil
	default:
		fill(r.written[offset:offset+size], 1)
	}
}

func fill(data []byte, value byte) {
	for i := range data {
		data[i] = value
	}
}

func get(data []byte, size int) uint64 {
	switch size {
	case 4:
		return uint64(binary.LittleEndian.Uint32(data))
	case 2:
		return uint64(binary.LittleEndian.Uint16(data))
	case 8:
		return binary.LittleEndian.Uint64(data)
	}
	return uint64(data[0])
}

func put(data []byte, size int, value uint64) {
	switch size {
	case 4:
		binary.LittleEndian.PutUint32(data, uint32(value))
	case 2:
		binary.LittleEndian.PutUint16(data, uint16(value))
	case 8:
		binary.LittleEndian.PutUint64(data, value)
	default:
		data[0] = byte(value)
	}
}

// Memory is a device's global memory. While a launch runs, only the launch may use it.
type Memory struct{ regions []*region }

// add aligns an allocation to 256 bytes, as the driver promises, and no better.
func (m *Memory) add(r *region) uint64 {
	r.base = uint64(len(m.regions)+1)*globalSpacing + globalSpacing/4 + 256
	r.name = fmt.Sprintf("%s (allocation %d)", r.name, len(m.regions)+1)
	m.regions = append(m.regions, r)
	return r.base
}

func (m *Memory) nearest(address uint64) *region {
	if index := address/globalSpacing - 1; index < uint64(len(m.regions)) {
		return m.regions[index]
	}
	return nil
}

// Alloc returns the address of new, unwritten device memory.
func (m *Memory) Alloc(size int) uint64 {
	return m.add(&region{name: "device memory", data: make([]byte, size), written: make([]byte, size)})
}

// AllocMapped returns new host memory, full of junk, and its address for kernels.
func (m *Memory) AllocMapped(size int) ([]byte, uint64) {
	aligned := make([]uint64, (size+7)/8)
	for i := range aligned {
		aligned[i] = junk<<32 | junk
	}
	data := unsafe.Slice((*byte)(unsafe.Pointer(&aligned[0])), size)
	return data, m.add(&region{name: "mapped memory", space: mappedSpace, data: data})
}

// Free ends the allocation that starts at address. Its addresses are never used again.
func (m *Memory) Free(address uint64) error {
	r := m.nearest(address)
	if r == nil || r.base != address {
		return fmt.Errorf("no allocation starts at %#x", address)
	}
	if r.space == mappedSpace {
		fill(r.data, 0xff) // a write, so that the race detector sees a host that still uses it
	}
	m.regions[address/globalSpacing-1] = nil
	return nil
}

// Check fails unless a range lies within one allocation.
func (m *Memory) Check(address uint64, size int) error {
	_, err := m.nearest(address).offsetOf(address, size)
	return err
}

// Read gives a copy engine a range, all of which must have been written.
func (m *Memory) Read(f *Footprint, address uint64, size int) ([]byte, error) {
	r := m.nearest(address)
	offset, err := r.offsetOf(address, size)
	if err != nil {
		return nil, err
	}
	f.trail(r).add(access{offset: offset, size: size, kind: Load})
	return r.data[offset : offset+size], r.checkWritten(offset, size)
}

// Write gives a copy engine a range to fill.
func (m *Memory) Write(f *Footprint, address uint64, size int) ([]byte, error) {
	r := m.nearest(address)
	offset, err := r.offsetOf(address, size)
	if err != nil {
		return nil, err
	}
	f.trail(r).add(access{offset: offset, size: size, kind: Store})
	r.markWritten(offset, size)
	return r.data[offset : offset+size], nil
}
