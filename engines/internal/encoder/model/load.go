package model

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"assay/engines/internal/checkpoint"
	"assay/engines/internal/weights"
)

// Load reads the classifier in a folder. Its files stay mapped for as long as its matrices are reachable.
func Load(folder string) (*Model, error) {
	c, err := readConfig(folder)
	if err != nil {
		return nil, err
	}
	d, err := c.design()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(folder, "config.json"), err)
	}
	tensors, err := checkpoint.Open(folder)
	if err != nil {
		return nil, err
	}
	from := &stored{Checkpoint: tensors}
	m := assemble(d.Shape, d.layers, d.names, from)
	if d.names == bert {
		segments := from.matrix(bert.embeddings+"token_type_embeddings.weight", cmp.Or(c.Segments, 2), d.Hidden)
		if from.err == nil {
			first := make([]float32, d.Hidden)
			segments.Row(0, first)
			m.PositionEmbedding = shifted{m.PositionEmbedding, first}
		}
	}
	if extra := fmt.Sprintf(d.names.layer, d.layers) + d.names.query + ".weight"; tensors.Has(extra) {
		from.err = fmt.Errorf("%s has the tensor %s, but its configuration has only %d layers", folder, extra, d.layers)
	}
	if from.err != nil {
		return nil, errors.Join(from.err, tensors.Close())
	}
	return m, nil
}

// stored keeps its first error.
type stored struct {
	*checkpoint.Checkpoint
	err error
}

func (s *stored) matrix(name string, rows, columns int) weights.Matrix {
	matrix, err := s.Matrix(name, rows, columns)
	s.err = cmp.Or(s.err, err)
	return matrix
}

// Checkpoints that came from TensorFlow keep its names for a norm's weights.
var tensorFlowNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")

func (s *stored) vector(name string, length int, _ float32) []float32 {
	if old := tensorFlowNames.Replace(name); s.Has(old) {
		name = old
	}
	vector, err := s.Vector(name, length)
	s.err = cmp.Or(s.err, err)
	return vector
}

// shifted adds one vector to each row of a matrix.
type shifted struct {
	weights.Matrix
	by []float32
}

func (s shifted) Row(index int, into []float32) {
	s.Matrix.Row(index, into)
	for i, x := range s.by {
		into[i] += x
	}
}
