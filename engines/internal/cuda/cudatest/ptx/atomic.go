package ptx

import "slices"

var combiners = map[string]func(t dataType, old, b uint64) uint64{
	"add":  func(_ dataType, old, b uint64) uint64 { return old + b },
	"and":  func(_ dataType, old, b uint64) uint64 { return old & b },
	"or":   func(_ dataType, old, b uint64) uint64 { return old | b },
	"xor":  func(_ dataType, old, b uint64) uint64 { return old ^ b },
	"exch": func(_ dataType, _, b uint64) uint64 { return b },
	"min":  func(t dataType, old, b uint64) uint64 { return b ^ (old^b)*bit(t.rank(old) < t.rank(b)) },
	"max":  func(t dataType, old, b uint64) uint64 { return b ^ (old^b)*bit(t.rank(old) > t.rank(b)) },
	"inc":  func(t dataType, old, b uint64) uint64 { return (old + 1) * bit(t.rank(old) < t.rank(b)) },
	"dec": func(t dataType, old, b uint64) uint64 {
		if t.rank(old) == 0 || t.rank(old) > t.rank(b) {
			return b
		}
		return old - 1
	},
}

func (d *decoder) combiner(choices ...string) func(t dataType, old, b uint64) uint64 {
	return combiners[d.required(choices...)]
}

// update compiles atom, which returns the old value, and red, which does not.
func update(d *decoder) action {
	d.option("relaxed")
	d.option("gpu", "sys")
	to := d.register("_")
	if d.opcode == "atom" {
		to = d.destination()
	}
	ty, at, operand := d.anyType(), d.address(d.space()), d.source()
	size, replacement := ty.bytes(), operand
	var combine formula
	switch {
	case d.flag("cas"):
		replacement = d.source()
		combine = func(old, b, c, _ uint64) uint64 { return old ^ (old^c)*bit(ty.rank(old) == ty.rank(b)) }
	case ty.kind == 'f':
		d.required("add")
		d.option("noftz")
		combine = floatMode{dataType: ty, flushes: ty.format == single && at.window == 0}.sum(1)
	default:
		f := d.combiner("add", "and", "or", "xor", "exch", "min", "max", "inc", "dec")
		combine = func(old, b, _, _ uint64) uint64 { return f(ty, old, b) }
	}
	at.manner = strong
	d.stores(at, size)
	return func(w *warp, active mask) {
		w.each(&at, size, atomicUpdate, active, func(r *region, offset, first, count int) {
			for lane := first; lane < first+count; lane++ {
				cell := r.data[offset+(lane-first)*size:]
				old := get(cell, size)
				put(cell, size, combine(old, w.registers[operand][lane], w.registers[replacement][lane], 0))
				w.registers[to][lane] = old
			}
		})
	}
}

// fence has nothing to order, since the interpreter's memory is sequential.
// The search for races, and an observer, see where it stands.
func fence(d *decoder) action {
	d.option("sc", "acq_rel")
	reach := d.required("cta", "gl", "gpu", "sys")
	return func(w *warp, active mask) {
		if reach != "cta" && !w.block.launch.Kernel.Polls {
			w.signal(0, false)
		}
		for m := active; m != 0 && reach == "sys"; m = m.rest() {
			w.lane = m.first()
			w.report(Event{Kind: SystemFence})
		}
	}
}

// asyncCopy is a cp.async whose bytes reach shared memory only when its thread waits for it.
type asyncCopy struct {
	lane, group  int
	to           *region
	offset, size int
	data         [16]byte
}

func copyAsync(d *decoder) action {
	d.required("async")
	switch d.option("commit_group", "wait_group", "wait_all") {
	case "commit_group":
		return func(w *warp, active mask) {
			for m := active; m != 0; m = m.rest() {
				w.groups[m.first()]++
			}
		}
	case "wait_group":
		spared := int(d.immediate())
		return func(w *warp, active mask) { w.land(active, spared) }
	case "wait_all":
		return func(w *warp, active mask) { w.land(active, -1) }
	}
	d.required("ca", "cg")
	d.option("L2::64B", "L2::128B", "L2::256B")
	to, from, size := d.address(d.required("shared", "shared::cta")), d.address(d.required("global")),
		int(d.immediate())
	if size != 4 && size != 8 && size != 16 {
		d.fail("a copy of another size")
		return nil
	}
	present := d.constant(uint64(size))
	if len(d.operands) > 0 {
		present = d.source()
	}
	d.stores(to, size)
	return func(w *warp, active mask) {
		for m := active; m != 0; m = m.rest() {
			w.lane = m.first()
			c := asyncCopy{lane: w.lane, group: w.groups[w.lane], size: size}
			if read := int(uint32(w.registers[present][w.lane])); read > size {
				stop("a copy of %d bytes from a source of %d", size, read)
			} else if read > 0 {
				r, offset := w.locate(&from, w.addressOf(&from, w.lane), read, size)
				w.touch(r, offset, read, size, Load, plain)
				copy(c.data[:read], r.data[offset:])
			}
			c.to, c.offset = w.locate(&to, w.addressOf(&to, w.lane), size, size)
			w.touchShared(c.to, c.offset, size, Store, w.lane)
			w.setInFlight(c, w.block.firstEpoch)
			w.copies = append(w.copies, c)
		}
	}
}

// land completes the active lanes' copies, but for their latest groups.
func (w *warp) land(active mask, spared int) {
	w.copies = slices.DeleteFunc(w.copies, func(c asyncCopy) bool {
		if !active.has(c.lane) || c.group >= w.groups[c.lane]-spared {
			return false
		}
		w.lane = c.lane
		w.setInFlight(c, 0)
		w.touchShared(c.to, c.offset, c.size, Store, c.lane)
		copy(c.to.data[c.offset:], c.data[:c.size])
		return true
	})
}
