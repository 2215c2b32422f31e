package ptx

import "math/bits"

const warpThreads = 32

// lanes is one register of a whole warp. The bits above a value's width may hold anything.
type lanes [warpThreads]uint64

// mask has a bit for each lane of a warp. A predicate register is one.
type mask uint32

const wholeWarp = ^mask(0)

func (m mask) first() int { return bits.TrailingZeros32(uint32(m)) % warpThreads }

func (m mask) rest() mask { return m & (m - 1) }

func (m mask) has(lane int) bool { return m>>uint(lane)&1 != 0 }

func (m mask) count() int { return bits.OnesCount32(uint32(m)) }

// dataType is an instruction's type.
type dataType struct {
	bits   int
	kind   byte    // the type's first letter: b, u, s, f or p
	format *format // of a float
	paired bool    // two floats in one register
}

var types = map[string]dataType{
	"pred": {bits: 1, kind: 'p'},
	"b8":   {bits: 8, kind: 'b'}, "b16": {bits: 16, kind: 'b'}, "b32": {bits: 32, kind: 'b'},
	"b64": {bits: 64, kind: 'b'},
	"u8":  {bits: 8, kind: 'u'}, "u16": {bits: 16, kind: 'u'}, "u32": {bits: 32, kind: 'u'},
	"u64": {bits: 64, kind: 'u'},
	"s8":  {bits: 8, kind: 's'}, "s16": {bits: 16, kind: 's'}, "s32": {bits: 32, kind: 's'},
	"s64": {bits: 64, kind: 's'},
	"f16": {16, 'f', half, false}, "bf16": {16, 'f', brain, false}, "f32": {32, 'f', single, false},
	"f64":   {64, 'f', double, false},
	"f16x2": {32, 'f', half, true}, "bf16x2": {32, 'f', brain, true},
}

func (t dataType) bytes() int { return t.bits / 8 }

// extend keeps the type's bits of v and fills the rest with its sign, if it has one.
func (t dataType) extend(v uint64) uint64 {
	spare := uint(64-t.bits) % 64
	if t.kind == 's' {
		return uint64(int64(v<<spare) >> spare)
	}
	return v << spare >> spare
}

// rank maps an integer to one that compares the same way unsigned.
func (t dataType) rank(v uint64) uint64 {
	v <<= uint(64-t.bits) % 64
	if t.kind == 's' {
		return v ^ 1<<63
	}
	return v
}

// limits returns an integer type's least and greatest values, extended.
func (t dataType) limits() (least, greatest uint64) {
	greatest = ^uint64(0) >> (64 - t.bits)
	if t.kind == 's' {
		return ^(greatest >> 1), greatest >> 1
	}
	return 0, greatest
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}
