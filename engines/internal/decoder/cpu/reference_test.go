package cpu

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"assay/engines/internal/decoder/model"
	"assay/engines/internal/weights"
)

// reference is the model's formulas in f64, with weights, keys and values rounded as a back end keeps them.
type reference struct {
	*model.Model
	format weights.Format
}

func (r reference) logits(tokens []int32) (all [][]float64) {
	embedding, residual := r.rounded(r.Embedding), [][]float64{}
	for _, id := range tokens {
		residual = append(residual, floats.ScaleTo(make([]float64, r.Hidden), float64(r.EmbeddingScale), embedding[id]))
	}
	for _, l := range r.Layers {
		query, key, value, out := r.linear(l.Query), r.linear(l.Key), r.linear(l.Value), r.linear(l.Out)
		gate, up, down := r.linear(l.Gate), r.linear(l.Up), r.linear(l.Down)
		var keys, values [][]float64
		for position, x := range residual {
			in := r.norm(x, l.AttentionNorm)
			keys = append(keys, toHalves(r.turn(key(in), l.KeyNorm, l.Frequencies, position)))
			values = append(values, toHalves(value(in)))
			if l.Window > 0 && len(keys) > l.Window {
				keys, values = keys[1:], values[1:]
			}
			floats.Add(x, r.norm(out(r.attend(r.turn(query(in), l.QueryNorm, l.Frequencies, position), keys, values)),
				l.AfterAttentionNorm))

			in = r.norm(x, l.MLPNorm)
			gated := up(in)
			for i, g := range gate(in) {
				if r.Activation == model.SiLU {
					gated[i] *= g / (1 + math.Exp(-g))
				} else {
					gated[i] *= g / 2 * (1 + math.Tanh(math.Sqrt(2/math.Pi)*(g+0.044715*g*g*g)))
				}
			}
			floats.Add(x, r.norm(down(gated), l.AfterMLPNorm))
		}
	}
	head := r.linear(r.Head())
	for _, x := range residual {
		all = append(all, head(r.norm(x, r.FinalNorm)))
	}
	return all
}

func (r reference) attend(query []float64, keys, values [][]float64) []float64 {
	out, size := make([]float64, len(query)), r.HeadSize
	for head := range r.Heads {
		shared := head / (r.Heads / r.KVHeads) * size
		var scores []float64
		for _, key := range keys {
			scores = append(scores, float64(r.ScoreScale)*floats.Dot(query[head*size:][:size], key[shared:][:size]))
		}
		total := floats.LogSumExp(scores)
		for i, score := range scores {
			floats.AddScaled(out[head*size:][:size], math.Exp(score-total), values[i][shared:][:size])
		}
	}
	return out
}

func (r reference) turn(heads []float64, norm, frequencies []float32, position int) []float64 {
	for start := 0; start < len(heads); start += r.HeadSize {
		head := r.norm(heads[start:][:r.HeadSize], norm)
		for i, frequency := range frequencies {
			sin, cos := math.Sincos(float64(position) * float64(frequency))
			turned := complex(head[i], head[i+r.HeadSize/2]) * complex(cos, sin)
			heads[start+i], heads[start+i+r.HeadSize/2] = real(turned), imag(turned)
		}
	}
	return heads
}

func (r reference) norm(x []float64, weight []float32) []float64 {
	if weight == nil {
		return x
	}
	out, size := make([]float64, len(x)), math.Sqrt(floats.Dot(x, x)/float64(len(x))+float64(r.Epsilon))
	for i := range x {
		out[i] = x[i] / size * float64(weight[i])
	}
	return out
}

func (r reference) linear(m weights.Matrix) func([]float64) []float64 {
	rows := r.rounded(m)
	return func(in []float64) (out []float64) {
		for _, row := range rows {
			out = append(out, floats.Dot(row, in))
		}
		return out
	}
}

func (r reference) rounded(m weights.Matrix) [][]float64 {
	count, columns := m.Size()
	rows, converter := make([][]float64, count), weights.NewConverter(m)
	halves, bytes, scales := make([]uint16, columns), make([]int8, columns), make([]uint16, columns)
	for i := range rows {
		if converter.Half(i, halves) != nil || converter.Int8(i, bytes, scales) != nil {
			panic("the weights cannot be kept")
		}
		for column := range columns {
			weight := weights.FromHalf(halves[column])
			if r.format == weights.Int8 {
				weight = float32(bytes[column]) * weights.FromHalf(scales[column/weights.Group])
			}
			rows[i] = append(rows[i], float64(weight))
		}
	}
	return rows
}

func toHalves(x []float64) []float64 {
	for i := range x {
		x[i] = float64(weights.FromHalf(weights.ToHalf(float32(x[i]))))
	}
	return x
}
