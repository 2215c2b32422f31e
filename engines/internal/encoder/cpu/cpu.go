// Package cpu runs a classifier on the processor, with f16 weights and f32 arithmetic.
package cpu

import (
	"cmp"
	"errors"
	"runtime"
	"strconv"

	"github.com/samber/lo"

	"assay/engines/internal/encoder/model"
	"assay/engines/internal/vector"
	"assay/engines/internal/weights"
)

// groupTokens is how many tokens go through the model together, unless one row has more. It is enough
// to be worth reading the weights for, and few enough for their activations to stay in a cache.
const groupTokens = 256

// cpus is read before any pool raises it.
var cpus = runtime.GOMAXPROCS(0)

// Backend implements model.Backend.
type Backend struct {
	arena     vector.Arena
	instances []instance
}

// instance has one pass that uses all its threads, and one for each thread alone.
type instance struct {
	together *pass
	alone    []*pass
}

// New shares threads, or for 0 one a CPU, among the instances. Each has at least one.
func New(m *model.Model, limits model.Limits, threads int) (*Backend, error) {
	b, shared := new(Backend), new(packed)
	threads = cmp.Or(threads, cpus)
	for i := range limits.Instances {
		own := max(1, (threads+i)/limits.Instances)
		in := instance{together: newPass(shared, own)}
		for range own {
			in.alone = append(in.alone, newPass(shared, 1))
		}
		b.instances = append(b.instances, in)
	}
	// A pool keeps a slot of Go's scheduler free for requests, but knows only of its own threads.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), b.totalThreads()+1))
	if err := shared.fill(m, &b.arena, b.instances[0].together.pool); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// About implements model.Backend.
func (b *Backend) About() map[string]string {
	return map[string]string{"threads": strconv.Itoa(b.totalThreads()), "cpu_kernels": vector.Kernels()}
}

// InstanceKind implements model.Backend.
func (*Backend) InstanceKind() string { return "KIND_CPU" }

func (b *Backend) totalThreads() int {
	return lo.SumBy(b.instances, func(in instance) int { return len(in.alone) })
}

// Run implements model.Backend. While there is a group of rows for each thread, threads
// work apart and never wait for each other; they share the work of those left over.
func (b *Backend) Run(instance int, rows []model.Row, logits []float32) error {
	in := b.instances[instance]
	starts := []int{0}
	tokens := 0
	for i, row := range rows {
		tokens += len(row.Tokens)
		if tokens > groupTokens && i > 0 {
			starts, tokens = append(starts, i), len(row.Tokens)
		}
	}
	groups := len(starts)
	starts = append(starts, len(rows))
	run := func(p *pass, group int) { p.run(rows[starts[group]:starts[group+1]], logits[starts[group]*p.Labels:]) }

	apart := groups - groups%len(in.alone)
	in.together.pool.Each(apart, func(thread, group int) { run(in.alone[thread], group) })
	for group := apart; group < groups; group++ {
		run(in.together, group)
	}
	return nil
}

// Close implements model.Backend.
func (b *Backend) Close() error {
	for _, in := range b.instances {
		in.together.pool.Close()
		for _, p := range in.alone {
			p.pool.Close()
		}
	}
	return b.arena.Close()
}

// packed is a model as this back end keeps it.
type packed struct {
	model.Shape
	words, positions   []uint16
	embeddingNorm      model.Norm
	layers             []layer
	pooler, classifier linear
}

type layer struct {
	query, keyValue, out, up, down linear
	attentionNorm, mlpNorm         model.Norm
}

type linear struct {
	*vector.Matrix
	bias []float32
}

func (p *packed) fill(m *model.Model, arena *vector.Arena, pool *vector.Pool) error {
	var failed error
	pack := func(parts ...model.Linear) (l linear) {
		var matrices []weights.Matrix
		for _, part := range parts {
			matrices, l.bias = append(matrices, part.Weights), append(l.bias, part.Bias...)
		}
		if failed == nil {
			l.Matrix, failed = arena.Pack(pool, weights.F16, matrices...)
		}
		return l
	}
	table := func(matrix weights.Matrix) []uint16 {
		rows, columns := matrix.Size()
		halves, converter := make([]uint16, rows*columns), weights.NewConverter(matrix)
		for row := 0; row < rows && failed == nil; row++ {
			failed = converter.Half(row, halves[row*columns:])
		}
		return halves
	}
	*p = packed{
		Shape: m.Shape, words: table(m.TokenEmbedding), positions: table(m.PositionEmbedding),
		embeddingNorm: m.EmbeddingNorm,
		pooler:        pack(m.Pool), classifier: pack(m.Classifier),
	}
	for _, l := range m.Layers {
		p.layers = append(p.layers, layer{
			pack(l.Query), pack(l.Key, l.Value), pack(l.Out), pack(l.Up), pack(l.Down), l.AttentionNorm, l.MLPNorm,
		})
	}
	return failed
}
