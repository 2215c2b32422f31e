package ptx

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

var bigModes = map[string]big.RoundingMode{
	"rn": big.ToNearestEven, "rz": big.ToZero, "rm": big.ToNegativeInf, "rp": big.ToPositiveInf,
}

// onLanes runs one instruction on a warp's %r1, %r2 and %r3, and returns its %r0.
func onLanes(t *testing.T, text string, operands [3]lanes) lanes {
	k, s := &Kernel{predicates: 1, constants: map[uint64]int{}, slots: 4}, new(scope)
	for i := range 4 {
		s.define(fmt.Sprint("%r", i), &symbol{index: i})
	}
	in, err := k.compile(statement{text: text, scope: s})
	if err != nil {
		t.Fatal(err)
	}
	w := newWarp(k, nil, 0)
	w.live = wholeWarp
	copy(w.registers[1:], operands[:])
	in.act(w, wholeWarp)
	return w.registers[0]
}

// Few digits make ties and exact results frequent. The exponents keep every result normal.
func operand(random *rand.Rand, digits int) float64 {
	digits = 1 + random.IntN(digits)
	x := math.Ldexp(float64(random.Uint64N(1<<digits)|1<<(digits-1)), random.IntN(40)-20-digits)
	return math.Copysign(x, random.NormFloat64())
}

func TestArithmeticRoundsAsMathBigDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for pattern, compute := range map[string]func(r, a, b, c *big.Float){
		"add.%s.%s %%r0, %%r1, %%r2": func(r, a, b, _ *big.Float) { r.Add(a, b) },
		"sub.%s.%s %%r0, %%r1, %%r2": func(r, a, b, _ *big.Float) { r.Sub(a, b) },
		"mul.%s.%s %%r0, %%r1, %%r2": func(r, a, b, _ *big.Float) { r.Mul(a, b) },
		"div.%s.%s %%r0, %%r1, %%r2": func(r, a, b, _ *big.Float) { r.Quo(a, b) },
		"fma.%s.%s %%r0, %%r1, %%r2, %%r3": func(r, a, b, c *big.Float) {
			r.Add(new(big.Float).SetPrec(200).Mul(a, b), c)
		},
	} {
		for name, mode := range bigModes {
			for round := range 40 {
				ty := []string{"f32", "f64"}[round%2]
				f, text := types[ty].format, fmt.Sprintf(pattern, name, ty)
				var operands [3]lanes
				for i := range 3 * warpThreads {
					operands[i%3][i/3] = f.round(exact{nearest: operand(random, f.fractionBits+1)}, nearest)
				}
				for lane, bits := range onLanes(t, text, operands) {
					a, b, c := f.value(operands[0][lane]), f.value(operands[1][lane]), f.value(operands[2][lane])
					result := new(big.Float).SetPrec(uint(f.fractionBits + 1)).SetMode(mode)
					compute(result, big.NewFloat(a), big.NewFloat(b), big.NewFloat(c))
					if want, _ := result.Float64(); f.value(bits) != want {
						t.Fatalf("%s of %x, %x, %x gave %x, want %x", text, a, b, c, f.value(bits), want)
					}
				}
			}
		}
	}
}

func TestEveryGapBetweenTwoHalvesRoundsAsItsModeSays(t *testing.T) {
	for low := range half.infinity() {
		below, above, high := half.value(low), min(half.value(low+1), 65536), low+1
		middle := (below + above) / 2
		for _, c := range []struct {
			x    float64
			mode rounding
			want uint64
		}{
			{below, up, low}, {middle, nearest, low + low%2}, {math.Nextafter(middle, 0), nearest, low},
			{math.Nextafter(middle, above), nearest, high},
			{middle, towardZero, low}, {middle, up, high}, {middle, down, low}, {-middle, up, 0x8000 | low},
			{-middle, down, 0x8000 | high},
		} {
			if got := half.round(exact{nearest: c.x}, c.mode); got != c.want {
				t.Fatalf("%x in mode %d gave %#x, want %#x", c.x, c.mode, got, c.want)
			}
		}
	}
}

func TestLanesExchangeValues(t *testing.T) {
	var operands [3]lanes
	for lane := range warpThreads {
		operands[0][lane] = uint64(lane)
	}
	for text, want := range map[string]func(lane int) int{
		"shfl.sync.bfly.b32 %r0, %r1, 5, 31, -1":     func(lane int) int { return lane ^ 5 },
		"shfl.sync.idx.b32 %r0, %r1, 11, 0x181f, -1": func(lane int) int { return lane/8*8 + 3 },
		"shfl.sync.up.b32 %r0, %r1, 2, 0x1000, -1":   func(lane int) int { return lane - 2*int(bit(lane%16 >= 2)) },
		"shfl.sync.down.b32 %r0, %r1, 3, 0x181f, -1": func(lane int) int { return lane + 3*int(bit(lane%8 < 5)) },
		"redux.sync.add.u32 %r0, %r1, -1":            func(int) int { return 31 * 32 / 2 },
		"vote.sync.ballot.b32 %r0, 1, -1":            func(int) int { return math.MaxUint32 },
	} {
		for lane, got := range onLanes(t, text, operands) {
			if got != uint64(want(lane)) {
				t.Errorf("%s gave lane %d %d, want %d", text, lane, got, want(lane))
			}
		}
	}
}
