// Package model describes a BERT-family sequence classifier, and what a back end must do to run it.
package model

import "assay/engines/internal/weights"

// Activation is what the head applies between Pool and Classifier.
type Activation int

// The activations.
const (
	ReLU Activation = iota // DistilBERT
	Tanh                   // BERT
)

// Shape is a model without its weights.
type Shape struct {
	Hidden, MLP           int
	Heads                 int // each of Hidden / Heads elements; scores are divided by the root of that
	Vocabulary, Positions int
	Labels                int

	Epsilon        float32 // of every layer norm; it is too small for f16
	PoolActivation Activation
}

// HeadSize is the elements of one attention head.
func (s Shape) HeadSize() int { return s.Hidden / s.Heads }

// Linear computes Weights x + Bias.
type Linear struct {
	Weights weights.Matrix
	Bias    []float32
}

// Norm computes (x - mean) / sqrt(variance + Epsilon) * Scale + Shift,
// with the variance over Hidden and not Hidden - 1.
type Norm struct {
	Scale, Shift []float32
}

// Model is a shape with weights. A token starts as EmbeddingNorm(TokenEmbedding[id] + PositionEmbedding[position]) and
// passes through the layers. A row's logits are Classifier(PoolActivation(Pool(x))), where x is its first token.
type Model struct {
	Shape
	// PositionEmbedding includes BERT's embedding of the first segment.
	TokenEmbedding, PositionEmbedding weights.Matrix
	EmbeddingNorm                     Norm
	Layers                            []Layer
	Pool, Classifier                  Linear
}

// Layer is one block, in which each token attends to every token of its row:
//
//	x = AttentionNorm(x + Out(attention(Query(x), Key(x), Value(x))))
//	x = MLPNorm(x + Down(gelu(Up(x))))
//
// gelu is the exact one, x/2 * (1 + erf(x/√2)).
type Layer struct {
	Query, Key, Value, Out Linear
	AttentionNorm          Norm
	Up, Down               Linear
	MLPNorm                Norm
}
