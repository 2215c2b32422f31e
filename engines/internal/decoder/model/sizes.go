package model

import "assay/engines/internal/weights"

// Matrices lists the layer's matrices.
func (l *Layer) Matrices() []weights.Matrix {
	return []weights.Matrix{l.Query, l.Key, l.Value, l.Out, l.Gate, l.Up, l.Down}
}

// Head is the matrix that gives the logits.
func (m *Model) Head() weights.Matrix {
	if m.Output != nil {
		return m.Output
	}
	return m.Embedding
}

// Parameters counts the weights, a tied embedding once.
func (m *Model) Parameters() int64 {
	count := m.overLayers(elements) + m.normWeights() + elements(m.Embedding)
	if m.Output != nil {
		count += elements(m.Output)
	}
	return count
}

// WeightBytes is the memory that the weights take, with norms in f32 and before any padding.
func (m *Model) WeightBytes(format weights.Format) int64 {
	bytes := m.overLayers(format.Bytes) + 4*m.normWeights() + format.Bytes(m.Embedding)
	if m.Output != nil {
		bytes += format.Bytes(m.Output)
	}
	return bytes
}

// PageBytes is the size of one page of the KV cache.
func (m *Model) PageBytes() int64 { return int64(len(m.Layers)) * PageTokens * m.positionBytes() }

// DecodeWeightBytes is the weights that a decode step must read, whatever its batch: all but an untied embedding.
func (m *Model) DecodeWeightBytes(format weights.Format) int64 {
	return m.overLayers(format.Bytes) + 4*m.normWeights() + format.Bytes(m.Head())
}

// TokenFLOPs is the work of the layers' matrices for one prompt token,
// a multiplication and an addition counting as two.
// Attention and the logits, which only a prompt's last token needs, are apart.
func (m *Model) TokenFLOPs() int64 { return 2 * m.overLayers(elements) }

// positionBytes is a key and a value of one layer.
func (m *Model) positionBytes() int64 { return 2 * weights.F16.RowBytes(m.KVHeads*m.HeadSize) }

func (m *Model) overLayers(size func(weights.Matrix) int64) (sum int64) {
	for i := range m.Layers {
		for _, matrix := range m.Layers[i].Matrices() {
			sum += size(matrix)
		}
	}
	return sum
}

func (m *Model) normWeights() int64 {
	count := len(m.FinalNorm)
	for _, l := range m.Layers {
		count += len(l.AttentionNorm) + len(l.QueryNorm) + len(l.KeyNorm) + len(l.MLPNorm) + len(l.AfterAttentionNorm) +
			len(l.AfterMLPNorm)
	}
	return int64(count)
}

func elements(m weights.Matrix) int64 {
	rows, columns := m.Size()
	return int64(rows) * int64(columns)
}
