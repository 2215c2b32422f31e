package ptx

import (
	"math"
	"strings"
)

func move(d *decoder) action {
	if d.flag("pred") {
		to, from := d.lookUp(d.next(), predicateRegister), d.predicate(d.next())
		return func(w *warp, active mask) { w.setPredicate(to, w.holds(from), active) }
	}
	ty := d.anyType()
	for i, operand := range d.operands {
		if parts := strings.Count(operand, ",") + 1; parts > 1 && i == 0 {
			return unpack(d, parts, uint(ty.bits/parts))
		} else if parts > 1 {
			return pack(d, parts, uint(ty.bits/parts))
		}
	}
	return d.vectorised(1, func(r, a, _, _ *lanes) { *r = *a })
}

func unpack(d *decoder, parts int, width uint) action {
	to, from := d.vector(parts, d.register), d.source()
	return func(w *warp, active mask) {
		whole := &w.registers[from]
		for part, slot := range to {
			by := uint(part) * width % 64
			for i := range w.scratch {
				w.scratch[i] = whole[i] >> by
			}
			w.set(slot, &w.scratch, active)
		}
	}
}

func pack(d *decoder, parts int, width uint) action {
	to, from := d.destination(), d.vector(parts, d.value)
	return func(w *warp, active mask) {
		w.scratch = lanes{}
		for part, slot := range from {
			values, keep, by := &w.registers[slot], uint64(1)<<width-1, uint(part)*width%64
			for i := range w.scratch {
				w.scratch[i] |= values[i] & keep << by
			}
		}
		w.set(to, &w.scratch, active)
	}
}

func convert(d *decoder) action {
	to, from := d.anyType(), d.anyType()
	integral, flushes := d.option("rni", "rzi", "rmi", "rpi"), d.flag("ftz")
	source := floatMode{dataType: from, flushes: flushes && from.format == single}
	result := floatMode{to, roundings[d.option("rn", "rz", "rm", "rp")], flushes && to.format == single, d.flag("sat")}
	switch {
	case to.kind != 'f' && from.kind != 'f':
		return convertInteger(d, to, from, result.saturates)
	case to.kind != 'f':
		if integral == "" {
			d.fail("without a rounding to an integer")
		}
		return d.laneByLane(1, func(a, _, _, _ uint64) uint64 {
			return to.clamp(from, roundings[integral].toInteger(source.read(a)))
		})
	case from.kind != 'f' && from.bits <= 32 && result.plainSingle():
		return d.vectorised(1, func(r, a, _, _ *lanes) {
			for i := range r {
				r[i] = uint64(math.Float32bits(float32(int64(from.extend(a[i])))))
			}
		})
	case from.kind != 'f':
		return d.laneByLane(1, func(a, _, _, _ uint64) uint64 { return result.write(from.exactly(a)) })
	case from.format == half && result.plainSingle() && integral == "":
		return d.vectorised(1, func(r, a, _, _ *lanes) {
			for i := range r {
				r[i] = fromSingle(halves[uint16(a[i])])
			}
		})
	}
	one := func(a, _, _, _ uint64) uint64 {
		x := source.read(a)
		if integral != "" {
			x = roundings[integral].toInteger(x)
		}
		return result.write(exact{nearest: x})
	}
	if to.paired {
		return d.laneByLane(2, func(high, low, _, _ uint64) uint64 {
			return one(high, 0, 0, 0)<<16 | one(low, 0, 0, 0)
		})
	}
	return d.laneByLane(1, one)
}

func convertInteger(d *decoder, to, from dataType, saturates bool) action {
	if !saturates {
		return d.vectorised(1, func(r, a, _, _ *lanes) {
			for i := range r {
				r[i] = to.extend(from.extend(a[i]))
			}
		})
	}
	least, greatest := to.limits()
	return d.laneByLane(1, func(a, _, _, _ uint64) uint64 {
		a = from.extend(a)
		if from.kind == 's' && int64(a) < 0 {
			return uint64(max(int64(a), int64(least)))
		}
		return min(a, greatest)
	})
}

// clamp converts a whole number of a floating-point type to this integer type.
func (t dataType) clamp(from dataType, x float64) uint64 {
	least, greatest := t.limits()
	switch {
	case math.IsNaN(x) && (from.format == double || t.bits == 64):
		return t.extend(1 << (t.bits - 1))
	case math.IsNaN(x):
		return 0
	case x >= float64(greatest):
		return greatest
	case x <= float64(int64(least)):
		return least
	case x < 0:
		return uint64(int64(x))
	}
	return uint64(x)
}

func (t dataType) exactly(integer uint64) exact {
	integer = t.extend(integer)
	high := float64(integer>>32) * (1 << 32)
	if t.kind == 's' {
		high = float64(int64(integer)>>32) * (1 << 32)
	}
	low := float64(uint32(integer))
	return exact{high + low, low - (high + low - high)}
}

// The outcomes of comparing two values, as bits.
const (
	less = 1 << iota
	equal
	greater
	unordered
)

var comparisons = map[string]uint64{
	"eq": equal, "ne": less | greater, "lt": less, "le": less | equal, "gt": greater, "ge": greater | equal,
	"lo": less, "ls": less | equal, "hi": greater, "hs": greater | equal, "num": less | equal | greater,
	"nan": unordered,
}

// comparison takes a comparison's modifier, and returns the outcomes for which it holds.
func (d *decoder) comparison() uint64 {
	name := d.required("eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs", "num", "nan", "equ", "neu", "ltu",
		"leu", "gtu", "geu")
	if ordered, ok := strings.CutSuffix(name, "u"); ok {
		return comparisons[ordered] | unordered
	}
	return comparisons[name]
}

func (m floatMode) compare(a, b uint64) uint64 {
	switch x, y := m.read(a), m.read(b); {
	case x < y:
		return less
	case x > y:
		return greater
	case x == y:
		return equal
	}
	return unordered
}

func setPredicate(d *decoder) action {
	wanted, m := d.comparison(), floatMode{dataType: d.anyType(), flushes: d.flag("ftz")}
	to, left, right := d.lookUp(d.next(), predicateRegister), d.source(), d.source()
	if m.paired {
		d.fail("a pair of predicates")
	}
	return func(w *warp, active mask) {
		a, b := &w.registers[left], &w.registers[right]
		var holds uint64
		if ty := m.dataType; ty.kind == 'f' {
			for i := range a {
				holds |= bit(m.compare(a[i], b[i])&wanted != 0) << i
			}
		} else {
			for i := range a {
				x, y := ty.rank(a[i]), ty.rank(b[i])
				holds |= wanted >> ((bit(x >= y) + bit(x > y)) & 3) & 1 << i
			}
		}
		w.setPredicate(to, mask(holds), active)
	}
}

// setValue knows the comparisons of floats, which cuda_fp16.h uses.
func setValue(d *decoder) action {
	wanted, result, m := d.comparison(), d.anyType(), d.floatMode()
	_, truth := dataType{bits: result.bits >> bit(m.paired)}.limits()
	if result.kind == 'f' {
		truth = result.format.round(exact{nearest: 1}, nearest)
	}
	return d.laneByLane(2, func(a, b, _, _ uint64) uint64 {
		return truth*bit(m.compare(a, b)&wanted != 0) | truth<<16*bit(m.paired && m.compare(a>>16, b>>16)&wanted != 0)
	})
}

func choose(d *decoder) action {
	d.anyType()
	to, yes, no, condition := d.destination(), d.source(), d.source(), d.predicate(d.next())
	return func(w *warp, active mask) {
		a, b, holds := &w.registers[yes], &w.registers[no], uint64(w.holds(condition))
		for i := range w.scratch {
			w.scratch[i] = b[i] ^ (a[i]^b[i])&-(holds>>i&1)
		}
		w.set(to, &w.scratch, active)
	}
}
