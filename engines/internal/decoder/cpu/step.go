package cpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"assay/engines/internal/decoder/model"
	"assay/engines/internal/vector"
)

// token is one position of a step.
type token struct {
	id       int32
	position int
	span     int
}

// table has a row for each token.
type table struct {
	values []float32
	width  int
}

func (t *table) resize(rows, width int) {
	t.values, t.width = slices.Grow(t.values[:0], rows*width)[:rows*width], width
}

func (t *table) row(i int) []float32 { return t.values[i*t.width:][:t.width] }

// workspace is the memory of a step, kept for the next.
type workspace struct {
	spans  []model.Span
	tokens []token
	chosen []int32 // for each span

	residual, normed, branch table
	qkv, attended            table
	gateUp, gated            table
	logits                   table

	queryGroups []queryGroup
	scratch     []vector.Scratch // for each thread
}

// Run implements model.Backend.
func (b *Backend) Run(step model.Step) ([]int32, error) {
	if b.cache == nil {
		return nil, errors.New("the back end is closed")
	}
	if err := step.Check(b.Shape, b.limits); err != nil {
		return nil, err
	}
	b.begin(step)
	for i := range b.layers {
		l := &b.layers[i]
		b.project(l)
		if i == len(b.layers)-1 {
			// All that later steps need of the other tokens is in the cache by now.
			b.keepSampled()
		}
		b.attend(l)
		b.addBranch(l.out, &b.attended, l.afterAttentionNorm)
		b.gate(l)
		b.addBranch(l.down, &b.gated, l.afterMLPNorm)
	}
	if err := b.sample(); err != nil {
		return nil, err
	}
	return b.chosen, nil
}

func (b *Backend) begin(step model.Step) {
	b.spans = append(append(b.spans[:0], step.Decode...), step.Prefill...)
	b.tokens, b.chosen = b.tokens[:0], b.chosen[:0]
	for s := range b.spans {
		span := &b.spans[s]
		span.Sample = span.Sample || s < len(step.Decode)
		b.chosen = append(b.chosen, -1)
		for i, id := range span.Tokens {
			b.tokens = append(b.tokens, token{id: id, position: span.Start + i, span: s})
		}
	}
	b.residual.resize(len(b.tokens), b.Hidden)
	for r := range b.rotations {
		b.rotations[r].turns.resize(len(b.tokens), b.HeadSize)
	}
	b.eachToken(func(t int) {
		row := b.residual.row(t)
		b.embedding.Row(int(b.tokens[t].id), row)
		for i := range row {
			row[i] *= b.EmbeddingScale
		}
		for r := range b.rotations {
			b.rotations[r].prepare(t, b.tokens[t].position)
		}
	})
}

// eachToken hands out a few tokens at a time, since one is too little work for a thread.
func (b *Backend) eachToken(run func(t int)) {
	const together = 8
	b.pool.Each((len(b.tokens)+together-1)/together, func(_, task int) {
		for t := task * together; t < min((task+1)*together, len(b.tokens)); t++ {
			run(t)
		}
	})
}

func (b *Backend) multiply(out *table, m *vector.Matrix, in *table) {
	width, _ := m.Size()
	out.resize(len(b.tokens), width)
	b.pool.Multiply(out.values, m, in.values, nil)
}

// multiplyNormed sets out to the product of m and the normalised residual.
func (b *Backend) multiplyNormed(out *table, m *vector.Matrix, norm []float32) {
	b.normed.resize(len(b.tokens), b.Hidden)
	b.eachToken(func(t int) { vector.RMSNorm(b.normed.row(t), b.residual.row(t), norm, b.Epsilon) })
	b.multiply(out, m, &b.normed)
}

// addBranch adds the product of m and in to the residual, normalised if there is a norm.
func (b *Backend) addBranch(m *vector.Matrix, in *table, norm []float32) {
	b.multiply(&b.branch, m, in)
	b.eachToken(func(t int) {
		branch := b.branch.row(t)
		if norm != nil {
			vector.RMSNorm(branch, branch, norm, b.Epsilon)
		}
		vector.Add(b.residual.row(t), branch)
	})
}

func (b *Backend) gate(l *layer) {
	activate := vector.GateSiLU
	if b.Activation == model.GELUTanh {
		activate = vector.GateGELU
	}
	b.multiplyNormed(&b.gateUp, l.gateUp, l.mlpNorm)
	b.gated.resize(len(b.tokens), b.MLP)
	b.eachToken(func(t int) {
		both := b.gateUp.row(t)
		activate(b.gated.row(t), both[:b.MLP], both[b.MLP:])
	})
}

// keepSampled drops all tokens but the last of each span that is sampled.
func (b *Backend) keepSampled() {
	kept := b.tokens[:0]
	for t, token := range b.tokens {
		if span := &b.spans[token.span]; span.Sample && token.position == span.Start+len(span.Tokens)-1 {
			copy(b.residual.row(len(kept)), b.residual.row(t))
			copy(b.qkv.row(len(kept)), b.qkv.row(t))
			kept = append(kept, token)
		}
	}
	b.tokens = kept
}

func (b *Backend) sample() error {
	b.multiplyNormed(&b.logits, b.head, b.finalNorm)
	errs := make([]error, len(b.tokens))
	b.pool.Each(len(b.tokens), func(_, t int) {
		token, logits := b.tokens[t], b.logits.row(t)
		copy(b.spans[token.span].Logits, logits)
		best, finite := greedy(logits)
		if !finite {
			errs[t] = fmt.Errorf(
				"the logits after position %d are not finite; the model's keys or values may be too large for f16",
				token.position)
		}
		b.chosen[token.span] = int32(best)
	})
	return cmp.Or(errs...)
}

// greedy gives the first of the largest logits, and whether all are finite.
func greedy(logits []float32) (best int, finite bool) {
	top := logits[0]
	for id, logit := range logits {
		if logit*0 != 0 {
			return -1, false
		}
		if logit > top {
			best, top = id, logit
		}
	}
	return best, true
}
