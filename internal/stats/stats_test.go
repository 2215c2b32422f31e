package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAWeightCountsAsThatManyValues(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, heaviest := range []int64{3, keepLimit / 4} {
		weights := map[float64]int64{}
		var values []float64
		for range 30 {
			value, weight := random.Float64(), random.Int64N(heaviest)
			weights[value], values = weight, append(values, slices.Repeat([]float64{value}, int(weight))...)
		}
		selection := NewSelection(0.5, 0.99)
		for done := false; !done; done = selection.EndPass() {
			for value, weight := range weights {
				selection.AddTimes(value, weight)
			}
		}
		slices.Sort(values)
		sum := 0.0
		for _, value := range values {
			sum += value
		}
		if selection.Quantile(0.5) != Quantile(values, 0.5) || selection.Quantile(0.99) != Quantile(values, 0.99) ||
			math.Abs(selection.Mean()-sum/float64(len(values))) > 1e-9 {
			t.Errorf("with weights below %d: median %v, mean %v", heaviest, selection.Quantile(0.5), selection.Mean())
		}
	}
}

func TestSelectionEqualsSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	shapes := map[string]func() float64{
		"log-normal":       func() float64 { return math.Exp(random.NormFloat64()) },
		"both signs":       func() float64 { return random.NormFloat64() * 1e9 },
		"all equal":        func() float64 { return 0 },
		"three values":     func() float64 { return float64(random.IntN(3)) },
		"neighbouring":     func() float64 { return math.Float64frombits(math.Float64bits(1) + random.Uint64N(3)) },
		"every magnitude":  func() float64 { return math.Ldexp(random.NormFloat64(), random.IntN(2000)-1000) },
		"one narrow range": func() float64 { return 1 + random.Float64()*1e-7 },
	}
	quantiles := []float64{0, 0.5, 0.9, 0.95, 0.99, 1}
	for name, draw := range shapes {
		for _, n := range []int{1, 2, 7, keepLimit, keepLimit + 1, 4 * keepLimit} {
			values := make([]float64, n)
			for i := range values {
				values[i] = draw()
			}
			selection, passes := NewSelection(quantiles...), 0
			for done := false; !done; passes++ {
				for _, value := range values {
					selection.Add(value)
				}
				done = selection.EndPass()
			}
			if passes > 4 || selection.Count() != int64(n) {
				t.Errorf("%s, n=%d: %d passes counted %d", name, n, passes, selection.Count())
			}
			slices.Sort(values)
			for _, q := range quantiles {
				if got, want := selection.Quantile(q), Quantile(values, q); got != want {
					t.Errorf("%s, n=%d: quantile %v is %v, want %v", name, n, q, got, want)
				}
			}
		}
	}
}

func TestExpectedQuantilesSpareAPassAndChangeNothing(t *testing.T) {
	random, quantiles := rand.New(rand.NewPCG(3, 4)), []float64{0.5, 0.9, 0.99, 1}
	for name, c := range map[string]struct {
		spread float64
		guess  func(right float64) float64
		passes int
	}{
		"right":                  {0.3, func(right float64) float64 { return right }, 1},
		"slightly wrong":         {0.3, func(right float64) float64 { return right * (1 + 1e-12) }, 1},
		"wrong":                  {0.3, func(right float64) float64 { return right * 1.01 }, 2},
		"no number":              {0.3, func(float64) float64 { return math.NaN() }, 2},
		"right, in a dense mass": {1e-7, func(right float64) float64 { return right }, 2},
	} {
		values := make([]float64, 5*keepLimit+1)
		for i := range values {
			values[i] = 1.3 * math.Exp(c.spread*random.NormFloat64())
		}
		sorted, selection, passes := slices.Sorted(slices.Values(values)), NewSelection(quantiles...), 0
		for _, q := range quantiles {
			selection.Expect(c.guess(Quantile(sorted, q)))
		}
		for done := false; !done; passes++ {
			selection.Add(values...)
			done = selection.EndPass()
		}
		for _, q := range quantiles {
			if got, want := selection.Quantile(q), Quantile(sorted, q); got != want || passes != c.passes {
				t.Errorf("%s: after %d passes quantile %v is %v, want %v", name, passes, q, got, want)
			}
		}
	}
}

func TestQuantileInterpolatesLinearly(t *testing.T) {
	for q, want := range map[float64]float64{0: 10, 0.5: 25, 0.9: 65, 1: 80} {
		if got := Quantile([]float64{10, 20, 30, 80}, q); math.Abs(got-want) > 1e-9 {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
}

func TestMedianIntervalUsesTheTabulatedRanks(t *testing.T) {
	// The sign test's 95% ranks; zero where no interval reaches 95%.
	for n, rank := range map[int]int{1: 0, 5: 0, 6: 1, 8: 1, 9: 2, 12: 3, 20: 6, 100: 40} {
		values := make([]float64, n)
		for i := range values {
			values[i] = float64(n - i)
		}
		got := Summarise(values)
		low := float64(max(rank, 1))
		if got.Confident != (rank > 0) || got.Low != low || got.High != float64(n+1)-low {
			t.Errorf("n=%d: %+v, want rank %d", n, got, rank)
		}
		if values[0] != float64(n) {
			t.Errorf("n=%d: the caller's order was lost", n)
		}
	}
}

// coverage is how often, in many simulated runs, an interval holds the truth.
func coverage(holds func(*rand.Rand) bool) float64 {
	const runs = 10_000 // so that the share is known to about 0.2%
	random, held := rand.New(rand.NewPCG(3, 4)), 0
	for range runs {
		if holds(random) {
			held++
		}
	}
	return float64(held) / runs
}

func TestMedianIntervalCoversWhateverTheDistribution(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) float64{
		"normal": (*rand.Rand).NormFloat64,
		"skewed": func(r *rand.Rand) float64 { return r.ExpFloat64() - math.Ln2 },
		"Cauchy": func(r *rand.Rand) float64 { return r.NormFloat64() / r.NormFloat64() },
	} {
		for n, exact := range map[int]float64{6: 0.96875, 9: 0.9609, 17: 0.9510, 30: 0.9572} {
			got := coverage(func(r *rand.Rand) bool {
				values := make([]float64, n)
				for i := range values {
					values[i] = draw(r)
				}
				summary := Summarise(values)
				return summary.Low <= 0 && 0 <= summary.High
			})
			if math.Abs(got-exact) > 0.007 {
				t.Errorf("%s, n=%d: covered %.4f, want %.4f", name, n, got, exact)
			}
		}
	}
}

func TestRatioIntervalsCoverTheTrueRatio(t *testing.T) {
	const truth = 1.3
	for _, c := range []struct {
		name               string
		estimate           func(of, over []float64) LogRatio
		nOf, nOver         int
		noiseOf, drift     float64
		leastCover, atMost float64
	}{
		{"paired, n=2", PairedRatio, 2, 2, 0.03, 0, 0.943, 0.957},
		{"paired, with drift between rounds", PairedRatio, 6, 6, 0.03, 0.3, 0.943, 0.957},
		{"Welch, n=2", WelchRatio, 2, 2, 0.03, 0, 0.943, 0.99},
		{"Welch, unequal noise and n", WelchRatio, 6, 10, 0.15, 0, 0.94, 0.96},
	} {
		got := coverage(func(r *rand.Rand) bool {
			var of, over []float64
			for i := range c.nOver {
				round := c.drift * r.NormFloat64()
				over = append(over, 100*math.Exp(round+0.03*r.NormFloat64()))
				if i < c.nOf {
					of = append(of, 100*truth*math.Exp(round+c.noiseOf*r.NormFloat64()))
				}
			}
			_, low, high := c.estimate(of, over).Interval(0.95)
			return low <= truth && truth <= high
		})
		if got < c.leastCover || got > c.atMost {
			t.Errorf("%s: covered %.4f, want %v to %v", c.name, got, c.leastCover, c.atMost)
		}
	}
}

func TestRatioOfValuesThatNeverVaryIsExact(t *testing.T) {
	for _, estimate := range []func(of, over []float64) LogRatio{PairedRatio, WelchRatio} {
		if value, low, high := estimate([]float64{5, 5}, []float64{5, 5}).Interval(0.95); value != 1 ||
			low != 1 || high != 1 {
			t.Errorf("got %v in [%v, %v]", value, low, high)
		}
	}
}

func TestEnoughForATail(t *testing.T) {
	for q, want := range map[float64]int64{0.5: 6, 0.9: 36, 0.95: 72, 0.99: 368} {
		if got := EnoughFor(q); got != want {
			t.Errorf("EnoughFor(%v) = %d, want %d", q, got, want)
		}
	}
}
