package weights

import (
	"math"
	"strings"
	"testing"
)

func TestEveryHalfRoundsToItselfAndTiesGoToEven(t *testing.T) {
	for half, want := range map[uint16]float32{
		0x3c00: 1, 0xc000: -2, 0x7bff: 65504, 0x0400: 0x1p-14, 0x0001: 0x1p-24, 0xfc00: float32(math.Inf(-1)),
	} {
		if got := FromHalf(half); got != want {
			t.Errorf("%#x is %g, want %g", half, got, want)
		}
	}
	for half := range uint16(halfInfinity) {
		value, next := FromHalf(half), min(FromHalf(half+1), 65536)
		middle := (value + next) / 2
		got := [...]uint16{
			ToHalf(value), ToHalf(-value), ToHalf(math.Nextafter32(middle, 0)), ToHalf(middle),
			ToHalf(math.Nextafter32(middle, next)),
		}
		if want := [...]uint16{half, half | halfSign, half, half + half&1, half + 1}; got != want {
			t.Fatalf("around %g the halves are %#x, want %#x", value, got, want)
		}
	}
	if !math.IsNaN(float64(FromHalf(ToHalf(float32(math.NaN()))))) {
		t.Error("NaN became a number")
	}
}

func TestInt8IsWithinHalfAStepOfEachWeight(t *testing.T) {
	const columns = 2*Group + 5
	row, bytes, scales := make([]float32, columns), make([]int8, columns), make([]uint16, Groups(columns))
	for _, deviation := range []float32{0, 0.02, 1e5} {
		m := Synthetic{Rows: 50, Columns: columns, Deviation: deviation}
		for index := range m.Rows {
			if err := NewConverter(m).Int8(index, bytes, scales); err != nil {
				t.Fatal(err)
			}
			m.Row(index, row)
			for i, weight := range row {
				step := float64(FromHalf(scales[i/Group]))
				if !(math.Abs(float64(bytes[i])*step-float64(weight)) <= 0.5001*step) ||
					step > float64(deviation)*math.Sqrt(3)/126 {
					t.Fatalf("%g became %d × %g", weight, bytes[i], step)
				}
			}
		}
	}
}

func TestAWeightThatCannotBeKeptIsNamed(t *testing.T) {
	for want, weight := range map[string]float64{"NaN": math.NaN(), "-Inf": math.Inf(-1), "1e+08, too large for": 1e8} {
		c := NewConverter(Dense{Name: "up", Columns: 2, Values: []float32{0, 0, 1, float32(weight)}})
		for _, err := range []error{c.Half(1, make([]uint16, 2)), c.Int8(1, make([]int8, 2), make([]uint16, 1))} {
			if err == nil || !strings.HasPrefix(err.Error(), "up: the weight at row 1, column 1 is "+want) {
				t.Errorf("for %g the error is %v", weight, err)
			}
		}
	}
}
