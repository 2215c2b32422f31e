package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"assay/engines/internal/encoder/backendtest"
	"assay/engines/internal/encoder/model"
)

// No size here divides by that of a vector or a tile.
var odd = model.Shape{Hidden: 42, MLP: 37, Heads: 2, Vocabulary: 50, Positions: 300, Labels: 3, Epsilon: 1e-12}

func randomRows(seed uint64, lengths ...int) (rows []model.Row) {
	random := rand.New(rand.NewPCG(seed, 0))
	for _, length := range lengths {
		var row model.Row
		for range length {
			row.Tokens, row.Positions = append(row.Tokens, random.Int32N(50)), append(row.Positions, random.Int32N(300))
		}
		rows = append(rows, row)
	}
	return rows
}

func start(t testing.TB, m *model.Model, instances, threads int) *Backend {
	b, err := New(m, model.Limits{Batch: 16, Tokens: m.Positions, Instances: instances}, threads)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { b.Close() })
	return b
}

func logitsOf(t testing.TB, b *Backend, instance int, rows []model.Row) []float32 {
	logits := make([]float32, len(rows)*b.instances[0].together.Labels)
	if err := b.Run(instance, rows, logits); err != nil {
		t.Fatal(err)
	}
	return logits
}

func TestBackend(t *testing.T) {
	backendtest.Run(t, func(_ *testing.T, m *model.Model, limits model.Limits) (model.Backend, error) {
		return New(m, limits, 2)
	})
}

func TestLogitsFollowTheDefinition(t *testing.T) {
	defer func(fastest kernelSet) { kernels = fastest }(kernels)
	even := model.Shape{
		Hidden: 32, MLP: 64, Heads: 1, Vocabulary: 50, Positions: 300, Labels: 2, Epsilon: 0.1,
		PoolActivation: model.Tanh,
	}
	for _, kernels = range []kernelSet{kernels, portable} {
		for layers, shape := range map[int]model.Shape{3: odd, 2: even} {
			m, rows := model.Random(shape, layers, 5), randomRows(1, 1, 2, 7, 16, 33)
			got := logitsOf(t, start(t, m, 1, 2), 0, rows)
			for r, row := range rows {
				for i, want := range backendtest.Reference(m, row) {
					if logit := got[r*m.Labels+i]; !(math.Abs(float64(logit)-want) < 2e-5) {
						t.Errorf("%+v, %d tokens: logit %d is %v, want %v", shape, len(row.Tokens), i, logit, want)
					}
				}
			}
		}
	}
}

func TestARowDoesNotDependOnItsBatchOrThreads(t *testing.T) {
	m, rows := model.Random(odd, 2, 5), randomRows(2, 1, 3, 17, 100, 130, 200, 290)
	single, several := start(t, m, 1, 1), start(t, m, 2, 5)
	random := rand.New(rand.NewPCG(3, 3))
	var alone [][]float32
	for _, row := range rows {
		alone = append(alone, logitsOf(t, single, 0, []model.Row{row}))
	}
	for round := range 10 {
		var batch []model.Row
		var want []float32
		for _, r := range random.Perm(len(rows))[:1+random.IntN(len(rows))] {
			batch, want = append(batch, rows[r]), append(want, alone[r]...)
		}
		if got := logitsOf(t, several, round%2, batch); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestGELUIsTheExactOne(t *testing.T) {
	var x []float32
	for value := float32(-30); value < 30; value += 0.003 {
		x = append(x, value)
	}
	got := append(slices.Clone(x), float32(math.NaN()))
	kernels.gelu(got)
	for i, value := range x {
		if want := float64(value) / 2 *
			math.Erfc(-float64(value)/math.Sqrt2); !(math.Abs(float64(got[i])-want) < 1e-6) {
			t.Fatalf("gelu(%v) = %v, want %v", value, got[i], want)
		}
	}
	if last := got[len(x)]; !math.IsNaN(float64(last)) {
		t.Errorf("NaN became %v", last)
	}
}

func BenchmarkBatchOf16(b *testing.B) {
	for _, shape := range []string{"tiny", "small", "distilbert"} {
		b.Run(shape, func(b *testing.B) {
			m, _ := model.Synthetic(shape)
			backend, rows := start(b, m, 1, 0), randomRows(1, slices.Repeat([]int{256}, 16)...)
			for b.Loop() {
				logitsOf(b, backend, 0, rows)
			}
			b.ReportMetric(float64(16*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
