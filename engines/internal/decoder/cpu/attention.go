package cpu

import (
	"math"

	"assay/engines/internal/vector"
)

// rotation is RoPE for the layers that have these frequencies.
type rotation struct {
	frequencies []float32
	turns       table // the cosines of a token's angles, and then the sines
}

func (r *rotation) prepare(t, position int) {
	turns := r.turns.row(t)
	for i, frequency := range r.frequencies {
		// The angle is rounded to f32, as it was when the model was trained.
		sin, cos := math.Sincos(float64(float32(position) * frequency))
		turns[i], turns[i+len(r.frequencies)] = float32(cos), float32(sin)
	}
}

func (r *rotation) apply(t int, head []float32) {
	half, turns := len(r.frequencies), r.turns.row(t)
	low, high, cos, sin := head[:half], head[half:][:half], turns[:half], turns[half:][:half]
	for i, x := range low {
		low[i], high[i] = x*cos[i]-high[i]*sin[i], high[i]*cos[i]+x*sin[i]
	}
}

// headOf is one of a token's heads, counting through its queries, keys and values.
func (b *Backend) headOf(rows *table, t, head int) []float32 {
	return rows.row(t)[head*b.HeadSize:][:b.HeadSize]
}

// project leaves the tokens' queries in qkv, and their keys and values in the cache.
func (b *Backend) project(l *layer) {
	b.multiplyNormed(&b.qkv, l.qkv, l.attentionNorm)
	b.eachToken(func(t int) {
		turned := func(index int, norm []float32) []float32 {
			head := b.headOf(&b.qkv, t, index)
			if norm != nil {
				vector.RMSNorm(head, head, norm, b.Epsilon)
			}
			b.rotations[l.rotation].apply(t, head)
			return head
		}
		for h := range b.Heads {
			turned(h, l.queryNorm)
		}
		token := b.tokens[t]
		for h := range b.KVHeads {
			key, value := turned(b.Heads+h, l.keyNorm), b.headOf(&b.qkv, t, b.Heads+b.KVHeads+h)
			b.cache.Store(b.spans[token.span].Pages, token.position, l.firstHead+h, key, value)
		}
	})
}

// queryGroup is queries of one span that read a KV head together.
// With g query heads to a KV head, query q is head q%g of token q/g.
type queryGroup struct{ first, end int }

func (b *Backend) attend(l *layer) {
	group := b.Heads / b.KVHeads
	b.queryGroups = b.queryGroups[:0]
	for q := range len(b.tokens) * group {
		last := len(b.queryGroups) - 1
		if last >= 0 && q-b.queryGroups[last].first < vector.MaxQueries &&
			b.tokens[q/group].span == b.tokens[(q-1)/group].span {
			b.queryGroups[last].end++
		} else {
			b.queryGroups = append(b.queryGroups, queryGroup{q, q + 1})
		}
	}

	b.attended.resize(len(b.tokens), b.Heads*b.HeadSize)
	b.pool.Each(b.KVHeads*len(b.queryGroups), func(thread, task int) {
		kvHead, queryGroup := task/len(b.queryGroups), b.queryGroups[task%len(b.queryGroups)]
		queries := make([]vector.Query, 0, vector.MaxQueries)
		for q := queryGroup.first; q < queryGroup.end; q++ {
			t, head := q/group, kvHead*group+q%group
			end := b.tokens[t].position + 1
			queries = append(queries, vector.Query{
				In: b.headOf(&b.qkv, t, head), Out: b.headOf(&b.attended, t, head),
				First: max(0, end-l.window), End: end,
			})
		}
		pages := b.spans[b.tokens[queryGroup.first/group].span].Pages
		b.cache.Attend(&b.scratch[thread], pages, l.firstHead+kvHead, b.ScoreScale, queries)
	})
}
