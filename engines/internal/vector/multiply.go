package vector

// How a product is cut into tasks. None of this changes a result.
const (
	// blockTokens of input, as far as a kernel reads them at once, stay in the second-level cache.
	blockTokens = 192
	// blockPanels is the most panels that share one pass over those.
	blockPanels = 4
	// taskWeights is enough for a task to outweigh handing it out.
	taskWeights = 32 << 10
)

// product is one task: some panels of a matrix by all tokens of in. out has whole rows of the result.
type product struct {
	*Matrix
	out, in, bias []float32
	tokens        int
	first, end    int // panels
}

// Multiply sets out to in × mᵀ + bias. in has a row as long as m's for each token, and out gets m's row count for each.
// bias may be nil.
func (p *Pool) Multiply(out []float32, m *Matrix, in, bias []float32) {
	tokens := len(in) / m.columns
	if len(in) != tokens*m.columns || len(out) < tokens*m.rows || bias != nil && len(bias) != m.rows {
		panic("vector: the sizes of a product do not agree")
	}
	blocks := ceilDiv(tokens, blockTokens)
	step := ceilDiv(taskWeights, panelRows*m.columns)
	if tokens > 8 {
		step = max(1, min(blockPanels, blocks*m.panels()/(8*p.threads)))
	}
	across := ceilDiv(m.panels(), step)
	p.Each(blocks*across, func(_, task int) {
		block, first := task/across, task%across*step
		from, to := tokens*block/blocks, tokens*(block+1)/blocks
		kernels.multiply(product{
			Matrix: m, out: out[from*m.rows:], in: in[from*m.columns:], bias: bias,
			tokens: to - from, first: first, end: min(first+step, m.panels()),
		})
	})
}
