package kernels

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"assay/engines/internal/weights"
)

func (r rig) skinny(p Product) { r.Skinny(p, p.Matrix) }

func (r rig) squareOf(size int) func(Product) {
	return func(p Product) {
		r.Busy = map[int]int{64: math.MaxInt, 128: 0}[size]
		r.Square(p)
	}
}

func TestProducts(t *testing.T) {
	long(t)
	bothFormats(t, func(r rig) {
		// The second has more columns than a skinny block fetches at once, and the third splits them unevenly.
		for _, c := range []struct{ rows, columns, splits, tokens int }{
			{139, 45, 1, 131}, {7, 1100, 1, 9}, {33, 820, 3, 34},
		} {
			source := dense(r.normal(c.rows, c.columns, 1/math.Sqrt(float64(c.columns))))
			var m Matrix
			r.upload(func(u *Upload) { m = u.Stack(source) })
			if c.splits > 1 {
				m = m.Split()
			}
			if m.Splits != c.splits {
				r.Fatalf("%d splits, want %d", m.Splits, c.splits)
			}
			matrix, inputs := r.stored(source), r.normal(c.tokens, c.columns, 1)
			run := func(launch func(Product), inputs [][]float32) [][]float32 {
				out := r.alloc(4 * c.splits * len(inputs) * Padded(c.rows))
				launch(Product{Matrix: m, Input: r.putHalves(inputs), Tokens: len(inputs), Out: out})
				parts := r.floats(out, c.splits*len(inputs), c.rows)
				for i, part := range parts[len(inputs):] {
					for row, x := range part {
						parts[i%len(inputs)][row] += x
					}
				}
				return parts[:len(inputs)]
			}

			skinny, square := run(r.skinny, inputs), run(r.squareOf(128), inputs)
			for token, input := range inputs {
				var want []float64
				for _, row := range matrix {
					want = append(want, dot(row, wide(input)))
				}
				r.near(fmt.Sprint("skinny ", c, token), skinny[token], want, 1e-3)
				r.near(fmt.Sprint("square ", c, token), square[token], want, 1e-3)
			}
			r.same("skinny for 8 other tokens", run(r.skinny, inputs[1:9]), skinny[1:9])
			r.same("skinny for one token", run(r.skinny, inputs[c.tokens-1:]), skinny[c.tokens-1:])
			r.same("the small square", run(r.squareOf(64), inputs[3:]), square[3:])
		}
	})
}

func TestFinishes(t *testing.T) {
	const rows, columns, tokens, gain = 37, 20, 3, 0.25
	r := newRig(t, weights.F16, 64)
	first, second, bias, inputs := r.normal(rows, columns, 4), r.normal(rows, columns, 1), r.normal(1, rows,
		1)[0], r.normal(tokens, columns, 1)
	for i := range first[0] {
		first[0][i], first[1][i] = 64*inputs[0][i], -64*inputs[0][i] // far into both tails
	}
	var plain, gated Matrix
	r.upload(func(u *Upload) {
		plain, gated = u.Stack(dense(first[:10]), dense(first[10:])), u.Gated(dense(first), dense(second))
		plain.Bias, plain.InputScale, gated.InputScale = u.Vector(bias, 1), 4, 4
	})
	for finish, activation := range map[Epilogue]func(float64) float64{
		GatedSiLU: func(x float64) float64 { return x / (1 + math.Exp(-x)) },
		GatedGELU: func(x float64) float64 { return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) },
		GELU:      func(x float64) float64 { return x / 2 * (1 + math.Erf(x/math.Sqrt2)) },
		ReLU:      func(x float64) float64 { return max(x, 0) },
		Tanh:      math.Tanh,
	} {
		for _, launch := range []func(Product){r.skinny, r.Square} {
			p := Product{
				Matrix: plain, Input: r.putHalves(inputs), Tokens: tokens, Epilogue: finish, Gain: gain,
				Out: r.alloc(2 * tokens * Padded(rows)),
			}
			if finish <= GatedGELU {
				p.Matrix = gated
			}
			launch(p)
			for token, got := range r.halves(p.Out, tokens, rows) {
				want := make([]float64, rows)
				for i := range want {
					x, up := dot(wide(first[i]), wide(inputs[token]))/4, dot(wide(second[i]), wide(inputs[token]))/4
					want[i] = activation(x + float64(bias[i]))
					if finish <= GatedGELU {
						want[i] = activation(x) * up * gain
					}
				}
				r.near(fmt.Sprint("finish ", finish), got, want, 6e-4)
			}
		}
	}
}

func TestChoose(t *testing.T) {
	r := newRig(t, weights.F16, 64)
	// Token i has column i for logits, and the last token an infinite input.
	const rows = 70
	want := []int32{69, 5, 40, 0}
	matrix := make([][]float32, rows)
	for i := range matrix {
		matrix[i] = []float32{float32(i), 0, -3, 0, 1}
	}
	matrix[5][1], matrix[6][1], matrix[66][1] = 2, 2, 2 // a tie, within a block and across blocks
	matrix[40][2] = -1                                  // all below the zeros of the padding
	inputs := [][]float32{
		{1, 0, 0, 0, 0}, {0, 1, 0, 0, 0}, {0, 0, 1, 0, 0}, {0, 0, 0, 1, 0}, {0, 0, 0, 0, float32(math.Inf(-1))},
	}
	var m Matrix
	r.upload(func(u *Upload) { m = u.Stack(dense(matrix)) })
	choices, err := r.set.NewChoices(r.put(make([]byte, 8*len(inputs))), len(inputs))
	r.must(err)

	for range 2 { // the second time in reverse, which shows a key that was not cleared
		r.skinny(Product{
			Matrix: m, Input: r.putHalves(inputs), Tokens: len(inputs), Epilogue: Choose, Out: choices.Keys,
		})
		r.Publish(choices, len(inputs))
		r.must(r.Wait())
		for row, input := range inputs {
			token, finite := choices.Token(row)
			if column := slices.Index(input, 1); finite != (column >= 0) || finite && token != want[column] {
				t.Errorf("input %v gives token %d, finite %v", input, token, finite)
			}
		}
		slices.Reverse(inputs)
	}
}

func TestUploadNamesABadWeight(t *testing.T) {
	r := newRig(t, weights.F16, 64)
	u := &Upload{Arena: &Arena{Base: r.alloc(1 << 12)}, Format: weights.F16}
	u.Stack(weights.Dense{Name: "lm_head", Columns: 2, Values: []float32{1, 2, 1e9, 4}})
	if err := u.Send(t.Context(), r.set.GPU); err == nil ||
		!strings.Contains(err.Error(), "lm_head: the weight at row 1, column 0") {
		t.Errorf("got %v", err)
	}
}
