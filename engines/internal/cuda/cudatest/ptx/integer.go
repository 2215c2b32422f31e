package ptx

import (
	"math"
	"math/bits"
)

func addIntegers(d *decoder) action {
	d.integerType()
	if d.opcode == "sub" {
		return d.vectorised(2, func(r, a, b, _ *lanes) {
			for i := range r {
				r[i] = a[i] - b[i]
			}
		})
	}
	return d.vectorised(2, func(r, a, b, _ *lanes) {
		for i := range r {
			r[i] = a[i] + b[i]
		}
	})
}

func multiplyIntegers(d *decoder) action {
	ty, sources := d.integerType(), 2+int(bit(d.opcode == "mad"))
	switch d.required("lo", "wide", "hi") {
	case "lo":
		return d.vectorised(sources, func(r, a, b, c *lanes) {
			for i := range r {
				r[i] = a[i]*b[i] + c[i]
			}
		})
	case "wide":
		return d.vectorised(sources, func(r, a, b, c *lanes) {
			for i := range r {
				r[i] = ty.extend(a[i])*ty.extend(b[i]) + c[i]
			}
		})
	}
	return d.laneByLane(sources, func(a, b, c, _ uint64) uint64 {
		if ty.bits < 64 {
			return ty.extend(a)*ty.extend(b)>>ty.bits + c
		}
		high, _ := bits.Mul64(a, b)
		if ty.kind == 's' {
			high -= a>>63*b + b>>63*a
		}
		return high + c
	})
}

func divideIntegers(d *decoder) action {
	ty, remainder := d.integerType(), d.opcode == "rem"
	return d.laneByLane(2, func(a, b, _, _ uint64) uint64 {
		a, b = ty.extend(a), ty.extend(b)
		if b == 0 {
			stop("an integer division by zero, whose result depends on the card")
		}
		quotient := a / b
		if ty.kind == 's' {
			quotient = uint64(int64(a) / int64(b))
		}
		if remainder {
			return a - quotient*b
		}
		return quotient
	})
}

func extremeInteger(d *decoder) action {
	ty, least := d.integerType(), d.opcode == "min"
	return d.vectorised(2, func(r, a, b, _ *lanes) {
		for i := range r {
			if ty.rank(a[i]) < ty.rank(b[i]) == least {
				r[i] = a[i]
			} else {
				r[i] = b[i]
			}
		}
	})
}

func signInteger(d *decoder) action {
	ty, negate := d.integerType(), d.opcode == "neg"
	return d.laneByLane(1, func(a, _, _, _ uint64) uint64 {
		if negate || int64(ty.extend(a)) < 0 {
			return -a
		}
		return a
	})
}

func dotBytes(d *decoder) action {
	left, right := dataType{bits: 8, kind: d.integerType().kind}, dataType{bits: 8, kind: d.integerType().kind}
	return d.laneByLane(3, func(a, b, sum, _ uint64) uint64 {
		for at := 0; at < 32; at += 8 {
			sum += left.extend(a>>at) * right.extend(b>>at)
		}
		return sum
	})
}

func logic(d *decoder) action {
	// Each operation is (a&b)&both ^ (a^b)&one ^ flip, with b 0 for not.
	var both, one, flip uint64
	sources := 2
	switch d.opcode {
	case "and":
		both = math.MaxUint64
	case "or":
		both, one = math.MaxUint64, math.MaxUint64
	case "xor":
		one = math.MaxUint64
	default:
		one, flip, sources = math.MaxUint64, math.MaxUint64, 1
	}
	if !d.flag("pred") {
		d.integerType()
		return d.vectorised(sources, func(r, a, b, _ *lanes) {
			for i := range r {
				r[i] = a[i]&b[i]&both ^ (a[i]^b[i])&one ^ flip
			}
		})
	}
	to, p, q := d.lookUp(d.next(), predicateRegister), d.predicate(d.next()), predicate{}
	if sources == 2 {
		q = d.predicate(d.next())
	}
	return func(w *warp, active mask) {
		a, b := w.holds(p), w.holds(q)
		w.setPredicate(to, a&b&mask(both)^(a^b)&mask(one)^mask(flip), active)
	}
}

func lookUpLogic(d *decoder) action {
	d.required("b32")
	return d.laneByLane(4, func(a, b, c, table uint64) (r uint64) {
		for row := range uint64(8) {
			r |= -(table >> row & 1) & (a ^ (row>>2&1 - 1)) & (b ^ (row>>1&1 - 1)) & (c ^ (row&1 - 1))
		}
		return r
	})
}

// shift takes its amount as a u32. Past the type's width, Go and PTX both shift everything out.
func shift(d *decoder) action {
	ty := d.integerType()
	switch {
	case d.opcode == "shl":
		return d.vectorised(2, func(r, a, by, _ *lanes) {
			for i := range r {
				r[i] = a[i] << uint32(by[i])
			}
		})
	case ty.kind == 's':
		return d.vectorised(2, func(r, a, by, _ *lanes) {
			for i := range r {
				r[i] = uint64(int64(ty.extend(a[i])) >> uint32(by[i]))
			}
		})
	}
	_, width := ty.limits()
	return d.vectorised(2, func(r, a, by, _ *lanes) {
		for i := range r {
			r[i] = a[i] & width >> uint32(by[i])
		}
	})
}

func join(low, high uint64) uint64 { return uint64(uint32(low)) | high<<32 }

func funnelShift(d *decoder) action {
	left, wraps := d.required("l", "r") == "l", d.required("wrap", "clamp") == "wrap"
	d.required("b32")
	return d.laneByLane(3, func(low, high, amount, _ uint64) uint64 {
		by := min(uint32(amount), 32)
		if wraps {
			by = uint32(amount) % 32
		}
		if left {
			by = 32 - by
		}
		return join(low, high) >> by
	})
}

func insertBits(d *decoder) action {
	d.integerType()
	return d.laneByLane(4, func(field, into, position, length uint64) uint64 {
		place := (uint64(1)<<uint8(length) - 1) << uint8(position)
		return into&^place | field<<uint8(position)&place
	})
}

func extractBits(d *decoder) action {
	ty := d.integerType()
	return d.laneByLane(3, func(a, position, length, _ uint64) uint64 {
		spare := 64 - min(uint8(length), 64)
		if ty.kind == 's' {
			return uint64(int64(ty.extend(a)) >> uint8(position) << spare >> spare)
		}
		return ty.extend(a) >> uint8(position) << spare >> spare
	})
}

func permuteBytes(d *decoder) action {
	d.required("b32")
	return d.vectorised(3, func(r, a, b, selectors *lanes) {
		for i := range r {
			var word uint64
			for at := range uint(4) {
				selector := selectors[i] >> (4 * at)
				chosen := int8(join(a[i], b[i]) >> (selector & 7 * 8))
				if selector&8 != 0 {
					chosen >>= 7
				}
				word |= uint64(uint8(chosen)) << (8 * at)
			}
			r[i] = word
		}
	})
}

func scanBits(d *decoder) action {
	ty, opcode, asShift := d.integerType(), d.opcode, d.opcode == "bfind" && d.flag("shiftamt")
	return d.laneByLane(1, func(a, _, _, _ uint64) uint64 {
		a = ty.extend(a)
		if ty.kind == 's' && int64(a) < 0 {
			a = ^a
		}
		switch {
		case opcode == "popc":
			return uint64(bits.OnesCount64(a))
		case opcode == "brev":
			return bits.Reverse64(a) >> (64 - ty.bits)
		case opcode == "clz" || asShift && a != 0:
			return uint64(ty.bits - bits.Len64(a))
		}
		return uint64(bits.Len64(a) - 1)
	})
}
