package model

import (
	"fmt"

	"assay/engines/internal/weights"
)

// SyntheticVocabulary is that of every synthetic shape, and of an uncased BERT: ids that suit one suit all.
const SyntheticVocabulary = 30522

const syntheticLabels = 2

var syntheticSizes = map[string]struct{ hidden, mlp, heads, layers int }{
	"tiny":       {32, 64, 2, 2},
	"small":      {64, 256, 2, 2},
	"distilbert": {768, 3072, 12, 6},
}

// Synthetic is a named shape with random weights, the same on every machine.
func Synthetic(name string) (*Model, error) {
	size, ok := syntheticSizes[name]
	if !ok {
		return nil, fmt.Errorf("there is no synthetic shape %q", name)
	}
	shape := Shape{
		Hidden: size.hidden, MLP: size.mlp, Heads: size.heads, Vocabulary: SyntheticVocabulary, Positions: 512,
		Labels: syntheticLabels, Epsilon: usualEpsilon,
	}
	return Random(shape, size.layers, 1), nil
}

// Random gives a shape seeded weights.
// No bias is zero and no scale is one, so a back end that leaves one out is caught.
func Random(shape Shape, layers int, seed uint64) *Model {
	return assemble(shape, layers, distilBERT, random(seed))
}

type random uint64

func (r random) matrix(name string, rows, columns int) weights.Matrix {
	return weights.Linear(name, uint64(r), rows, columns, 1)
}

func (r random) vector(name string, length int, around float32) []float32 {
	values := make([]float32, length)
	weights.Synthetic{Name: name, Seed: uint64(r), Rows: 1, Columns: length, Deviation: 0.1}.Row(0, values)
	for i := range values {
		values[i] += around
	}
	return values
}
