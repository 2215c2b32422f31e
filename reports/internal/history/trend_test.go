package history

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/samber/lo"

	"assay/reports/internal/format"
)

// noise draws a night's deviation, as a logarithm.
type noise func(*rand.Rand) float64

func normal(r *rand.Rand) float64 { return 0.03 * r.NormFloat64() }

// heavy is Student's t with three degrees of freedom, scaled to the same deviation.
func heavy(r *rand.Rand) float64 {
	a, b, c := r.NormFloat64(), r.NormFloat64(), r.NormFloat64()
	return normal(r) / math.Sqrt(a*a+b*b+c*c)
}

// spiky has one night in twenty that is 15% worse.
func spiky(r *rand.Rand) float64 {
	if r.IntN(20) == 0 {
		return normal(r) + math.Log(1.15)
	}
	return normal(r)
}

func simulate(r *rand.Rand, draw noise, nights, figures int, truth func(night int) float64) signal {
	s := signal{tolerance: math.Log(1.1), figures: figures}
	for night := range nights {
		s.values = append(s.values, math.Log(100*truth(night))+draw(r))
	}
	return s
}

func flat(int) float64 { return 1 }

func stepAt(first int, ratio float64) func(int) float64 {
	return func(night int) float64 {
		if night >= first {
			return ratio
		}
		return 1
	}
}

func creepOf(nightly float64) func(int) float64 {
	return func(night int) float64 { return math.Pow(nightly, float64(night)) }
}

// isWorse takes higher values to be worse.
func isWorse(s signal) bool {
	now := s.standing(s.fit(), noBaseline)
	return now.moved && now.after > now.before
}

var histories = flag.Int("histories", 200, "how many histories of each kind to simulate")

// The manual quotes these rates.
func TestErrorRatesOfHistories(t *testing.T) {
	for _, c := range []struct {
		name    string
		draw    noise
		figures int
		placed  float64
	}{
		{"normal", normal, 1, 0.95}, {"normal", normal, 8, 0.95},
		{"heavy tails", heavy, 1, 0.95}, {"heavy tails", heavy, 8, 0.95}, {"bad nights", spiky, 1, 0.85},
	} {
		r := rand.New(rand.NewPCG(16, uint64(c.figures)))
		history := func(nights int, truth func(int) float64) signal {
			return simulate(r, c.draw, nights, c.figures, truth)
		}
		expect := func(what string, least, most float64, happens func() bool) {
			share := float64(lo.Count(lo.Times(*histories, func(int) bool { return happens() }), true)) /
				float64(*histories)
			t.Logf("%s, %d figures: %s in %.1f%%", c.name, c.figures, what, 100*share)
			if share < least || share > most {
				t.Errorf("that is not from %v to %v", least, most)
			}
		}
		expect("a step is placed within a night", c.placed, 1, func() bool {
			night := 5 + r.IntN(21)
			return slices.ContainsFunc(history(30, stepAt(night, 1.1)).fit().moves(), func(m move) bool {
				return m.kind == Step && night-1 <= m.first && m.first <= night+1
			})
		})
		expect("a creep is reported as one, and stands worse", 0.95, 1, func() bool {
			s := history(30, creepOf(1.01))
			return isWorse(s) && slices.ContainsFunc(s.fit().moves(), func(m move) bool { return m.kind == Creep })
		})
		expect("a creep of 2% that starts halfway is called one", 0.85, 1, func() bool {
			s := history(30, func(night int) float64 { return creepOf(1.02)(max(night-15, 0)) })
			return slices.ContainsFunc(s.fit().moves(), func(m move) bool { return m.kind == Creep })
		})
		expect("eight nights that lose 27% stand worse", 0.95, 1, func() bool {
			return isWorse(history(8, creepOf(math.Pow(0.73, -1.0/7))))
		})
		for _, nights := range []int{30, 8} {
			expect(fmt.Sprint(nights, " flat nights raise an alarm"), 0, 0.0499, func() bool {
				return slices.Contains(lo.Times(c.figures, func(int) bool {
					s := history(nights, flat)
					return len(s.fit().moves()) > 0 || isWorse(s)
				}), true)
			})
		}
	}
}

func TestTheShapesOfAHistory(t *testing.T) {
	level := func(runs int, value float64) []float64 { return slices.Repeat([]float64{value}, runs) }
	slope := []float64{102, 104, 106, 108, 110, 112, 114, 116, 118, 120}
	for name, c := range map[string]struct {
		values [][]float64
		moves  string
		worse  bool
	}{
		"equal values":          {[][]float64{level(12, 100)}, "", false},
		"one run":               {[][]float64{{100}}, "", false},
		"two runs, far apart":   {[][]float64{{100, 130}}, "", true},
		"two runs, near":        {[][]float64{{100, 108}}, "", false},
		"a step":                {[][]float64{level(6, 100), level(6, 110)}, "step 6", true},
		"a small step":          {[][]float64{level(6, 100), level(6, 103)}, "step 6", false},
		"small steps add up":    {[][]float64{level(9, 100), level(9, 104), level(9, 108)}, "step 9 step 18", true},
		"an improvement":        {[][]float64{level(6, 100), level(6, 80)}, "step 6", false},
		"a step that was fixed": {[][]float64{level(6, 100), level(4, 130), level(1, 100)}, "step 6 step 10", false},
		"one bad night":         {[][]float64{level(6, 100), {300}, level(6, 100)}, "", false},
		"a bad last night":      {[][]float64{level(12, 100), {115}}, "step 12", true},
		"an odd first night":    {[][]float64{{70}, level(12, 100)}, "step 1", false},
		"a creep that ended":    {[][]float64{level(9, 100), slope, level(9, 122)}, "creep 9", true},
		"a creep, then a step":  {[][]float64{slope, level(9, 90)}, "creep 1 step 10", false},
	} {
		s := signal{values: format.Map(slices.Concat(c.values...), math.Log), tolerance: math.Log(1.1), figures: 3}
		moves := format.Map(s.fit().moves(), func(m move) string { return fmt.Sprint(m.kind, " ", m.first) })
		if got := strings.Join(moves, " "); got != c.moves || isWorse(s) != c.worse {
			t.Errorf("%s: got %q and %v, want %q and %v", name, got, isWorse(s), c.moves, c.worse)
		}
	}
}

func TestPiecesCoverAnyValuesAndDoNotDependOnTheUnit(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		s := simulate(r, spiky, 1+r.IntN(40), 1+r.IntN(9), stepAt(r.IntN(40), 0.5+r.Float64()))
		shifted, huge := s, s
		shifted.values = format.Map(s.values, func(value float64) float64 { return value + 20 })
		huge.values = format.Map(s.values, func(value float64) float64 { return value * 1e300 })
		ends := func(s signal) []int { return format.Map(s.fit().pieces, func(p piece) int { return p.to }) }
		if !slices.Equal(ends(s), ends(shifted)) || !slices.IsSorted(ends(s)) ||
			slices.Max(ends(s)) != len(s.values) || slices.Max(ends(huge)) != len(s.values) {
			t.Fatalf("%v ends at %v, and shifted at %v", s.values, ends(s), ends(shifted))
		}
	}
}

// A tail may vary far more from night to night than within one.
func TestSingleRunsAreHeldAgainstTheNoiseBetweenRuns(t *testing.T) {
	t.Parallel()
	const histories = 500
	for _, c := range []struct{ nights, baseline, mostAlarms int }{{8, noBaseline, 30}, {30, 10, 10}} {
		random, alarms := rand.New(rand.NewPCG(3, 4)), 0
		for range histories {
			s := signal{tolerance: math.Log1p(0.1), withinRuns: 0.02, figures: 3}
			for range c.nights {
				s.values = append(s.values, 0.2*random.NormFloat64())
			}
			if now := s.standing(s.fit(), c.baseline); now.moved && now.after > now.before {
				alarms++
			}
		}
		t.Logf("%d of %d flat histories of %d nights stand worse", alarms, histories, c.nights)
		if alarms > c.mostAlarms {
			t.Error("that is too many")
		}
	}
}
