package weights

import (
	"hash/fnv"
	"math"
)

// Synthetic is a matrix of seeded, uniform random weights that is computed as it is read.
// Its values depend on every field and are the same on every machine.
type Synthetic struct {
	Name          string
	Seed          uint64
	Rows, Columns int
	// Deviation is the weights' standard deviation; their mean is zero.
	Deviation float32
}

// Linear is a synthetic layer whose outputs are about gain times as large as its inputs.
func Linear(name string, seed uint64, rows, columns int, gain float64) Synthetic {
	return Synthetic{
		Name: name, Seed: seed, Rows: rows, Columns: columns, Deviation: float32(gain / math.Sqrt(float64(columns))),
	}
}

// Size implements Matrix.
func (s Synthetic) Size() (rows, columns int) { return s.Rows, s.Columns }

func (s Synthetic) String() string { return s.Name }

// Row implements Matrix.
func (s Synthetic) Row(index int, into []float32) {
	name := fnv.New64a()
	name.Write([]byte(s.Name))
	state := scramble(scramble(name.Sum64()^scramble(s.Seed)) + uint64(index))
	unit := s.Deviation * float32(math.Sqrt(3)/(1<<15))

	// Each draw of SplitMix64 gives four weights.
	const stride = 0x9e3779b97f4a7c15
	for ; len(into) >= 4; into = into[4:] {
		state += stride
		draw := scramble(state)
		into[0] = float32(int16(draw)) * unit
		into[1] = float32(int16(draw>>16)) * unit
		into[2] = float32(int16(draw>>32)) * unit
		into[3] = float32(int16(draw>>48)) * unit
	}
	draw := scramble(state + stride)
	for i := range into {
		into[i] = float32(int16(draw>>(16*i))) * unit
	}
}

func scramble(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
