package ptx

import "math"

// floatMode is a floating-point instruction's type and modifiers.
type floatMode struct {
	dataType
	rounding           rounding
	flushes, saturates bool
}

func (d *decoder) floatMode() floatMode {
	m := floatMode{d.anyType(), roundings[d.option("rn", "rz", "rm", "rp")], d.flag("ftz"), d.flag("sat")}
	if m.kind != 'f' {
		d.fail("a type that is no float")
		m.format = single
	}
	return m
}

func (m floatMode) plainSingle() bool { return m == floatMode{dataType: types["f32"]} }

func (m floatMode) read(bits uint64) float64 {
	if m.flushes {
		bits = m.format.flush(bits)
	}
	return m.format.value(bits)
}

func (m floatMode) write(x exact) uint64 {
	bits := m.format.round(x, m.rounding)
	if m.flushes {
		bits = m.format.flush(bits)
	}
	if m.saturates {
		if value := m.format.value(bits); value > 1 {
			return m.format.round(exact{nearest: 1}, nearest)
		} else if value <= 0 || math.IsNaN(value) {
			return 0
		}
	}
	return bits
}

// formula applies f to one float, or to each of a pair.
func (m floatMode) formula(f func(a, b, c float64) exact) formula {
	one := func(a, b, c, _ uint64) uint64 { return m.write(f(m.read(a), m.read(b), m.read(c))) }
	if !m.paired {
		return one
	}
	return func(a, b, c, _ uint64) uint64 { return one(a, b, c, 0) | one(a>>16, b>>16, c>>16, 0)<<16 }
}

func (m floatMode) sum(sign float64) formula {
	return m.formula(func(a, b, _ float64) exact { return m.format.multiplyAdd(b, sign, a, m.rounding) })
}

func addFloats(d *decoder) action {
	m, sign := d.floatMode(), float32(1)
	if d.opcode == "sub" {
		sign = -1
	}
	if !m.plainSingle() {
		return d.laneByLane(2, m.sum(float64(sign)))
	}
	return d.vectorised(2, func(r, a, b, _ *lanes) {
		for i := range r {
			r[i] = fromSingle(toSingle(a[i]) + sign*toSingle(b[i]))
		}
	})
}

func multiplyFloats(d *decoder) action {
	m := d.floatMode()
	if !m.plainSingle() {
		return d.laneByLane(2, m.formula(func(a, b, _ float64) exact {
			return m.format.multiplyAdd(a, b, math.Copysign(0, a*b), m.rounding)
		}))
	}
	return d.vectorised(2, func(r, a, b, _ *lanes) {
		for i := range r {
			r[i] = fromSingle(toSingle(a[i]) * toSingle(b[i]))
		}
	})
}

func fuse(d *decoder) action {
	m := d.floatMode()
	general := m.formula(func(a, b, c float64) exact { return m.format.multiplyAdd(a, b, c, m.rounding) })
	if !m.plainSingle() {
		return d.laneByLane(3, general)
	}
	return d.vectorised(3, func(r, a, b, c *lanes) {
		for i := range r {
			// Rounding twice is right unless the first lands halfway between two singles, or below the normal ones.
			sum := float64(toSingle(a[i]))*float64(toSingle(b[i])) + float64(toSingle(c[i]))
			if bits := math.Float64bits(sum); bits&(1<<29-1) == 1<<28 || bits<<1-1 < (1023-126)<<53 {
				r[i] = general(a[i], b[i], c[i], 0)
			} else {
				r[i] = fromSingle(float32(sum))
			}
		}
	})
}

// approximately makes an instruction truncate. That is within each bound that PTX gives, and keeps
// tests from counting on the nearest value.
func (d *decoder) approximately(m *floatMode) (how string) {
	how = d.option("approx", "full")
	if how != "" {
		m.rounding = towardZero
	}
	return how
}

func divideFloats(d *decoder) action {
	m := d.floatMode()
	mode, how := m.rounding, d.approximately(&m)
	if d.opcode == "rcp" {
		return d.laneByLane(1, m.formula(func(a, _, _ float64) exact { return quotient(1, a, mode) }))
	}
	return d.laneByLane(2, m.formula(func(a, b, _ float64) exact {
		if how == "approx" && math.Abs(b) > 0x1p126 { // the reciprocal is flushed
			return exact{nearest: a * math.Copysign(0, b)}
		}
		return quotient(a, b, mode)
	}))
}

func squareRoot(d *decoder) action {
	m := d.floatMode()
	mode := m.rounding
	d.approximately(&m)
	return d.laneByLane(1, m.formula(func(a, _, _ float64) exact { return root(a, mode) }))
}

// turns loses what a card loses when it scales an angle in single precision, which is much for a large one.
func turns(angle float64) float64 { return float64(float32(angle/(2*math.Pi))) * 2 * math.Pi }

var approximations = map[string]func(float64) float64{
	"ex2":   math.Exp2,
	"lg2":   math.Log2,
	"rsqrt": func(x float64) float64 { return 1 / math.Sqrt(x) },
	"sin":   func(x float64) float64 { return math.Sin(turns(x)) },
	"cos":   func(x float64) float64 { return math.Cos(turns(x)) },
	// The card promises only 11 bits.
	"tanh": func(x float64) float64 { return math.Float64frombits(math.Float64bits(math.Tanh(x)) &^ (1<<40 - 1)) },
}

func approximate(d *decoder) action {
	m, f := d.floatMode(), approximations[d.opcode]
	if d.approximately(&m) != "approx" {
		d.fail("without approx")
	}
	overflow := math.Ldexp(1, 1<<(m.format.exponentBits-1))
	return d.laneByLane(1, m.formula(func(a, _, _ float64) exact {
		y := f(a)
		if y >= overflow {
			y = math.Inf(1)
		}
		return exact{nearest: y}
	}))
}

func extremeFloat(d *decoder) action {
	m, least, keepsNaN := d.floatMode(), d.opcode == "min", d.flag("NaN")
	return d.laneByLane(2, m.formula(func(a, b, _ float64) exact {
		switch {
		case math.IsNaN(a) && !keepsNaN:
			return exact{nearest: b}
		case math.IsNaN(b) && !keepsNaN:
			return exact{nearest: a}
		case least:
			return exact{nearest: min(a, b)}
		}
		return exact{nearest: max(a, b)}
	}))
}

func signFloat(d *decoder) action {
	m, negate := d.floatMode(), d.opcode == "neg"
	return d.laneByLane(1, m.formula(func(a, _, _ float64) exact {
		if negate {
			return exact{nearest: -a}
		}
		return exact{nearest: math.Abs(a)}
	}))
}

func copySign(d *decoder) action {
	sign := uint64(1) << (d.floatMode().bits - 1)
	return d.laneByLane(2, func(from, to, _, _ uint64) uint64 { return from&sign | to&^sign })
}
