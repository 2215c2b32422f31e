package vector

import (
	"cmp"
	"fmt"

	"assay/engines/internal/weights"
)

// A matrix is packed in panels of panelRows rows, each column after column. A lane of a vector register then sums one
// output over the columns in order, so that one token and many get the same bits, and no lanes are ever added together.
// In an int8 panel, each weights.Group of columns starts with its rows' scales. avx2.h has the same numbers.
const (
	panelRows  = 32
	scaleBytes = 2 * panelRows
	groupBytes = scaleBytes + weights.Group*panelRows
)

// Matrix is packed weights. It never changes, and any pool may multiply by it.
type Matrix struct {
	rows, columns int
	format        weights.Format
	panelBytes    int
	data          []byte
}

// Pack reads matrices with equal columns into one, the rows of each after those of the one before.
func (a *Arena) Pack(pool *Pool, format weights.Format, parts ...weights.Matrix) (*Matrix, error) {
	m := &Matrix{format: format}
	_, m.columns = parts[0].Size()
	for _, part := range parts {
		rows, columns := part.Size()
		if columns != m.columns {
			return nil, fmt.Errorf("matrices of %d and %d columns cannot be stacked", m.columns, columns)
		}
		m.rows += rows
	}
	switch format {
	case weights.F16:
		m.panelBytes = 2 * panelRows * m.columns
	case weights.Int8:
		m.panelBytes = groupBytes * weights.Groups(m.columns)
	default:
		return nil, fmt.Errorf("there is no weight format %q", format)
	}
	var err error
	m.data, err = a.take(m.panels() * m.panelBytes)
	if err != nil {
		return nil, err
	}

	packers := make([]*packer, pool.Threads())
	errs := make([]error, m.panels())
	pool.Each(m.panels(), func(thread, panel int) {
		if packers[thread] == nil {
			packers[thread] = newPacker(m, parts)
		}
		for row := panel * panelRows; row < min((panel+1)*panelRows, m.rows) && errs[panel] == nil; row++ {
			errs[panel] = packers[thread].pack(row)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	return m, nil
}

// Size is that of the matrices that were packed.
func (m *Matrix) Size() (rows, columns int) { return m.rows, m.columns }

// Row writes the values that a row has as it is kept, which is how to look up an embedding.
func (m *Matrix) Row(index int, into []float32) {
	panel, lane := m.panel(index/panelRows), index%panelRows
	wide := halves(panel)
	for column := range into[:m.columns] {
		if m.format == weights.F16 {
			into[column] = weights.FromHalf(wide[column*panelRows+lane])
		} else {
			into[column] = float32(int8(panel[int8At(column)+lane])) * weights.FromHalf(wide[scalesAt(column)+lane])
		}
	}
}

func (m *Matrix) panels() int { return ceilDiv(m.rows, panelRows) }

func (m *Matrix) panel(index int) []byte { return m.data[index*m.panelBytes:][:m.panelBytes] }

// int8At is the byte at which a column starts in its panel, and scalesAt the f16 at which its scales do.
func int8At(column int) int {
	return column/weights.Group*groupBytes + scaleBytes + column%weights.Group*panelRows
}
func scalesAt(column int) int { return column / weights.Group * groupBytes / 2 }

// packer is what one thread needs to fill a matrix.
type packer struct {
	*Matrix
	parts      []weights.Matrix
	converters []*weights.Converter
	wide       []uint16 // a row's f16 weights, or its scales
	narrow     []int8
}

func newPacker(m *Matrix, parts []weights.Matrix) *packer {
	p := &packer{Matrix: m, parts: parts, wide: make([]uint16, m.columns), narrow: make([]int8, m.columns)}
	for _, part := range parts {
		p.converters = append(p.converters, weights.NewConverter(part))
	}
	return p
}

// source finds a row among the parts.
func (p *packer) source(row int) (*weights.Converter, int) {
	for i := 0; ; i++ {
		rows, _ := p.parts[i].Size()
		if row < rows {
			return p.converters[i], row
		}
		row -= rows
	}
}

func (p *packer) pack(row int) error {
	converter, index := p.source(row)
	panel, lane := p.panel(row/panelRows), row%panelRows
	wide := halves(panel)
	if p.format == weights.F16 {
		err := converter.Half(index, p.wide)
		for column, half := range p.wide {
			wide[column*panelRows+lane] = half
		}
		return err
	}
	err := converter.Int8(index, p.narrow, p.wide)
	for start := 0; start < p.columns; start += weights.Group {
		wide[scalesAt(start)+lane] = p.wide[start/weights.Group]
		group := panel[int8At(start)+lane:]
		for i, weight := range p.narrow[start:min(start+weights.Group, p.columns)] {
			group[i*panelRows] = byte(weight)
		}
	}
	return err
}
