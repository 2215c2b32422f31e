package vector

import (
	"math"
	"slices"
	"sync"

	"assay/engines/internal/weights"
)

var portable = kernelSet{
	name: "portable", multiply: multiplyPortably, attend: attendPortably, norm: normPortably, add: addPortably,
	gate: gatePortably,
}

var halfValues = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for half := range table {
		table[half] = weights.FromHalf(uint16(half))
	}
	return &table
})

// block is the weights of one group of a panel's columns.
type block [weights.Group][panelRows]float32

func multiplyPortably(p product) {
	var widened block
	for panel := p.first; panel < p.end; panel++ {
		row := panel * panelRows
		rows := min(panelRows, p.rows-row)
		for start := 0; start < p.columns; start += weights.Group {
			columns := min(weights.Group, p.columns-start)
			widened.fill(p.Matrix, panel, start, columns)
			for token := range p.tokens {
				out := p.out[token*p.rows+row:][:rows]
				var sums [panelRows]float32
				if start > 0 {
					copy(sums[:], out)
				} else if p.bias != nil {
					copy(sums[:], p.bias[row:])
				}
				widened.accumulate(&sums, p.in[token*p.columns+start:][:columns])
				copy(out, sums[:])
			}
		}
	}
}

func (b *block) fill(m *Matrix, index, start, columns int) {
	panel, value := m.panel(index), halfValues()
	wide := halves(panel)
	for i := range columns {
		column := &b[i]
		if m.format == weights.F16 {
			for lane, half := range (*[panelRows]uint16)(wide[(start+i)*panelRows:]) {
				column[lane] = value[half]
			}
			continue
		}
		scales := (*[panelRows]uint16)(wide[scalesAt(start):])
		for lane, weight := range (*[panelRows]byte)(panel[int8At(start+i):]) {
			column[lane] = float32(int8(weight)) * value[scales[lane]]
		}
	}
}

// accumulate keeps eight sums in registers, to hide how long an addition takes.
func (b *block) accumulate(sums *[panelRows]float32, in []float32) {
	for lane := 0; lane < panelRows; lane += 8 {
		s := (*[8]float32)(sums[lane:])
		s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
		for i, x := range in {
			w := (*[8]float32)(b[i][lane:])
			s0, s1, s2, s3 = s0+x*w[0], s1+x*w[1], s2+x*w[2], s3+x*w[3]
			s4, s5, s6, s7 = s4+x*w[4], s5+x*w[5], s6+x*w[6], s7+x*w[7]
		}
		*s = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
	}
}

func attendPortably(a attention) {
	value, width := halfValues(), roundUp(a.headSize, stripWidth)
	for q := range a.first {
		in, out := a.in[q*width:][:a.headSize], a.out[q*width:][:a.headSize]
		first := int(a.first[q])
		scores := a.scores[first:a.end[q]]
		for i := range scores {
			keys, _ := a.locate(a.pages[(first+i)/PageTokens], a.head)
			var sum float32
			for element, x := range in {
				sum += x * value[keys[element*PageTokens+(first+i)%PageTokens]]
			}
			scores[i] = sum
		}
		clear(out)
		top, total := slices.Max(scores), float32(0)
		for i, score := range scores {
			_, values := a.locate(a.pages[(first+i)/PageTokens], a.head)
			weight := float32(math.Exp(float64((score - top) * a.scale)))
			total += weight
			for element := range out {
				out[element] += weight * value[values[valueAt((first+i)%PageTokens, element)]]
			}
		}
		for element := range out {
			out[element] /= total
		}
	}
}

func normPortably(out, in, weight []float32, epsilon float32) {
	var squares float64
	for _, x := range in {
		squares += float64(x) * float64(x)
	}
	scale := float32(1 / math.Sqrt(squares/float64(len(in))+float64(epsilon)))
	for i, x := range in {
		out[i] = x * scale * weight[i]
	}
}

func addPortably(sum, more []float32) {
	for i, x := range more {
		sum[i] += x
	}
}

func gatePortably(out, gate, up []float32, linear, cubic float32) {
	for i, x := range gate {
		out[i] = x / (1 + float32(math.Exp(float64(-x*(linear+cubic*x*x))))) * up[i]
	}
}
