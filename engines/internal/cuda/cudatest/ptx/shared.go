package ptx

import "math/bits"

// history says who has touched one granule of shared memory since the block's last barrier. Two threads
// race if both touch it between the same barriers, unless both read, both use atomics, or they are of one
// warp and it has synchronised. That holds whatever order they ran in, so a race is found on the first run.
type history struct {
	epoch   uint32
	written uint32 // the first epoch of the last block that wrote it
	flying  uint32 // the same, of a block with a cp.async on its way here
	by      [3]toucher
}

// toucher is who made the accesses of one Kind, and how often its warp had synchronised by the latest.
type toucher struct {
	warp  uint8 // plus one; 0 for nobody
	lane  uint8
	syncs uint16
}

const (
	matrixLane = warpThreads // wmma, whose lanes are not known
	several    = 0xff
)

func (w *warp) granules(r *region, offset, size int) []history {
	shift := bits.TrailingZeros(uint(w.block.launch.Kernel.granule)) % 8
	return r.history[offset>>shift : (offset+size-1)>>shift+1]
}

func (w *warp) setInFlight(c asyncCopy, epoch uint32) {
	granules := w.granules(c.to, c.offset, c.size)
	for i := range granules {
		granules[i].flying = epoch
	}
}

func (w *warp) touchShared(r *region, offset, size int, kind Kind, lane int) {
	epoch, first := w.block.epoch, w.block.firstEpoch
	me := toucher{uint8(w.index + 1), uint8(lane), uint16(w.syncs)}
	granules := w.granules(r, offset, size)
	for i := range granules {
		h := &granules[i]
		if h.epoch != epoch {
			h.epoch, h.by = epoch, [3]toucher{}
		}
		if kind == Store {
			h.written = first
		}
		if h.written != first || h.flying == first || kind != Load || h.by[Store].warp|h.by[atomicUpdate].warp != 0 {
			h.check(r, offset+i*w.block.launch.Kernel.granule, first, kind, me)
		}
		switch last := &h.by[kind]; {
		case last.warp == 0 || last.precedes(me):
			*last = me
		case last.warp == me.warp:
			last.lane = several
		default:
			last.warp = several
		}
	}
}

func (t toucher) precedes(later toucher) bool {
	return t.warp == later.warp && (t.lane == later.lane || t.syncs != later.syncs)
}

func (h *history) check(r *region, offset int, first uint32, kind Kind, me toucher) {
	if h.flying == first {
		stop("this %s of offset %d of %s comes before the wait for a cp.async that writes it", accessNames[kind],
			offset, r.name)
	}
	for theirs, other := range h.by {
		if other.warp != 0 && (Kind(theirs) != kind || kind == Store) && !other.precedes(me) {
			stop("race in shared memory: "+
				"this %s of offset %d of %s and another thread's %s have no barrier between them",
				accessNames[kind], offset, r.name, accessNames[theirs])
		}
	}
	if h.written != first {
		stop("%w", r.unwritten(offset))
	}
}
