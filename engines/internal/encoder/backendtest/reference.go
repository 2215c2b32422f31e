package backendtest

import (
	"math"

	"assay/engines/internal/encoder/model"
	"assay/engines/internal/weights"
)

// Reference follows the model's definition in float64, with every token through every layer.
func Reference(m *model.Model, row model.Row) []float64 {
	lookUp := func(matrix weights.Matrix, index int) (values []float64) {
		_, columns := matrix.Size()
		exact := make([]float32, columns)
		matrix.Row(index, exact)
		for _, w := range exact {
			values = append(values, float64(weights.FromHalf(weights.ToHalf(w))))
		}
		return values
	}
	dot := func(a, b []float64) (sum float64) {
		for i := range a {
			sum += a[i] * b[i]
		}
		return sum
	}
	apply := func(l model.Linear, tokens [][]float64, activation func(float64) float64) [][]float64 {
		out := make([][]float64, len(tokens))
		for i, bias := range l.Bias {
			w := lookUp(l.Weights, i)
			for t, token := range tokens {
				out[t] = append(out[t], activation(dot(w, token)+float64(bias)))
			}
		}
		return out
	}
	addAndNorm := func(x, more [][]float64, norm model.Norm) {
		for t, token := range x {
			mean := 0.0
			for i := range token {
				token[i] += more[t][i]
				mean += token[i] / float64(m.Hidden)
			}
			deviation := math.Sqrt(dot(token, token)/float64(m.Hidden) - mean*mean + float64(m.Epsilon))
			for i := range token {
				token[i] = (token[i]-mean)/deviation*float64(norm.Scale[i]) + float64(norm.Shift[i])
			}
		}
	}
	same := func(x float64) float64 { return x }

	var x, positions [][]float64
	for i, token := range row.Tokens {
		x, positions = append(x, lookUp(m.TokenEmbedding, int(token))), append(positions,
			lookUp(m.PositionEmbedding, int(row.Positions[i])))
	}
	addAndNorm(x, positions, m.EmbeddingNorm)
	for _, l := range m.Layers {
		queries, keys, values := apply(l.Query, x, same), apply(l.Key, x, same), apply(l.Value, x, same)
		for _, query := range queries {
			for head, size := 0, m.HeadSize(); head < m.Hidden; head += size {
				mixed, total := make([]float64, size), 0.0
				for k, key := range keys {
					weight := math.Exp(dot(query[head:head+size], key[head:]) / math.Sqrt(float64(size)))
					total += weight
					for i := range mixed {
						mixed[i] += weight * values[k][head+i]
					}
				}
				for i := range mixed {
					query[head+i] = mixed[i] / total
				}
			}
		}
		addAndNorm(x, apply(l.Out, queries, same), l.AttentionNorm)
		wide := apply(l.Up, x, func(x float64) float64 { return x / 2 * (1 + math.Erf(x/math.Sqrt2)) })
		addAndNorm(x, apply(l.Down, wide, same), l.MLPNorm)
	}
	activations := map[model.Activation]func(float64) float64{
		model.Tanh: math.Tanh, model.ReLU: func(x float64) float64 { return max(x, 0) },
	}
	return apply(m.Classifier, apply(m.Pool, x[:1], activations[m.PoolActivation]), same)[0]
}
