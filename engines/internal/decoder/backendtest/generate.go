package backendtest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"assay/engines/internal/decoder/model"
	"assay/engines/internal/weights"
)

// OddModel has no size that is a multiple of a tile.
func OddModel(architecture model.Architecture, layers int) *model.Model {
	recipe := model.Recipe{Architecture: architecture, Layers: layers, Untied: architecture == model.Llama, Seed: 7,
		Shape: model.Shape{Hidden: 44, MLP: 38, Heads: 3, KVHeads: 1, HeadSize: 20, Vocabulary: 75, Positions: 128}}
	if architecture == model.Gemma3 {
		recipe.Window = 6
	}
	return model.Random(recipe)
}

// LimitsFor has two pages for each sequence of a batch.
func LimitsFor(format weights.Format, batch, chunk int) model.Limits {
	return model.Limits{Format: format, Pages: 2 * batch, Batch: batch, Chunk: chunk, Context: 2 * model.PageTokens}
}

// Reply is the tokens that a prompt was continued with, and the logits of each.
type Reply struct {
	Tokens []int32
	Logits [][]float32
}

// Generate is a small scheduler: each step decodes all that it can, and prefills up to chunk tokens.
func Generate(
	t *testing.T, b model.Backend, vocabulary int, prompts [][]int32, chunk, length int, seed uint64,
) []Reply {
	t.Helper()
	replies, done := make([]Reply, len(prompts)), make([]int, len(prompts))
	pages := rand.New(rand.NewPCG(seed, 0)).Perm(2 * len(prompts))
	for {
		var step model.Step
		var decoding, prefilling []int
		room := chunk
		for i, prompt := range prompts {
			span := model.Span{
				Start: done[i], Pages: []int32{int32(pages[2*i]), int32(pages[2*i+1])},
				Logits: make([]float32, vocabulary),
			}
			if n := min(room, len(prompt)-done[i]); n > 0 {
				span.Tokens, span.Sample, room = prompt[done[i]:][:n], done[i]+n == len(prompt), room-n
				step.Prefill, prefilling = append(step.Prefill, span), append(prefilling, i)
			} else if have := len(replies[i].Tokens); have > 0 && have < length {
				span.Tokens, span.Sample = replies[i].Tokens[have-1:], true
				step.Decode, decoding = append(step.Decode, span), append(decoding, i)
			}
			done[i] += len(span.Tokens)
		}
		owners, spans := slices.Concat(decoding, prefilling), slices.Concat(step.Decode, step.Prefill)
		if len(spans) == 0 {
			return replies
		}
		tokens, err := b.Run(step)
		if err != nil {
			t.Fatal(err)
		}
		for i, span := range spans {
			if r := &replies[owners[i]]; span.Sample {
				r.Tokens, r.Logits = append(r.Tokens, tokens[i]), append(r.Logits, span.Logits)
			} else if tokens[i] != -1 {
				t.Fatalf("a span that is not sampled has the token %d", tokens[i])
			}
		}
	}
}

// Prompts are seeded, and have the given lengths.
func Prompts(vocabulary int, lengths ...int) (prompts [][]int32) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, length := range lengths {
		prompt := make([]int32, length)
		for i := range prompt {
			prompt[i] = random.Int32N(int32(vocabulary))
		}
		prompts = append(prompts, prompt)
	}
	return prompts
}
