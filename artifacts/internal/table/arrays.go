package table

import (
	"math/bits"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// pack makes an array of a slice of numbers, truths or strings.
// valid has a bit for each, and may be nil if there are no nulls.
func pack(kind arrow.DataType, values any, valid []byte, nulls int) *array.Data {
	switch values := values.(type) {
	case []int16:
		return fixed(kind, values, valid, nulls)
	case []int32:
		return fixed(kind, values, valid, nulls)
	case []int64:
		return fixed(kind, values, valid, nulls)
	case []float64:
		return fixed(kind, values, valid, nulls)
	case []bool:
		set := make([]byte, (len(values)+7)/8)
		for i, value := range values {
			if value {
				bitutil.SetBit(set, i)
			}
		}
		return arrayOf(kind, len(values), nulls, valid, set)
	}
	texts := values.([]string)
	offsets := make([]int32, len(texts)+1)
	for i, text := range texts {
		offsets[i+1] = offsets[i] + int32(len(text))
	}
	joined := make([]byte, 0, max(0, offsets[len(texts)]))
	for _, text := range texts {
		joined = append(joined, text...)
	}
	return arrayOf(kind, len(texts), nulls, valid, arrow.GetBytes(offsets), joined)
}

func fixed[V int16 | int32 | int64 | float64](kind arrow.DataType, values []V, valid []byte, nulls int) *array.Data {
	return arrayOf(kind, len(values), nulls, valid, arrow.GetBytes(values))
}

func arrayOf(kind arrow.DataType, length, nulls int, contents ...[]byte) *array.Data {
	buffers := make([]*memory.Buffer, len(contents))
	for i, content := range contents {
		if content != nil {
			buffers[i] = memory.NewBufferBytes(content)
		}
	}
	return array.NewData(kind, length, buffers, nil, nulls, 0)
}

// unpack is the inverse of pack, but for nulls. The array must not be a slice of another.
func unpack(stored arrow.Array) any {
	switch stored := stored.(type) {
	case *array.Int16:
		return stored.Int16Values()
	case *array.Int32:
		return stored.Int32Values()
	case *array.Int64:
		return stored.Int64Values()
	case *array.Float64:
		return stored.Float64Values()
	case *array.Boolean:
		values := make([]bool, stored.Len())
		for i, eight := range stored.Data().Buffers()[1].Bytes() {
			for ; eight != 0; eight &= eight - 1 { // most are false
				if at := 8*i + bits.TrailingZeros8(eight); at < len(values) {
					values[at] = true
				}
			}
		}
		return values
	}
	texts := stored.(*array.String)
	values := make([]string, texts.Len())
	for i := range values {
		values[i] = texts.Value(i)
	}
	return values
}
