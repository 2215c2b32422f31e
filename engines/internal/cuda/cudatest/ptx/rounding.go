package ptx

import (
	"math"
	"math/big"
)

// format is a binary floating-point format. A float64 holds each of its values exactly.
type format struct{ exponentBits, fractionBits int }

var half, brain, single, double = &format{5, 10}, &format{8, 7}, &format{8, 23}, &format{11, 52}

type rounding int

const (
	nearest rounding = iota
	towardZero
	down
	up
)

var roundings = map[string]rounding{"rz": towardZero, "rm": down, "rp": up, "rzi": towardZero, "rmi": down, "rpi": up}

func (r rounding) toInteger(x float64) float64 {
	switch r {
	case towardZero:
		return math.Trunc(x)
	case down:
		return math.Floor(x)
	case up:
		return math.Ceil(x)
	}
	return math.RoundToEven(x)
}

// halves has the value of each f16.
var halves = func() (all [1 << 16]float32) {
	for bits := range all {
		exponent, fraction := bits>>10&31, float64(bits&1023)
		x := math.Ldexp(fraction+1024, exponent-25)
		switch {
		case exponent == 0:
			x = math.Ldexp(fraction, -24)
		case exponent == 31 && fraction == 0:
			x = math.Inf(1)
		case exponent == 31:
			x = math.NaN()
		}
		all[bits] = float32(math.Copysign(x, float64(0x7fff-bits)))
	}
	return all
}()

func toSingle(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }

// fromSingle gives the one NaN that a GPU's arithmetic makes.
func fromSingle(x float32) uint64 {
	if x != x { // the test for NaN that inlines
		return math.MaxInt32
	}
	return uint64(math.Float32bits(x))
}

func (f *format) signBit() uint64 { return 1 << (f.exponentBits + f.fractionBits) }

func (f *format) infinity() uint64 { return (1<<f.exponentBits - 1) << f.fractionBits }

func (f *format) value(bits uint64) float64 {
	switch f {
	case half:
		return float64(halves[uint16(bits)])
	case brain:
		return float64(toSingle(bits << 16))
	case single:
		return float64(toSingle(bits))
	}
	return math.Float64frombits(bits)
}

// flush makes a subnormal number a zero of its sign.
func (f *format) flush(bits uint64) uint64 {
	if bits&f.infinity() == 0 {
		return bits & f.signBit()
	}
	return bits
}

// exact is a real number: the nearest float64, and a residual with the sign of what that leaves out.
type exact struct{ nearest, residual float64 }

// round gives the bits of x in the format.
func (f *format) round(x exact, mode rounding) uint64 {
	if math.IsNaN(x.nearest) {
		return f.signBit() - 1
	}
	negative, inexact := math.Signbit(x.nearest), x.residual < 0 || x.residual > 0
	sign, magnitude := bit(negative)*f.signBit(), math.Float64bits(math.Abs(x.nearest))
	outward := mode == up && !negative || mode == down && negative
	if inexact && (f != double || mode != nearest) {
		magnitude -= bit(x.residual < 0 != negative) // now truncated
		if f == double {
			return sign | (magnitude + bit(outward))
		}
		magnitude |= 1 // rounded to odd, after which rounding again does no harm
	}
	switch {
	case f == double || magnitude == 0:
		return sign | magnitude
	case magnitude == double.infinity():
		return sign | f.infinity()
	}
	exponent, dropped := int(magnitude>>52)-1023+(1<<(f.exponentBits-1)-1), 52-f.fractionBits
	if exponent < 1 {
		exponent, dropped = 1, min(dropped+1-exponent, 60)
	}
	significand := magnitude&(1<<52-1) | 1<<52
	bits, rest, halfway := uint64(exponent-1)<<f.fractionBits+significand>>dropped, significand&
		(1<<dropped-1), uint64(1)<<(dropped-1)
	if mode == nearest {
		bits += bit(rest > halfway || rest == halfway && bits&1 == 1)
	} else {
		bits += bit(outward && rest != 0)
	}
	return sign | min(bits, f.infinity()-bit(mode != nearest && !outward))
}

func finite(values ...float64) bool {
	for _, x := range values {
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return false
		}
	}
	return true
}

// excess has the sign of a*b + c - r, for finite a, b and c.
func excess(a, b, c, r float64) float64 {
	if math.IsInf(r, 0) {
		return -r
	}
	x := new(big.Float).SetPrec(4400).SetFloat64(a)
	x.Mul(x, big.NewFloat(b)).Add(x, big.NewFloat(c)).Sub(x, big.NewFloat(r))
	return float64(x.Sign())
}

// multiplyAdd is a*b + c for values of the format.
func (f *format) multiplyAdd(a, b, c float64, mode rounding) exact {
	x := exact{nearest: math.FMA(a, b, c)}
	switch {
	case f != double: // the product is exact, so Knuth's two-sum gives the residual
		product := a * b
		part := x.nearest - product
		x.residual = (product - (x.nearest - part)) + (c - part)
	case mode != nearest && finite(a, b, c):
		x.residual = excess(a, b, c, x.nearest)
	}
	if mode == down && x.nearest == 0 && x.residual == 0 {
		x.nearest = -math.FMA(-a, b, -c) // an exact sum of opposite signs is -0 in this mode alone
	}
	return x
}

// quotient and root need no residual to round to nearest: a float64 has over twice the digits of any narrower format.
func quotient(a, b float64, mode rounding) exact {
	x := exact{nearest: a / b}
	switch {
	case mode == nearest || !finite(a, b) || b == 0:
	case math.IsInf(x.nearest, 0):
		x.residual = -x.nearest
	default:
		x.residual = excess(-x.nearest, b, a, 0) * math.Copysign(1, b)
	}
	return x
}

func root(a float64, mode rounding) exact {
	x := exact{nearest: math.Sqrt(a)}
	if mode != nearest && finite(x.nearest) {
		x.residual = excess(-x.nearest, x.nearest, a, 0)
	}
	return x
}
