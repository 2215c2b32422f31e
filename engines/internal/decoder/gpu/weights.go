package gpu

import (
	"math"
	"slices"

	"assay/engines/internal/cuda"
	"assay/engines/internal/decoder/model"
	"assay/engines/internal/kernels"
	"assay/engines/internal/weights"
)

// network is a model on the GPU.
type network struct {
	model.Shape
	heads           kernels.Heads
	embedding, head kernels.Matrix
	finalNorm       cuda.Pointer
	layers          []layer
}

type layer struct {
	attentionNorm, afterAttentionNorm, mlpNorm, afterMLPNorm cuda.Pointer
	queryNorm, keyNorm, frequencies                          cuda.Pointer
	projection, out, gated, down                             kernels.Matrix
	window                                                   int
	cache                                                    cuda.Pointer

	gate, up *rowNorms // until the upload is over
}

// place lays a model out. Once the upload is sent, call scaleDownInputs.
func place(u *kernels.Upload, m *model.Model) *network {
	n := &network{
		Shape: m.Shape, heads: kernels.Heads{Query: m.Heads, KV: m.KVHeads, Size: m.HeadSize},
		layers: make([]layer, len(m.Layers)),
	}
	n.embedding = u.Stack(m.Embedding)
	n.head = n.embedding
	if m.Output != nil {
		n.head = u.Stack(m.Output)
	}
	n.finalNorm = placeNorm(u, m.FinalNorm, &n.head)
	for i, from := range m.Layers {
		l := &n.layers[i]
		l.gate, l.up = newRowNorms(from.Gate, from.MLPNorm), newRowNorms(from.Up, from.MLPNorm)
		l.projection, l.out = u.Stack(from.Query, from.Key, from.Value), u.Stack(from.Out).Split()
		l.gated, l.down = u.Gated(l.gate, l.up), u.Stack(from.Down).Split()
		l.attentionNorm, l.mlpNorm = placeNorm(u, from.AttentionNorm, &l.projection), placeNorm(u,
			from.MLPNorm, &l.gated)
		l.afterAttentionNorm, l.afterMLPNorm = u.Vector(from.AfterAttentionNorm, 1), u.Vector(from.AfterMLPNorm, 1)
		l.queryNorm, l.keyNorm, l.frequencies = u.Vector(from.QueryNorm, 1), u.Vector(from.KeyNorm,
			1), u.Vector(from.Frequencies, 1)
		l.window = from.Window
	}
	return n
}

// Tensor cores take f16, which ends at 65504, and Gemma's activations do not. So what enters a product is multiplied
// by a power of two, which loses nothing, chosen from a bound that holds for every input. A row that is divided by its
// root mean square has a length of at most √Hidden, and all the bounds follow from that.

// scaleFor is the power of two that brings a bound to between 2^14 and 2^15.
func scaleFor(bound float64) float32 {
	_, exponent := math.Frexp(bound)
	return float32(math.Ldexp(1, max(-60, min(60, 15-exponent))))
}

// placeNorm places the weights of the norm that feeds a matrix.
func placeNorm(u *kernels.Upload, norm []float32, fed *kernels.Matrix) cuda.Pointer {
	largest := max(slices.Max(norm), -slices.Min(norm))
	fed.InputScale = scaleFor(math.Sqrt(float64(len(norm))) * float64(largest))
	return u.Vector(norm, fed.InputScale)
}

// scaleDownInputs scales what enters each Down. Neither activation makes its argument larger.
func (n *network) scaleDownInputs() {
	for i := range n.layers {
		l, largest := &n.layers[i], 0.0
		for row, gate := range l.gate.lengths {
			largest = max(largest, float64(gate)*float64(l.up.lengths[row]))
		}
		l.down.InputScale = scaleFor(largest * float64(n.Hidden))
		l.gate, l.up = nil, nil
	}
}

// rowNorms notes, as its rows are read, the length of each times the weights of a norm.
type rowNorms struct {
	weights.Matrix
	norm, lengths []float32
}

func newRowNorms(m weights.Matrix, norm []float32) *rowNorms {
	rows, _ := m.Size()
	return &rowNorms{Matrix: m, norm: norm, lengths: make([]float32, rows)}
}

func (g *rowNorms) Row(index int, into []float32) {
	g.Matrix.Row(index, into)
	var squares float64
	for i, weight := range g.norm {
		x := float64(weight * into[i])
		squares += x * x
	}
	g.lengths[index] = float32(math.Sqrt(squares))
}

// String and Err let a Converter explain a bad weight as it would without the wrapper.
func (g *rowNorms) String() string {
	if named, ok := g.Matrix.(interface{ String() string }); ok {
		return named.String()
	}
	return ""
}

func (g *rowNorms) Err() error {
	if stored, ok := g.Matrix.(interface{ Err() error }); ok {
		return stored.Err()
	}
	return nil
}
