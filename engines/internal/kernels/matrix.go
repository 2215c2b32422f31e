package kernels

import (
	"unsafe"

	"assay/engines/internal/cuda"
	"assay/engines/internal/weights"
)

// These mirror weights.cuh and norm.cuh.
const (
	tile       = weights.Group
	pieceBytes = tile * 16
	maxSplits  = 4
)

// Padded is how many elements a row takes on the GPU. Those past its own are zero.
func Padded(columns int) int { return CeilDiv(columns, tile) * tile }

func tileBytes(format weights.Format) int {
	if format == weights.Int8 {
		return 2*pieceBytes + 2*tile
	}
	return 4 * pieceBytes
}

// Matrix is a linear layer or an embedding on the GPU.
type Matrix struct {
	At            cuda.Pointer
	Bytes         int
	Rows, Columns int
	// Splits is how many partial sums a product gives for each row, each over a part of the columns.
	Splits int
	// InputScale is the power of two by which its input comes multiplied.
	InputScale float32
	// Bias may be null.
	Bias cuda.Pointer
}

// Split cuts a matrix with few rows so that a product has about as many blocks as a large GPU has
// multiprocessors. It looks at the matrix alone, since the cut decides how sums are rounded.
func (m Matrix) Split() Matrix {
	const blocks, warps = 128, 8
	m.Splits = max(1, min(maxSplits, blocks/CeilDiv(m.Rows, tile), m.columnTiles()/warps))
	return m
}

func (m Matrix) columnTiles() int { return CeilDiv(m.Columns, tile) }

// source is matrices of equal width that become one.
type source struct {
	parts []weights.Matrix
	// alternate takes a row of each part in turn, and not one part after another.
	alternate bool
}

// locate returns a part past the last for a row of padding.
func (s source) locate(row int) (part, index int) {
	if s.alternate {
		if rows, _ := s.parts[0].Size(); row >= rows*len(s.parts) {
			return len(s.parts), 0
		}
		return row % len(s.parts), row / len(s.parts)
	}
	for ; part < len(s.parts); part++ {
		rows, _ := s.parts[part].Size()
		if row < rows {
			break
		}
		row -= rows
	}
	return part, row
}

// pack lays out whole rows of tiles as weights.cuh describes, from firstRow until into is full. into must be zero.
func (s source) pack(format weights.Format, firstRow int, into []byte) error {
	_, columns := s.parts[0].Size()
	converters := make([]*weights.Converter, len(s.parts))
	for i, part := range s.parts {
		converters[i] = weights.NewConverter(part)
	}
	tiles, size := CeilDiv(columns, tile), tileBytes(format)
	halves, integers, scales := make([]uint16, tiles*tile), make([]int8, tiles*tile), make([]uint16, tiles)

	for row := range len(into) / (tiles * size) * tile {
		part, index := s.locate(firstRow + row)
		if part == len(s.parts) {
			break
		}
		strip, lane := into[row/tile*tiles*size:], row%tile
		if format == weights.F16 {
			if err := converters[part].Half(index, halves); err != nil {
				return err
			}
			spread(strip[16*lane:], Bytes(halves), 4, size)
			continue
		}
		if err := converters[part].Int8(index, integers, scales); err != nil {
			return err
		}
		words := view[uint64](Bytes(integers))
		for i := range words {
			words[i] ^= 0x8080808080808080
		}
		spread(strip[16*lane:], Bytes(integers), 2, size)
		clear(integers[columns:])
		for t, scale := range scales {
			view[uint16](strip[t*size+2*pieceBytes:])[lane] = scale
		}
	}
	return nil
}

// spread puts each 16 bytes of a row in the next piece.
func spread(to, row []byte, piecesPerTile, tileBytes int) {
	for at := 0; len(row) > 0; at += tileBytes {
		for piece := range piecesPerTile {
			*(*[16]byte)(to[at+piece*pieceBytes:]) = [16]byte(row)
			row = row[16:]
		}
	}
}

// Bytes views numbers as the GPU reads them. Every host that CUDA runs on is little-endian, as the GPU is.
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

func view[T any](bytes []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(*new(T))))
}
