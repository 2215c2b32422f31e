package kernels

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"assay/engines/internal/weights"
)

func TestEmbed(t *testing.T) {
	bothFormats(t, func(r rig) {
		rows, columns := 70, 300
		if !testing.Short() {
			rows = 7000 // more than one buffer of an upload
		}
		source := weights.Synthetic{Rows: rows, Columns: columns, Deviation: 1}
		var m Matrix
		r.upload(func(u *Upload) { m = u.Stack(source) })
		s := Sequence{Tokens: []int32{int32(rows - 1), 0, 33}, Positions: []int32{5, 64, 31}, Pages: []int32{0}}
		plan, words, places := r.newPlan(3, 1, 3), r.alloc(12*Padded(columns)), r.alloc(12*Padded(columns))
		plan.Add(s)
		r.Fetch(plan)
		r.Embed(plan, 3, m, -1, words)
		r.EmbedPositions(plan, 3, m, places)

		matrix := r.stored(source)
		for i, got := range r.floats(places, 3, columns) {
			r.near("a place", got, matrix[s.Positions[i]], 4e-4)
		}
		for i, got := range r.floats(words, 3, columns) {
			for j := range got {
				got[j] = -got[j]
			}
			r.near("a word", got, matrix[s.Tokens[i]], 4e-4)
		}
	})
}

func TestRMSNorm(t *testing.T) {
	r := newRig(t, weights.F16, 64)
	for _, c := range []struct {
		size, splits int
		afterNorm    bool
	}{{45, 0, false}, {1030, 4, false}, {MaxNarrow, 1, true}, {MaxWide - 3, 2, true}} {
		const rows, epsilon = 3, 0.01
		residual, branch, scales := r.normal(rows, c.size, 1), r.normal(rows*max(1, c.splits), c.size,
			3), r.normal(2, c.size, 1)
		n := Norm{Residual: r.putFloats(residual...), NewResidual: r.putFloats(residual...),
			Branch: r.putFloats(branch...),
			Splits: c.splits, Rows: rows, Weights: r.putFloats(scales[0]), Size: c.size, Epsilon: epsilon}
		if c.afterNorm {
			n.BranchWeights = r.putFloats(scales[1])
		}
		picks, plan, out := []int32{2, 0}, r.newPlan(rows, 2, 1), r.alloc(2*2*Padded(c.size))
		list := plan.SampledRows(picks)
		r.Fetch(plan)
		r.RMSNorm(n, list, out)

		for i, got := range r.halves(out, len(picks), c.size) {
			x := make([]float64, c.size)
			for split := range c.splits {
				x = plus(x, branch[split*rows+int(picks[i])])
			}
			if c.afterNorm {
				x = rmsNorm(x, scales[1], epsilon)
			}
			x = plus(x, residual[picks[i]])
			r.near(fmt.Sprint("the residual of ", c), r.floats(n.NewResidual, rows, c.size)[picks[i]], x, 1e-5)
			r.near(fmt.Sprint("the norm of ", c), got, rmsNorm(x, scales[0], epsilon), 6e-4)
		}
	}
}

func plus(a []float64, b []float32) []float64 {
	for i := range a {
		a[i] += float64(b[i])
	}
	return a
}

func TestANormThatOverflowsIsNotZero(t *testing.T) {
	r := newRig(t, weights.F16, 64)
	out := r.alloc(2 * Padded(2))
	r.RMSNorm(Norm{
		Residual: r.putFloats([]float32{1e30, 1}), Rows: 1, Weights: r.putFloats([]float32{1, 1}), Size: 2,
	}, All(1), out)
	if got := r.halves(out, 1, 2)[0][0]; !math.IsNaN(float64(got)) {
		t.Errorf("got %g, want NaN", got)
	}
}

func TestFusedProductHasTheBitsOfTwoKernels(t *testing.T) {
	bothFormats(t, func(r rig) {
		const rows, size = 40, 1100
		var m Matrix
		r.upload(func(u *Upload) { m = u.Stack(dense(r.normal(rows, size, 1))) })
		n := Norm{Residual: r.putFloats(r.normal(1, size, 1)...), Branch: r.putFloats(r.normal(3, size, 1)...),
			Splits: 3, Rows: 1,
			BranchWeights: r.putFloats(r.normal(1, size, 1)...), Weights: r.putFloats(r.normal(1, size, 1)...),
			Size: size, Epsilon: 1e-6}
		run := func(launch func(Product)) [][]float32 {
			n.NewResidual = r.alloc(4 * Padded(size))
			p := Product{Matrix: m, Input: r.alloc(2 * Padded(size)), Tokens: 1, Out: r.alloc(4 * Padded(rows))}
			launch(p)
			return slices.Concat(r.floats(p.Out, 1, rows), r.floats(n.NewResidual, 1, size))
		}
		r.same("fused", run(func(p Product) { r.FusedProduct(n, p, m) }), run(func(p Product) {
			r.RMSNorm(n, All(1), p.Input)
			r.skinny(p)
		}))
	})
}

func TestLayerNorm(t *testing.T) {
	const size = 1027
	r := newRig(t, weights.F16, 64)
	residual, branch, vectors := r.normal(3, size, 1), r.normal(2, size, 1), r.normal(2, size, 1)
	for i := range residual[2] {
		residual[2][i] += 100 // the mean of squares less the squared mean would lose the variance
	}
	n := Norm{Residual: r.putFloats(residual...), NewResidual: r.alloc(8 * Padded(size)),
		Branch:  r.putFloats(branch...),
		Weights: r.putFloats(vectors[0]), Size: size, Epsilon: 1e-12}
	picks, plan, out := []int32{2, 0}, r.newPlan(3, 2, 1), r.alloc(4*Padded(size))
	list := plan.SampledRows(picks)
	r.Fetch(plan)
	r.LayerNorm(n, r.putFloats(vectors[1]), list, out)

	for i, pick := range picks {
		x := plus(wide(residual[pick]), branch[i])
		mean := dot(x, slices.Repeat([]float64{1.0 / size}, size))
		for j := range x {
			x[j] -= mean
		}
		want := plus(rmsNorm(x, vectors[0], 1e-12), vectors[1])
		r.near("f32", r.floats(n.NewResidual, 2, size)[i], want, 1e-4)
		r.near("f16", r.halves(out, 2, size)[i], want, 6e-4)
	}
}
