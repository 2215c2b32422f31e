package vector

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	f64 "gonum.org/v1/gonum/floats"

	"assay/engines/internal/weights"
)

func eachKernelSet(t *testing.T, test func(t *testing.T, random *rand.Rand, arena *Arena)) {
	fastest := kernels
	defer func() { kernels = fastest }()
	for name, set := range map[string]kernelSet{portable.name: portable, fastest.name: fastest} {
		kernels = set
		t.Run(name, func(t *testing.T) {
			var arena Arena
			defer arena.Close()
			test(t, rand.New(rand.NewPCG(1, 2)), &arena)
		})
	}
}

func normal(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func wide(values []float32) (out []float64) {
	for _, value := range values {
		out = append(out, float64(value))
	}
	return out
}

func near(t *testing.T, what string, got float32, want, tolerance float64) {
	if !(math.Abs(float64(got)-want) <= tolerance*(1+math.Abs(want))) {
		t.Helper()
		t.Fatalf("%s is %g, want %g", what, got, want)
	}
}

func TestProductsAreRightAndTheSameForOneTokenAndMany(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, random *rand.Rand, arena *Arena) {
		one, three := NewPool(1), NewPool(3)
		defer one.Close()
		defer three.Close()
		for _, format := range []weights.Format{weights.F16, weights.Int8} {
			for _, size := range [][3]int{
				{1, 1, 1}, {31, 33, 2}, {64, 64, 3}, {33, 193, 4}, {70, 420, 5}, {70, 40, 6}, {170, 390, 8},
				{300, 70, 13}, {41, 200, 197},
			} {
				rows, columns, tokens := size[0], size[1], size[2]
				source := normal(random, rows*columns)
				cut := rows / 3 * columns
				m, err := arena.Pack(three, format, weights.Dense{Columns: columns, Values: source[:cut]},
					weights.Dense{Columns: columns, Values: source[cut:]})
				if err != nil {
					t.Fatal(err)
				}
				in, bias, out := normal(random, tokens*columns), normal(random, rows), make([]float32, tokens*rows+1)
				out[tokens*rows] = 7
				three.Multiply(out, m, in, bias)
				near(t, "what follows the output", out[tokens*rows], 7, 0)

				kept, alone := make([]float32, rows*columns), make([]float32, rows)
				for row := range rows {
					m.Row(row, kept[row*columns:])
				}
				for i, weight := range kept {
					near(t, "a kept weight", weight, float64(source[i]),
						map[weights.Format]float64{weights.F16: 0x1p-11, weights.Int8: 0.02}[format])
				}
				matrix, inputs := wide(kept), wide(in)
				for token := range tokens {
					one.Multiply(alone, m, in[token*columns:][:columns], bias)
					if !slices.Equal(alone, out[token*rows:][:rows]) {
						t.Fatalf("%s %v: token %d gives other bits alone", format, size, token)
					}
					for row, got := range alone {
						near(t, "an output", got, float64(bias[row])+
							f64.Dot(matrix[row*columns:][:columns], inputs[token*columns:][:columns]), 1e-4)
					}
				}
			}
		}
	})
}

func TestAttentionIsRightAndTheSameForOneQueryAndMany(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, random *rand.Rand, arena *Arena) {
		const positions, head, scale = 75, 1, 0.4
		for _, size := range []int{2, 22, 64, 80} {
			cache, err := arena.NewCache(6, 2, size)
			if err != nil {
				t.Fatal(err)
			}
			pages := []int32{4, 0, 5, 2, 1}
			halved := func(values []float32) []float32 {
				for i, value := range values {
					values[i] = weights.FromHalf(weights.ToHalf(value))
				}
				return values
			}
			var keys, values [][]float64
			for position := range len(pages) * PageTokens {
				key, value := normal(random, size), normal(random, size)
				if position >= positions {
					key[0], value[0] = float32(math.NaN()), float32(math.Inf(1))
				}
				cache.Store(pages, position, head, key, value)
				keys, values = append(keys, wide(halved(key))), append(values, wide(halved(value)))
			}
			var scratch Scratch
			for round := range 10 * MaxQueries {
				queries := make([]Query, 1+round%MaxQueries)
				for i := range queries {
					end := 1 + random.IntN(positions)
					queries[i] = Query{
						In: normal(random, size), Out: make([]float32, size),
						First: random.IntN(end) * (round % 2), End: end,
					}
				}
				cache.Attend(&scratch, pages, head, scale, queries)
				for _, q := range queries {
					scores, want := []float64{}, make([]float64, size)
					for _, key := range keys[q.First:q.End] {
						scores = append(scores, scale*f64.Dot(wide(q.In), key))
					}
					total := f64.LogSumExp(scores)
					for i, score := range scores {
						f64.AddScaled(want, math.Exp(score-total), values[q.First+i])
					}
					for i := range want {
						near(t, "an output", q.Out[i], want[i], 1e-5)
					}
					together := slices.Clone(q.Out)
					cache.Attend(&scratch, pages, head, scale, []Query{q})
					if !slices.Equal(q.Out, together) {
						t.Fatalf("positions %d to %d give other bits alone", q.First, q.End)
					}
				}
			}
		}
	})
}

func TestRowKernelsFollowTheirFormulas(t *testing.T) {
	eachKernelSet(t, func(t *testing.T, random *rand.Rand, _ *Arena) {
		for _, count := range []int{1, 7, 8, 29} {
			x, y := normal(random, count), normal(random, count)
			copy(x[count/2+1:], []float32{-200, 200, 0, -20, 9})
			size := math.Sqrt(f64.Dot(wide(x), wide(x))/float64(count) + 0.25)
			for name, kernel := range map[string]struct {
				run  func(out, x, y []float32)
				want func(x, y float64) float64
			}{
				"norm": {func(out, x, y []float32) { RMSNorm(out, x, y, 0.25) }, func(x, y float64) float64 {
					return x / size * y
				}},
				"add": {func(out, x, y []float32) { copy(out, x); Add(out, y) }, func(x, y float64) float64 {
					return x + y
				}},
				"SiLU": {GateSiLU, func(x, y float64) float64 { return x / (1 + math.Exp(-x)) * y }},
				"GELU": {GateGELU, func(x, y float64) float64 {
					return x / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(x+0.044715*x*x*x))) * y
				}},
			} {
				out := append(make([]float32, count), 7)
				kernel.run(out[:count], x, y)
				near(t, "what follows "+name, out[count], 7, 0)
				for i := range x {
					near(t, name, out[i], kernel.want(float64(x[i]), float64(y[i])), 1e-6)
				}
			}
		}
	})
}

func TestAPoolRunsEachTaskOnceAndAThreadOneAtATime(t *testing.T) {
	pool := NewPool(4)
	defer pool.Close()
	busy := make([]atomic.Bool, pool.Threads())
	for tasks := range 200 {
		runs := make([]int, tasks)
		pool.Each(tasks, func(thread, task int) {
			if busy[thread].Swap(true) {
				t.Errorf("thread %d runs two tasks", thread)
			}
			runs[task]++
			busy[thread].Store(false)
		})
		if slices.ContainsFunc(runs, func(n int) bool { return n != 1 }) {
			t.Fatalf("the tasks ran %v times", runs)
		}
	}
}

func TestIdleWorkersSleepAndWakeForAJob(t *testing.T) {
	pool := NewPool(2)
	defer pool.Close()
	for pool.sleepers.Load() == 0 {
		yieldCPU()
	}
	// Neither task can end unless both run at once.
	meet := make(chan int)
	pool.Each(2, func(thread, task int) {
		if task == 0 {
			meet <- thread
		} else if <-meet == thread {
			t.Error("both tasks have one thread")
		}
	})
}
