// Package backendtest is the test suite that each of the encoder's back ends passes.
// Its models are small enough for the PTX interpreter.
package backendtest

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"assay/engines/internal/encoder/model"
	"assay/engines/internal/kernels"
)

// OddModel has no size that is a multiple of a tile.
func OddModel(activation model.Activation) *model.Model {
	return model.Random(model.Shape{
		Hidden: 39, MLP: 50, Heads: 3, Vocabulary: 45, Positions: 40, Labels: 3, Epsilon: 1e-12,
		PoolActivation: activation,
	}, 2, 5)
}

// rowsOf leaves gaps in the positions, as a mask does.
func rowsOf(m *model.Model, lengths ...int) []model.Row {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]model.Row, len(lengths))
	for i, length := range lengths {
		for _, position := range slices.Sorted(slices.Values(random.Perm(m.Positions)[:length])) {
			rows[i].Tokens, rows[i].Positions = append(rows[i].Tokens,
				random.Int32N(int32(m.Vocabulary))), append(rows[i].Positions, int32(position))
		}
	}
	return rows
}

// Run holds a back end to Reference,
// and each row to the same bits alone and in a batch that another instance runs meanwhile.
func Run(t *testing.T, start func(*testing.T, *model.Model, model.Limits) (model.Backend, error)) {
	for _, activation := range []model.Activation{model.ReLU, model.Tanh} {
		m := OddModel(activation)
		rows := rowsOf(m, 35, 1, 17)
		if testing.Short() {
			rows = rowsOf(m, 2, 1)
		}
		b, err := start(t, m, model.Limits{Batch: len(rows), Tokens: len(rows[0].Tokens), Instances: 2})
		if err != nil {
			t.Fatal(err)
		}
		var want []float32
		together, alone := make([]float32, len(rows)*m.Labels), make([]float32, len(rows)*m.Labels)
		var other errgroup.Group
		other.Go(func() error { return b.Run(1, rows, together) })
		for i, row := range rows {
			err = errors.Join(err, b.Run(0, rows[i:i+1], alone[i*m.Labels:]))
			for _, logit := range Reference(m, row) {
				want = append(want, float32(logit))
			}
		}
		if err := errors.Join(err, other.Wait(), b.Close(), kernels.Agree(together, want)); err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(alone, together) {
			t.Errorf("alone the rows give %v, and together %v", alone, together)
		}
	}
}
