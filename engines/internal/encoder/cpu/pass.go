package cpu

import (
	"math"
	"slices"

	"assay/engines/internal/encoder/model"
	"assay/engines/internal/vector"
)

// pass takes rows through the model on one pool. Its buffers have a row for each token, and grow as needed.
type pass struct {
	*packed
	pool                                *vector.Pool
	x, branch, queries, keyValues, wide []float32
	scratch                             [][]float32 // of each thread
}

func newPass(m *packed, threads int) *pass {
	return &pass{packed: m, pool: vector.NewPool(threads), scratch: make([][]float32, threads)}
}

func (p *pass) run(rows []model.Row, logits []float32) {
	starts := p.embed(rows)
	for i, l := range p.layers {
		p.multiply(&p.keyValues, l.keyValue, p.x)
		asking := starts
		if i == len(p.layers)-1 {
			asking = p.keepFirstTokens(starts)
		}
		p.multiply(&p.queries, l.query, p.x)
		p.attend(asking, starts)
		p.multiply(&p.branch, l.out, p.queries)
		p.addNorm(l.attentionNorm)

		p.multiply(&p.wide, l.up, p.x)
		p.eachBlock(func(from, to int) { kernels.gelu(p.wide[from*p.MLP : to*p.MLP]) })
		p.multiply(&p.branch, l.down, p.wide)
		p.addNorm(l.mlpNorm)
	}
	p.multiply(&p.branch, p.pooler, p.x)
	for i, x := range p.branch {
		if p.PoolActivation == model.Tanh {
			p.branch[i] = float32(math.Tanh(float64(x)))
		} else {
			p.branch[i] = max(x, 0)
		}
	}
	p.pool.Multiply(logits, p.classifier.Matrix, p.branch, p.classifier.bias)
}

// embed fills x, and gives the token at which each row starts and then the number of tokens.
func (p *pass) embed(rows []model.Row) []int {
	starts := make([]int, len(rows)+1)
	for i, row := range rows {
		starts[i+1] = starts[i] + len(row.Tokens)
	}
	resize(&p.x, starts[len(rows)]*p.Hidden)
	resize(&p.branch, len(p.x))
	for i, row := range rows {
		for j, token := range row.Tokens {
			at := (starts[i] + j) * p.Hidden
			kernels.widen(p.x[at:][:p.Hidden], p.words[int(token)*p.Hidden:][:p.Hidden])
			kernels.widen(p.branch[at:][:p.Hidden], p.positions[int(row.Positions[j])*p.Hidden:][:p.Hidden])
		}
	}
	p.addNorm(p.embeddingNorm)
	return starts
}

// keepFirstTokens drops from x what the head does not read, once the last layer has its keys and values.
// It gives the new starts.
func (p *pass) keepFirstTokens(starts []int) []int {
	kept := make([]int, len(starts))
	for row, start := range starts[:len(starts)-1] {
		copy(p.x[row*p.Hidden:], p.x[start*p.Hidden:][:p.Hidden])
		kept[row+1] = row + 1
	}
	p.x = p.x[:(len(starts)-1)*p.Hidden]
	return kept
}

// attend replaces each query with its attention. A row's queries and its keys start where asking and starts say.
func (p *pass) attend(asking, starts []int) {
	size := p.HeadSize()
	p.pool.Each((len(starts)-1)*p.Heads, func(thread, task int) {
		row, offset := task/p.Heads, task%p.Heads*size
		keyValues := p.keyValues[starts[row]*2*p.Hidden : starts[row+1]*2*p.Hidden]
		kernels.attend(attention{
			queries:    p.queries[asking[row]*p.Hidden+offset : asking[row+1]*p.Hidden],
			queryCount: asking[row+1] - asking[row],
			keys:       keyValues[offset:], values: keyValues[p.Hidden+offset:], keyCount: starts[row+1] - starts[row],
			size: size, hidden: p.Hidden,
		}, &p.scratch[thread])
	})
}

// addNorm sets x to the norm of x + branch.
func (p *pass) addNorm(norm model.Norm) {
	p.eachBlock(func(from, to int) {
		kernels.addNorm(p.x[from*p.Hidden:to*p.Hidden], p.branch[from*p.Hidden:to*p.Hidden], norm, p.Epsilon)
	})
}

func (p *pass) eachBlock(run func(from, to int)) {
	const block = 32
	tokens := len(p.x) / p.Hidden
	p.pool.Each((tokens+block-1)/block, func(_, task int) { run(task*block, min((task+1)*block, tokens)) })
}

func (p *pass) multiply(out *[]float32, by linear, in []float32) {
	rows, columns := by.Size()
	resize(out, len(in)/columns*rows)
	p.pool.Multiply(*out, by.Matrix, in, by.bias)
}

func resize(buffer *[]float32, length int) { *buffer = slices.Grow((*buffer)[:0], length)[:length] }
