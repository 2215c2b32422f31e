package model

import (
	"fmt"

	"assay/engines/internal/weights"
)

// family has the names that an architecture gives its tensors.
type family struct {
	embeddings, layer, pool               string
	query, key, value, out, attentionNorm string
	up, down, mlpNorm                     string
}

var (
	distilBERT = family{
		"distilbert.embeddings.", "distilbert.transformer.layer.%d.", "pre_classifier",
		"attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin", "sa_layer_norm",
		"ffn.lin1", "ffn.lin2", "output_layer_norm",
	}
	bert = family{
		"bert.embeddings.", "bert.encoder.layer.%d.", "bert.pooler.dense",
		"attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense",
		"attention.output.LayerNorm",
		"intermediate.dense", "output.dense", "output.LayerNorm",
	}
)

// source gives tensors by name.
type source interface {
	matrix(name string, rows, columns int) weights.Matrix
	// vector is told what value its elements usually lie around.
	vector(name string, length int, around float32) []float32
}

func assemble(shape Shape, layers int, names family, from source) *Model {
	hidden := shape.Hidden
	linear := func(name string, outputs, inputs int) Linear {
		return Linear{from.matrix(name+".weight", outputs, inputs), from.vector(name+".bias", outputs, 0)}
	}
	norm := func(name string) Norm {
		return Norm{from.vector(name+".weight", hidden, 1), from.vector(name+".bias", hidden, 0)}
	}
	m := &Model{
		Shape:             shape,
		TokenEmbedding:    from.matrix(names.embeddings+"word_embeddings.weight", shape.Vocabulary, hidden),
		PositionEmbedding: from.matrix(names.embeddings+"position_embeddings.weight", shape.Positions, hidden),
		EmbeddingNorm:     norm(names.embeddings + "LayerNorm"),
		Pool:              linear(names.pool, hidden, hidden),
		Classifier:        linear("classifier", shape.Labels, hidden),
	}
	for i := range layers {
		in := fmt.Sprintf(names.layer, i)
		m.Layers = append(m.Layers, Layer{
			Query:         linear(in+names.query, hidden, hidden),
			Key:           linear(in+names.key, hidden, hidden),
			Value:         linear(in+names.value, hidden, hidden),
			Out:           linear(in+names.out, hidden, hidden),
			AttentionNorm: norm(in + names.attentionNorm),
			Up:            linear(in+names.up, shape.MLP, hidden),
			Down:          linear(in+names.down, hidden, shape.MLP),
			MLPNorm:       norm(in + names.mlpNorm),
		})
	}
	return m
}
