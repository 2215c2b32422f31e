// Package cpu runs a decoder on the processor. Weights and the KV cache are narrow; activations and all sums are f32.
package cpu

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"assay/engines/internal/decoder/model"
	"assay/engines/internal/vector"
	"assay/engines/internal/weights"
	"assay/internal/engine"
	"assay/internal/fault"
)

// This compiles only if the scheduler's pages are the cache's.
var _ [model.PageTokens]byte = [vector.PageTokens]byte{}

// Backend implements model.Backend. It is not for concurrent use.
type Backend struct {
	model.Shape
	limits model.Limits
	pool   *vector.Pool
	arena  vector.Arena

	embedding, head *vector.Matrix
	layers          []layer
	finalNorm       []float32
	rotations       []rotation
	cache           *vector.Cache

	workspace
}

// layer holds no matrix of the model, so that a checkpoint's files can be unmapped.
type layer struct {
	attentionNorm, queryNorm, keyNorm, afterAttentionNorm []float32
	mlpNorm, afterMLPNorm                                 []float32
	qkv, out, gateUp, down                                *vector.Matrix
	window                                                int
	rotation                                              int // among the back end's
	firstHead                                             int // in the cache
}

// Fit gives how many pages the cache is to have, from minPages to limits.Pages. It goes by the machine's whole memory,
// which is 0 if unknown, since what is free would differ from run to run.
func Fit(m *model.Model, limits model.Limits, minPages int, memory int64) (pages int, err error) {
	const gib = 1 << 30
	weightBytes, minCache := m.WeightBytes(limits.Format), int64(minPages)*m.PageBytes()
	if memory > 0 && weightBytes+minCache > memory {
		return 0, fault.BadInputf("the model does not fit in this machine's %.1f GiB: "+
			"it needs %.1f GiB of %s weights, and %.1f GiB for a KV cache of %d tokens",
			float64(memory)/gib, float64(weightBytes)/gib, limits.Format, float64(minCache)/gib,
			minPages*model.PageTokens)
	}
	// The load generator and the system need the rest.
	spare := (cmp.Or(memory, 16*gib) - weightBytes) / 2
	return max(minPages, int(min(int64(limits.Pages), spare/m.PageBytes()))), nil
}

// New packs a model's weights and makes room for its KV cache. With 0 threads it takes one a CPU.
func New(m *model.Model, limits model.Limits, threads int) (*Backend, error) {
	if threads < 0 || min(limits.Pages, limits.Batch, limits.Chunk, limits.Context) < 1 {
		return nil, fmt.Errorf("a back end cannot have %d threads and the limits %+v", threads, limits)
	}
	b := &Backend{Shape: m.Shape, limits: limits, pool: vector.NewPool(threads), finalNorm: m.FinalNorm}
	b.scratch = make([]vector.Scratch, b.pool.Threads())
	var err error
	b.cache, err = b.arena.NewCache(limits.Pages, len(m.Layers)*m.KVHeads, m.HeadSize)
	if err == nil {
		err = b.pack(m)
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Backend) pack(m *model.Model) (err error) {
	pack := func(parts ...weights.Matrix) (packed *vector.Matrix) {
		if err == nil {
			packed, err = b.arena.Pack(b.pool, b.limits.Format, parts...)
		}
		return packed
	}
	b.embedding = pack(m.Embedding)
	for i, l := range m.Layers {
		b.layers = append(b.layers, layer{
			attentionNorm: l.AttentionNorm, queryNorm: l.QueryNorm, keyNorm: l.KeyNorm,
			afterAttentionNorm: l.AfterAttentionNorm,
			mlpNorm:            l.MLPNorm, afterMLPNorm: l.AfterMLPNorm,
			qkv: pack(l.Query, l.Key, l.Value), out: pack(l.Out), gateUp: pack(l.Gate, l.Up), down: pack(l.Down),
			window: cmp.Or(l.Window, b.limits.Context), rotation: b.rotationOf(l.Frequencies), firstHead: i * m.KVHeads,
		})
	}
	b.head = b.embedding
	if m.Output != nil {
		b.head = pack(m.Output)
	}
	return err
}

func (b *Backend) rotationOf(frequencies []float32) int {
	found := slices.IndexFunc(b.rotations, func(r rotation) bool { return slices.Equal(r.frequencies, frequencies) })
	if found < 0 {
		found, b.rotations = len(b.rotations), append(b.rotations, rotation{frequencies: frequencies})
	}
	return found
}

// Limits implements model.Backend.
func (b *Backend) Limits() model.Limits { return b.limits }

// About implements model.Backend.
func (b *Backend) About() map[string]string {
	return map[string]string{
		"threads":          strconv.Itoa(b.pool.Threads()),
		"cpu_kernels":      vector.Kernels(),
		engine.AboutCaveat: "The graphs and streams settings do nothing on the CPU back end.",
	}
}

// Close implements model.Backend.
func (b *Backend) Close() error {
	b.pool.Close()
	b.cache = nil
	return b.arena.Close()
}
