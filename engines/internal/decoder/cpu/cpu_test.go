package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"assay/engines/internal/decoder/backendtest"
	"assay/engines/internal/decoder/model"
	"assay/engines/internal/weights"
)

// No size is a multiple of a tile, and a window is shorter than a prompt.
var recipes = []model.Recipe{
	{
		Architecture: model.Llama, Layers: 2, Untied: true,
		Shape: model.Shape{Hidden: 45, MLP: 203, Heads: 7, KVHeads: 1, HeadSize: 10, Vocabulary: 131},
	},
	{
		Architecture: model.Qwen3, Layers: 2,
		Shape: model.Shape{Hidden: 70, MLP: 50, Heads: 3, KVHeads: 3, HeadSize: 32, Vocabulary: 97},
	},
	{
		Architecture: model.Gemma3, Layers: 3, Window: 19,
		Shape: model.Shape{Hidden: 38, MLP: 66, Heads: 4, KVHeads: 2, HeadSize: 22, Vocabulary: 101},
	},
}

func eachModel(t *testing.T, test func(t *testing.T, m *model.Model, format weights.Format)) {
	for _, recipe := range recipes {
		for _, format := range []weights.Format{weights.F16, weights.Int8} {
			t.Run(string(recipe.Architecture)+"/"+string(format), func(t *testing.T) {
				test(t, model.Random(recipe), format)
			})
		}
	}
}

func limitsOf(format weights.Format) model.Limits {
	return model.Limits{Format: format, Pages: 64, Batch: 16, Chunk: 512, Context: 256}
}

func start(t testing.TB, m *model.Model, format weights.Format, threads int) *Backend {
	t.Helper()
	return startWith(t, m, limitsOf(format), threads)
}

func startWith(t testing.TB, m *model.Model, limits model.Limits, threads int) *Backend {
	t.Helper()
	b, err := New(m, limits, threads)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func run(t testing.TB, b *Backend, step model.Step) []int32 {
	t.Helper()
	chosen, err := b.Run(step)
	if err != nil {
		t.Fatal(err)
	}
	return chosen
}

func randomTokens(random *rand.Rand, count, vocabulary int) []int32 {
	tokens := make([]int32, count)
	for i := range tokens {
		tokens[i] = random.Int32N(int32(vocabulary))
	}
	return tokens
}

func pagesFrom(first, count int) (pages []int32) {
	for page := range count {
		pages = append(pages, int32(first+page))
	}
	return pages
}

// oneByOne gives the logits after each token of a sequence that has the back end to itself.
func oneByOne(t testing.TB, b *Backend, tokens []int32) (all [][]float32) {
	for i := range tokens {
		logits := make([]float32, b.Vocabulary)
		run(t, b, model.Step{
			Decode: []model.Span{{
				Tokens: tokens[i : i+1], Start: i, Pages: pagesFrom(0, 16), Sample: true, Logits: logits,
			}},
		})
		all = append(all, logits)
	}
	return all
}

func TestBackend(t *testing.T) {
	with := func(threads int) backendtest.Start {
		return func(t *testing.T, m *model.Model, limits model.Limits) model.Backend {
			return startWith(t, m, limits, threads)
		}
	}
	backendtest.Run(t, with(1), with(3))
}

func TestLogitsAreThoseOfThePlainFormulas(t *testing.T) {
	eachModel(t, func(t *testing.T, m *model.Model, format weights.Format) {
		tokens := randomTokens(rand.New(rand.NewPCG(1, 1)), 40, m.Vocabulary)
		want := reference{m, format}.logits(tokens)
		for position, logits := range oneByOne(t, start(t, m, format, 1), tokens) {
			for id, logit := range logits {
				// A key that lies halfway between two f16 values may round either way.
				if !(math.Abs(float64(logit)-want[position][id]) <= 5e-3) {
					t.Fatalf("position %d, token %d: the logit is %g, want %g", position, id, logit, want[position][id])
				}
			}
		}
	})
}

func TestNoBitDependsOnBatchChunksPagesOrThreads(t *testing.T) {
	type sequence struct {
		tokens, pages []int32
		alone         [][]float32
		done          int
	}
	eachModel(t, func(t *testing.T, m *model.Model, format weights.Format) {
		random, alone := rand.New(rand.NewPCG(2, 2)), start(t, m, format, 1)
		sequences := make([]sequence, 8)
		for i := range sequences {
			tokens := randomTokens(random, 1+random.IntN(80), m.Vocabulary)
			sequences[i] = sequence{tokens: tokens, alone: oneByOne(t, alone, tokens)}
		}
		for round, longest := range []int{3, 20, 64} {
			b, free := start(t, m, format, round+1), pagesFrom(0, 64)
			random.Shuffle(len(free), func(i, j int) { free[i], free[j] = free[j], free[i] })
			for i := range sequences {
				sequences[i].pages, sequences[i].done = free[8*i:][:8], 0
			}
			for slices.ContainsFunc(sequences, func(s sequence) bool { return s.done < len(s.tokens) }) {
				var step model.Step
				var decoded, prefilled [][]float32
				for _, i := range random.Perm(len(sequences)) {
					s := &sequences[i]
					count := min(random.IntN(longest+1), len(s.tokens)-s.done)
					if count == 0 {
						continue
					}
					span := model.Span{
						Tokens: s.tokens[s.done:][:count], Start: s.done, Pages: s.pages, Sample: true,
						Logits: make([]float32, m.Vocabulary),
					}
					s.done += count
					if count == 1 {
						step.Decode, decoded = append(step.Decode, span), append(decoded, s.alone[s.done-1])
					} else {
						span.Sample = random.IntN(3) > 0
						step.Prefill, prefilled = append(step.Prefill, span), append(prefilled, s.alone[s.done-1])
					}
				}
				chosen, want := run(t, b, step), slices.Concat(decoded, prefilled)
				for i, span := range slices.Concat(step.Decode, step.Prefill) {
					best := int32(-1)
					if span.Sample {
						best = int32(slices.Index(want[i], slices.Max(want[i])))
					}
					if chosen[i] != best || span.Sample && !slices.Equal(span.Logits, want[i]) {
						t.Fatalf("%d tokens from position %d give token %d and logits %v; alone, %d and %v",
							len(span.Tokens), span.Start, chosen[i], span.Logits[:3], best, want[i][:3])
					}
				}
			}
		}
	})
}

func TestSequencesShareThePagesOfAPrefix(t *testing.T) {
	m := model.Random(recipes[2])
	b, tokens := start(t, m, weights.F16, 2), randomTokens(rand.New(rand.NewPCG(3, 3)), 50, m.Vocabulary)
	want := oneByOne(t, b, tokens)
	first := model.Span{
		Tokens: tokens[32:], Start: 32, Pages: []int32{0, 1, 40, 41}, Sample: true,
		Logits: make([]float32, m.Vocabulary),
	}
	second := model.Span{
		Tokens: tokens[16:37], Start: 16, Pages: []int32{0, 31, 30}, Sample: true,
		Logits: make([]float32, m.Vocabulary),
	}
	run(t, b, model.Step{Prefill: []model.Span{first, second}})
	if !slices.Equal(first.Logits, want[49]) || !slices.Equal(second.Logits, want[36]) {
		t.Error("a prefix's pages give other logits than computing it does")
	}
}

func TestOverflowIsAnErrorAndSpoilsNoLaterSequence(t *testing.T) {
	const huge = 5
	m := model.Random(recipes[0])
	// Only one token has the first element, and the values take it far beyond f16.
	embedding := dense(m.Embedding)
	for id := range m.Vocabulary {
		embedding.Values[id*m.Hidden] = 0
	}
	embedding.Values[huge*m.Hidden] = 1
	m.Embedding, m.Layers[0].AttentionNorm[0] = embedding, 1e9

	b, good := start(t, m, weights.F16, 1), []int32{1, 2, 3}
	want := oneByOne(t, b, good)
	_, err := b.Run(model.Step{
		Prefill: []model.Span{{Tokens: slices.Repeat([]int32{huge}, 16), Pages: []int32{0}, Sample: true}},
	})
	if err == nil || !strings.Contains(err.Error(), "after position 15 are not finite") {
		t.Fatalf("the error is %v", err)
	}
	if got := oneByOne(t, b, good); !slices.EqualFunc(got, want, slices.Equal) {
		t.Error("what a page held before changes the logits")
	}
}

func TestATieGoesToTheLowestToken(t *testing.T) {
	if best, finite := greedy([]float32{-1, 2, 0, 2}); best != 1 || !finite {
		t.Errorf("greedy gives %d, %v", best, finite)
	}
}

func TestWhatCannotRunIsRefused(t *testing.T) {
	m := model.Random(recipes[0])
	b, err := New(m, limitsOf(weights.F16), 2)
	if err != nil {
		t.Fatal(err)
	}
	_, outside := b.Run(model.Step{Decode: []model.Span{{Tokens: []int32{1}, Pages: []int32{64}}}})
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
	_, closed := b.Run(model.Step{})
	_, format := New(m, limitsOf("int4"), 1)
	_, empty := New(m, model.Limits{Format: weights.F16}, 1)
	down := dense(m.Layers[1].Down)
	down.Name, down.Values[down.Columns+2] = "down", 1e5
	m.Layers[1].Down = down
	_, large := New(m, limitsOf(weights.F16), 2)

	for want, err := range map[string]error{
		"a page outside the cache of 64": outside, "is closed": closed, `no weight format "int4"`: format,
		"Pages:0": empty,
		"down: the weight at row 1, column 2 is 100000, too large for f16": large,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func dense(m weights.Matrix) weights.Dense {
	rows, columns := m.Size()
	d := weights.Dense{Columns: columns, Values: make([]float32, rows*columns)}
	for i := range rows {
		m.Row(i, d.Values[i*columns:][:columns])
	}
	return d
}
