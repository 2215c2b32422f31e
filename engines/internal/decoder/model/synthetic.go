package model

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"assay/engines/internal/weights"
)

// Recipe describes a model with random weights.
type Recipe struct {
	Architecture Architecture
	// Shape needs only its sizes. The rest, where zero, is as the architecture has it.
	Shape
	Layers int
	// Window, if set, is that of all layers but every GlobalEvery-th (by default, every second).
	Window, GlobalEvery int
	Untied              bool
	Seed                uint64
}

var synthetic = map[string]Recipe{
	"tiny": {Architecture: Qwen3, Layers: 2,
		Shape: Shape{Hidden: 64, MLP: 128, Heads: 2, KVHeads: 1, HeadSize: 32, Vocabulary: 512, Positions: 32768}},
	"smollm2-135m": {Architecture: Llama, Layers: 30,
		Shape: Shape{
			Hidden: 576, MLP: 1536, Heads: 9, KVHeads: 3, HeadSize: 64, Vocabulary: 49152, Positions: 8192,
			Epsilon: 1e-5,
		}},
	"qwen3-0.6b": {Architecture: Qwen3, Layers: 28,
		Shape: Shape{
			Hidden: 1024, MLP: 3072, Heads: 16, KVHeads: 8, HeadSize: 128, Vocabulary: 151936, Positions: 32768,
		}},
	"gemma3-27b": {Architecture: Gemma3, Layers: 62, Window: 1024, GlobalEvery: 6,
		Shape: Shape{
			Hidden: 5376, MLP: 21504, Heads: 32, KVHeads: 16, HeadSize: 128, Vocabulary: 262208, Positions: 131072,
			ScoreScale: inverseRoot(168),
		}},
}

// Synthetic gives seeded random weights in a named shape. They cost nothing until a back end reads them.
func Synthetic(name string) (*Model, error) {
	recipe, ok := synthetic[name]
	if !ok {
		return nil, fmt.Errorf("there is no synthetic model %q; there are %s", name,
			strings.Join(slices.Sorted(maps.Keys(synthetic)), ", "))
	}
	return Random(recipe), nil
}

// Random makes a model of any shape whose activations keep their size through the layers,
// and whose next token depends on the context.
func Random(r Recipe) *Model {
	d := design{Shape: r.Shape, architecture: r.Architecture, tied: !r.Untied, layers: make([]Layer, r.Layers)}
	if r.Architecture == Gemma3 {
		d.Activation = GELUTanh
		d.EmbeddingScale = cmp.Or(d.EmbeddingScale, float32(math.Sqrt(float64(d.Hidden))))
	}
	d.EmbeddingScale = cmp.Or(d.EmbeddingScale, 1)
	d.Epsilon = cmp.Or(d.Epsilon, 1e-6)
	d.ScoreScale = cmp.Or(d.ScoreScale, inverseRoot(float64(d.HeadSize)))

	global, local := plainFrequencies(1e6, d.HeadSize), plainFrequencies(1e4, d.HeadSize)
	for i := range d.layers {
		d.layers[i] = Layer{Frequencies: global}
		if r.Window > 0 && (i+1)%cmp.Or(r.GlobalEvery, 2) != 0 {
			d.layers[i] = Layer{Frequencies: local, Window: r.Window}
		}
	}
	return d.build(randomTensors{design: d, seed: r.Seed})
}

func inverseRoot(x float64) float32 { return float32(1 / math.Sqrt(x)) }

type randomTensors struct {
	design
	seed uint64
}

// Attention that averages over the context gives every position the same output,
// and a deep model then repeats one token.
// So queries are large enough to choose among keys, and attention adds less to the residual than the MLP does.
const (
	queryGain     = 2
	attentionGain = 0.5
	logitGain     = 2
)

func (r randomTensors) matrix(name string, rows, columns int) weights.Matrix {
	gain := 1.0
	switch {
	case name == "embed_tokens" || name == "lm_head":
		return weights.Synthetic{
			Name: name, Seed: r.seed, Rows: rows, Columns: columns, Deviation: 1 / r.EmbeddingScale,
		}
	case strings.HasSuffix(name, "q_proj"):
		gain = queryGain
	case strings.HasSuffix(name, "o_proj"):
		gain = attentionGain
	}
	return weights.Linear(name, r.seed, rows, columns, gain)
}

func (r randomTensors) norm(name string, length int) []float32 {
	mean, deviation := float32(1), float32(0.1)
	switch {
	case name == "norm":
		// With weights of both signs, a tied output does not favour the token that went in.
		mean, deviation = 0, logitGain*r.EmbeddingScale*inverseRoot(float64(length))
	case strings.HasSuffix(name, "q_norm"):
		mean = queryGain
	case strings.HasSuffix(name, "post_attention_layernorm") && r.architecture == Gemma3:
		mean = attentionGain * attentionGain
	}
	values := make([]float32, length)
	weights.Synthetic{Name: name, Seed: r.seed, Deviation: deviation}.Row(0, values)
	for i := range values {
		values[i] += mean
	}
	return values
}
