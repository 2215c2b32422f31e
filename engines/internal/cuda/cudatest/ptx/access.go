package ptx

import (
	"fmt"
	"strings"
	"sync/atomic"
	"unsafe"
)

// place is a decoded memory operand and the way in which it is accessed.
type place struct {
	space  string // "" for a generic address
	window uint64 // where a space of 32-bit addresses lies among the generic ones
	manner manner
	base   int
	offset uint64
}

// manner says how an access stands to the caches and to other threads.
type manner uint8

const (
	plain    manner = iota
	uncached        // it passes the multiprocessor's own cache by
	strong          // volatile or atomic
	readOnly        // through the cache that is not kept coherent
)

var windows = map[string]uint64{"shared": sharedWindow, "shared::cta": sharedWindow, "local": localWindow}

func (d *decoder) space() string {
	return d.option("global", "shared", "shared::cta", "local", "const", "param")
}

func (d *decoder) address(space string) place {
	base, offset, hasOffset := strings.Cut(strings.Trim(d.next(), "[]"), "+")
	p := place{space: space, window: windows[space], base: d.value(base)}
	if hasOffset {
		var ok bool
		p.offset, ok = literal(offset)
		if !ok {
			d.fail(offset)
		}
	}
	return p
}

// place takes a load's or a store's address and its modifiers. Hints to the caches change no value.
func (d *decoder) place() place {
	p := d.address(d.space())
	if hint := d.option("ca", "cg", "cs", "lu", "cv", "wb", "wt"); hint == "cg" || hint == "cv" {
		p.manner = uncached
	}
	d.option("L1::evict_normal", "L1::evict_unchanged", "L1::evict_first", "L1::evict_last", "L1::no_allocate")
	d.option("L2::64B", "L2::128B", "L2::256B")
	switch {
	case d.flag("volatile"):
		p.manner = strong
	case d.flag("nc"), d.opcode == "ldu":
		p.manner = readOnly
	}
	return p
}

// stores notes the width of a store, since shared memory's history need be no finer than the narrowest.
func (d *decoder) stores(p place, size int) {
	if p.space == "" || p.window == sharedWindow {
		d.kernel.granule = min(d.kernel.granule, size)
	}
}

func (w *warp) addressOf(p *place, lane int) uint64 {
	address := w.registers[p.base][lane] + p.offset
	if p.window != 0 {
		return p.window + uint64(uint32(address))
	}
	return address
}

// locate checks the bounds and alignment of an access by the lane at work.
func (w *warp) locate(p *place, address uint64, size, align int) (r *region, offset int) {
	l := w.block.launch
	if address&uint64(align-1) != 0 {
		stop("misaligned access at %#x, which is no multiple of %d", address, align)
	}
	variable := func(among []*region) *region {
		if index := uint32(address)/variableSpacing - 1; int(index) < len(among) {
			return among[index]
		}
		return nil
	}
	switch window := address &^ (1<<32 - 1); {
	case window == sharedWindow && p.space != "global":
		r, address = variable(w.block.shared), address-window
	case window == localWindow && p.space != "global":
		r, address = w.local[w.lane], address-window
	case window == constantWindow:
		r = variable(l.Kernel.tables)
	case p.space == "param":
		r = l.params
	default:
		r = l.Memory.nearest(address)
	}
	if r != nil {
		offset = int(address - r.base)
		if offset >= 0 && offset+size <= len(r.data) {
			return r, offset
		}
	}
	_, err := r.offsetOf(address, size)
	panic(fault{err})
}

// touch makes every other check of an access, of size bytes in pieces of width, and notes it.
func (w *warp) touch(r *region, offset, size, width int, kind Kind, how manner) {
	switch r.space {
	case sharedSpace:
		w.touchShared(r, offset, size, kind, w.lane)
		return
	case constantSpace:
		if kind != Load {
			stop("%w: a write to %s, which it takes for constant", errUnknown, r.name)
		}
		return
	case mappedSpace:
		if kind == atomicUpdate {
			stop("an atomic on mapped host memory is not atomic for the host")
		}
	}
	if kind != Store && r.written != nil {
		if err := r.checkWritten(offset, size); err != nil {
			stop("%w", err)
		}
	} else if kind == Store {
		r.markWritten(offset, size)
	}
	if r.space == deviceSpace || r.space == mappedSpace && !w.block.launch.Kernel.Polls {
		w.touchGlobal(r, access{offset: offset, size: size, kind: kind, manner: how}, width)
	}
}

// each calls f for each run of active lanes whose addresses follow one another,
// with the first lane's bytes and all after.
// In global memory such a run is checked at once.
// A lane that repeats the one before it is checked and counted no further.
func (w *warp) each(p *place, size int, kind Kind, active mask, f func(r *region, offset, lane, count int)) {
	var (
		r        *region
		offset   int
		previous uint64
	)
	for m := active; m != 0; {
		lane, count := m.first(), 1
		address := w.addressOf(p, lane)
		w.lane = lane
		if r != nil && address == previous && kind == Load && r.space != localSpace {
			if r.space == sharedSpace {
				w.touchShared(r, offset, size, kind, lane)
			}
		} else {
			r, offset = w.locate(p, address, size, size)
			for r.space == deviceSpace && m.has(lane+count) && offset+(count+1)*size <= len(r.data) &&
				w.addressOf(p, lane+count) == address+uint64(count*size) {
				count++
			}
			w.touch(r, offset, count*size, size, kind, p.manner)
		}
		f(r, offset, lane, count)
		previous, m = address, m&^(1<<(lane+count)-1)
	}
}

// elements takes the modifiers that say how many values move, and of what type.
func (d *decoder) elements() (int, dataType) {
	count, ty := map[string]int{"": 1, "v2": 2, "v4": 4}[d.option("v2", "v4")], d.anyType()
	if ty.kind == 'p' {
		d.fail("pred")
	}
	return count, ty
}

func load(d *decoder) action {
	count, ty := d.elements()
	to, from, size := d.vector(count, d.register), d.place(), ty.bytes()
	uniform := from.space == "param" && d.scope.find(names(d.text)[len(to)+1]) == nil
	return func(w *warp, active mask) {
		if uniform {
			w.lane = active.first()
			r, offset := w.locate(&from, w.addressOf(&from, 0), count*size, count*size)
			for i, slot := range to {
				w.fill(slot, ty.extend(get(r.data[offset+i*size:], size)), active)
			}
			return
		}
		w.each(&from, count*size, Load, active, func(r *region, offset, lane, run int) {
			for i, slot := range to {
				values := w.registers[slot][lane : lane+run]
				if r.space == mappedSpace {
					values[0] = ty.extend(w.loadMapped(r, offset+i*size, size, from.manner))
					continue
				}
				for j := range values {
					values[j] = ty.extend(get(r.data[offset+(j*count+i)*size:], size))
				}
			}
		})
	}
}

func store(d *decoder) action {
	count, ty := d.elements()
	to, from, size := d.place(), d.vector(count, d.value), ty.bytes()
	d.stores(to, count*size)
	return func(w *warp, active mask) {
		w.each(&to, count*size, Store, active, func(r *region, offset, lane, run int) {
			for i, slot := range from {
				for j, value := range w.registers[slot][lane : lane+run] {
					if at := offset + (j*count+i)*size; r.space == mappedSpace {
						w.storeMapped(r, at, size, to.manner, value)
					} else {
						put(r.data[at:], size, value)
					}
				}
			}
		})
	}
}

// mappedWords gives atomic access to mapped memory, so that Go's race detector checks the host's side of a handshake.
func (w *warp) mappedWords(r *region, offset, size int, kind Kind, how manner) []atomic.Uint32 {
	if size < 4 {
		panic(fault{fmt.Errorf("%w: an access to mapped memory of under 4 bytes", errUnknown)})
	}
	w.report(Event{Kind: kind, Address: r.base + uint64(offset), Volatile: how == strong})
	return unsafe.Slice((*atomic.Uint32)(unsafe.Pointer(&r.data[offset])), size/4)
}

func (w *warp) loadMapped(r *region, offset, size int, how manner) (value uint64) {
	words := w.mappedWords(r, offset, size, Load, how)
	for i := range words {
		word := words[i].Load()
		if word == junk {
			stop("%w", r.unwritten(offset))
		}
		value |= uint64(word) << (32 * i)
	}
	return value
}

func (w *warp) storeMapped(r *region, offset, size int, how manner, value uint64) {
	words := w.mappedWords(r, offset, size, Store, how)
	for i := range words {
		words[i].Store(uint32(value >> (32 * i)))
	}
}

func convertAddress(d *decoder) action {
	window, toSpace := windows[d.space()], d.flag("to")
	d.required("u64")
	return d.vectorised(1, func(r, a, _, _ *lanes) {
		for i := range r {
			r[i] = a[i] + window
			if toSpace {
				r[i] -= 2 * window
			}
		}
	})
}

// prefetch loads nothing that a kernel could see, but must still name memory that is there.
func prefetch(d *decoder) action {
	d.required("L1", "L2", "L2::evict_last", "L2::evict_normal")
	at := d.address(d.space())
	return func(w *warp, active mask) {
		for m := active; m != 0; m = m.rest() {
			w.lane = m.first()
			w.locate(&at, w.addressOf(&at, w.lane), 1, 1)
		}
	}
}

// Kind says what a thread did.
type Kind uint8

// The kinds of Event.
const (
	Load Kind = iota
	Store
	atomicUpdate
	SystemFence
	Sleep
)

var accessNames = [...]string{"read", "write", "atomic"}

// Event is a step that the host could notice: an access to mapped memory, a fence or a pause.
type Event struct {
	Kind          Kind
	Block, Thread int
	Address       uint64 // of a Load or Store
	Volatile      bool
	Nanoseconds   uint32 // of a Sleep
}

func (w *warp) report(e Event) {
	if observe := w.block.launch.Observe; observe != nil {
		e.Block, e.Thread = w.block.id, w.thread()
		observe(e)
	}
}
