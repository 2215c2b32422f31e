package gpu

import (
	"math"

	"github.com/samber/lo"

	"assay/engines/internal/cuda"
	"assay/engines/internal/encoder/model"
	"assay/engines/internal/kernels"
)

// instance is a stream with all that a run needs. Instances share only the weights.
type instance struct {
	*network
	queue *kernels.Queue
	plan  *kernels.Plan
	// pages counts up from 0. Keys and values pass through a cache of one layer, in which each row has rowPages.
	pages    []int32
	rowPages int

	planBytes                   int
	planMemory, cache, queries  cuda.Pointer
	residuals                   [2]cuda.Pointer
	branch, projected           cuda.Pointer
	normed, attended, activated cuda.Pointer
	pooled                      cuda.Pointer

	// The logits are in pinned memory.
	logits       []float32
	mappedLogits cuda.Pointer
}

// placeInstance lays out an instance's memory, which must start as zero.
func placeInstance(a *kernels.Arena, n *network, limits model.Limits) *instance {
	rows := limits.Batch * limits.Tokens
	in := &instance{network: n, rowPages: kernels.CeilDiv(limits.Tokens, kernels.PageTokens)}
	for page := range limits.Batch * in.rowPages {
		in.pages = append(in.pages, int32(page))
	}
	in.planBytes = kernels.PlanBytes(rows, limits.Batch, limits.Tokens)
	in.planMemory, in.cache, in.queries = a.Take(in.planBytes), a.Take(len(in.pages)*n.heads.PageBytes()),
		a.Queries(n.heads, rows)
	in.residuals = [2]cuda.Pointer{a.Floats(rows, n.Hidden), a.Floats(rows, n.Hidden)}
	in.branch, in.projected = a.Floats(rows, n.Hidden), a.Floats(rows, n.heads.Projected())
	in.normed, in.attended, in.activated = a.Halves(rows, n.Hidden), a.Halves(rows, n.Hidden), a.Halves(rows, n.MLP)
	in.pooled = a.Halves(limits.Batch, n.Hidden)
	return in
}

func (in *instance) open(set *kernels.Set, batch int) (err error) {
	in.queue, err = set.NewQueue()
	if err != nil {
		return err
	}
	in.plan, err = set.NewPlan(in.planMemory, in.planBytes)
	if err != nil {
		return err
	}
	in.logits, in.mappedLogits, err = kernels.Mapped[float32](set, batch*kernels.Padded(in.Labels))
	return err
}

func (in *instance) run(rows []model.Row, logits []float32) error {
	tokens := lo.SumBy(rows, func(row model.Row) int { return len(row.Tokens) })
	in.plan.Reset(tokens)
	whole, leading, firsts := make([]kernels.Tile, len(rows)), make([]kernels.Tile, len(rows)), make([]int32, len(rows))
	for i, row := range rows {
		t := in.plan.Add(kernels.Sequence{
			Tokens: row.Tokens, Positions: row.Positions, Pages: in.pages[i*in.rowPages:],
		})
		whole[i], leading[i], firsts[i] = t, kernels.Tile{
			Row: t.Row, Count: 1, Length: t.Length, OutRow: int32(i),
		}, t.Row
	}
	in.pass(tokens, in.plan.Tiles(whole), in.plan.Tiles(leading), in.plan.SampledRows(firsts))
	if err := in.queue.Wait(); err != nil {
		return err
	}
	for i := range rows {
		copy(logits[i*in.Labels:][:in.Labels], in.logits[i*kernels.Padded(in.Labels):])
	}
	return nil
}

// pass queues the whole model. From the last layer's attention on, it computes only the first token of each row.
func (in *instance) pass(tokens int, whole, leading, firsts kernels.List) {
	q := in.queue
	residual := kernels.Norm{
		Residual: in.residuals[0], NewResidual: in.residuals[1], Branch: in.branch, Size: in.Hidden,
		Epsilon: in.Epsilon,
	}
	addAndNormalise := func(n norm, picks kernels.List) {
		residual.Weights = n.scale
		q.LayerNorm(residual, n.shift, picks, in.normed)
		residual.Residual, residual.NewResidual = residual.NewResidual, residual.Residual
	}
	q.Fetch(in.plan)
	q.Embed(in.plan, tokens, in.words, 1, residual.Residual)
	q.EmbedPositions(in.plan, tokens, in.positions, in.branch)
	addAndNormalise(in.embeddingNorm, kernels.All(tokens))

	attention := kernels.Attention{
		Heads: in.heads, Plan: in.plan, Input: in.projected, Cache: in.cache, Out: in.attended,
		Scale: float32(1 / math.Sqrt(float64(in.heads.Size))),
	}
	for i, l := range in.layers {
		q.Square(kernels.Product{Matrix: l.projection, Input: in.normed, Tokens: tokens, Out: in.projected})
		q.Scatter(attention, tokens, in.queries)
		tiles, kept := whole, kernels.All(tokens)
		if i == len(in.layers)-1 {
			tiles, kept = leading, firsts
		}
		q.PrefillAttention(attention, in.queries, tiles, false)
		q.Square(kernels.Product{Matrix: l.out, Input: in.attended, Tokens: kept.Count, Out: in.branch})
		addAndNormalise(l.attentionNorm, kept)
		q.Square(kernels.Product{
			Matrix: l.up, Input: in.normed, Tokens: kept.Count, Epilogue: kernels.GELU, Out: in.activated,
		})
		q.Square(kernels.Product{Matrix: l.down, Input: in.activated, Tokens: kept.Count, Out: in.branch})
		addAndNormalise(l.mlpNorm, kernels.All(kept.Count))
	}

	finish := kernels.ReLU
	if in.PoolActivation == model.Tanh {
		finish = kernels.Tanh
	}
	q.Skinny(kernels.Product{Matrix: in.pool, Input: in.normed, Tokens: firsts.Count, Epilogue: finish, Out: in.pooled},
		in.classifier)
	q.Skinny(kernels.Product{Matrix: in.classifier, Input: in.pooled, Tokens: firsts.Count, Out: in.mappedLogits},
		kernels.Matrix{})
}
