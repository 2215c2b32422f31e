package gpu

import (
	"slices"

	"assay/engines/internal/cuda"
	"assay/engines/internal/encoder/model"
	"assay/engines/internal/kernels"
	"assay/engines/internal/weights"
)

// network is a model on the GPU.
type network struct {
	model.Shape
	heads                              kernels.Heads
	words, positions, pool, classifier kernels.Matrix
	embeddingNorm                      norm
	layers                             []layer
}

type layer struct {
	projection, out, up, down kernels.Matrix
	attentionNorm, mlpNorm    norm
}

type norm struct{ scale, shift cuda.Pointer }

func place(u *kernels.Upload, m *model.Model) *network {
	linear := func(parts ...model.Linear) kernels.Matrix {
		var matrices []weights.Matrix
		var biases [][]float32
		for _, part := range parts {
			matrices, biases = append(matrices, part.Weights), append(biases, part.Bias)
		}
		matrix := u.Stack(matrices...)
		matrix.Bias = u.Vector(slices.Concat(biases...), 1)
		return matrix
	}
	normOf := func(n model.Norm) norm { return norm{u.Vector(n.Scale, 1), u.Vector(n.Shift, 1)} }

	n := &network{
		Shape: m.Shape, heads: kernels.Heads{Query: m.Heads, KV: m.Heads, Size: m.HeadSize()},
		words: u.Stack(m.TokenEmbedding), positions: u.Stack(m.PositionEmbedding),
		embeddingNorm: normOf(m.EmbeddingNorm),
		pool:          linear(m.Pool), classifier: linear(m.Classifier),
	}
	for _, l := range m.Layers {
		n.layers = append(n.layers, layer{
			projection: linear(l.Query, l.Key, l.Value), out: linear(l.Out), up: linear(l.Up), down: linear(l.Down),
			attentionNorm: normOf(l.AttentionNorm), mlpNorm: normOf(l.MLPNorm),
		})
	}
	return n
}
