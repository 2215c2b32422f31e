package table

import (
	"bytes"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"assay/internal/record"
)

// column moves one field of a row type to and from an Arrow array. The garbage collector owns all
// Arrow memory here, so nothing needs releasing.
type column[R any] struct {
	field  arrow.Field
	encode func(rows []R) arrow.Array
	// decode takes a batch's column, and gives what fills a piece from it.
	decode func(stored arrow.Array) func(piece[R])
	// optional is set if older files lack the column.
	optional bool
}

func optional[R any](c column[R]) column[R] {
	c.optional = true
	return c
}

// nullable stores null where the value equals none, and reads null back as none.
func nullable[R any, V comparable](name string, kind arrow.DataType, none V, at func(*R) *V) column[R] {
	return scalar(arrow.Field{Name: name, Type: kind, Nullable: true}, at, none, func(_ []R, values []V, valid []byte) {
		for i, value := range values {
			if value == none {
				bitutil.ClearBit(valid, i)
			}
		}
	})
}

func required[R, V any](name string, kind arrow.DataType, at func(*R) *V) column[R] {
	var zero V
	return scalar(arrow.Field{Name: name, Type: kind}, at, zero, nil)
}

// scalar goes through a slice of the values, since Arrow's builders and accessors cost several calls for each.
func scalar[R, V any](
	field arrow.Field, at func(*R) *V, none V, markNulls func(rows []R, values []V, valid []byte),
) column[R] {
	return column[R]{
		field: field,
		encode: func(rows []R) arrow.Array {
			values := gather(rows, at)
			var valid []byte
			nulls := 0
			if markNulls != nil {
				valid = bytes.Repeat([]byte{0xff}, (len(rows)+7)/8)
				markNulls(rows, values, valid)
				nulls = len(rows) - bitutil.CountSetBits(valid, 0, len(rows))
			}
			for i := 0; nulls > 0 && i < len(values); i++ {
				if bitutil.BitIsNotSet(valid, i) {
					values[i] = *new(V)
				}
			}
			return array.MakeFromData(pack(field.Type, values, valid, nulls))
		},
		decode: func(stored arrow.Array) func(piece[R]) {
			if stored.NullN() == stored.Len() {
				return func(p piece[R]) { fill(p.rows, at, none) }
			}
			values := unpack(stored).([]V)
			if stored.NullN() > 0 {
				values = slices.Clone(values)
				for i := range values {
					if stored.IsNull(i) {
						values[i] = none
					}
				}
			}
			return func(p piece[R]) { scatter(p, at, values) }
		},
	}
}

var (
	int16Type   = arrow.PrimitiveTypes.Int16
	int32Type   = arrow.PrimitiveTypes.Int32
	int64Type   = arrow.PrimitiveTypes.Int64
	float64Type = arrow.PrimitiveTypes.Float64
	boolType    = arrow.FixedWidthTypes.Boolean
	stringType  = arrow.BinaryTypes.String
	labelType   = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: stringType}
)

func instant[R any](name string, at func(*R) *int64) column[R] {
	return nullable(name, int64Type, record.Never, at)
}

// reading is a number that is null whenever its row gives a reason for that.
func reading[R any](at func(*R) *float64, missing func(*R) *string) column[R] {
	return scalar(arrow.Field{Name: "value", Type: float64Type, Nullable: true}, at, 0,
		func(rows []R, _ []float64, valid []byte) {
			for i := range rows {
				bitutil.SetBitTo(valid, i, *missing(&rows[i]) == "")
			}
		})
}

// enum stores an index into names as a dictionary of strings.
func enum[R any, E ~uint8](name string, names []string, at func(*R) *E) column[R] {
	return column[R]{
		field: arrow.Field{Name: name, Type: labelType},
		encode: func(rows []R) arrow.Array {
			return labels(names, arrow.GetBytes(gather(rows, at)))
		},
		decode: func(stored arrow.Array) func(piece[R]) {
			known, indices := mustLabels(stored)
			// Other readers go by the labels, and this one by their places.
			if !isStartOf(known, names) {
				panic("the column " + name + " has labels of its own")
			}
			return func(p piece[R]) { scatter(p, at, arrow.GetData[E](indices)) }
		},
	}
}

// labelsOf gives a dictionary's labels, and each row's index among them. ok is false if one has no label.
func labelsOf(stored arrow.Array) (known arrow.Array, indices []byte, ok bool) {
	column := stored.(*array.Dictionary)
	known, indices = column.Dictionary(), arrow.GetBytes(column.Indices().(*array.Int8).Int8Values())
	unlabelled := len(indices)
	for index := 0; unlabelled > 0 && index < min(known.Len(), math.MaxInt8+1); index++ {
		unlabelled -= bytes.Count(indices, []byte{byte(index)})
	}
	return known, indices, unlabelled == 0
}

// mustLabels is labelsOf for a decoder, whose panic is recovered.
func mustLabels(stored arrow.Array) (known arrow.Array, indices []byte) {
	known, indices, ok := labelsOf(stored)
	if !ok {
		panic("an index has no label")
	}
	return known, indices
}

func isStartOf(labels arrow.Array, names []string) bool {
	return labels.NullN() == 0 && 0 < labels.Len() && labels.Len() <= len(names) &&
		slices.Equal(unpack(labels).([]string), names[:labels.Len()])
}

func labels(names []string, indices []byte) arrow.Array {
	data := arrayOf(labelType, len(indices), 0, nil, indices)
	data.SetDictionary(pack(stringType, names, nil, 0))
	return array.MakeFromData(data)
}

// named stores a list of named numbers as a map.
func named[R any](name string, at func(*R) *[]record.Named) column[R] {
	kind := arrow.MapOf(stringType, float64Type)
	return column[R]{
		field: arrow.Field{Name: name, Type: kind},
		encode: func(rows []R) arrow.Array {
			offsets := make([]int32, len(rows)+1)
			var names []string
			var numbers []float64
			for i := range rows {
				for _, item := range *at(&rows[i]) {
					names, numbers = append(names, item.Name), append(numbers, item.Value)
				}
				offsets[i+1] = int32(len(names))
			}
			entries := array.NewData(kind.Elem(), len(names), []*memory.Buffer{nil},
				[]arrow.ArrayData{pack(stringType, names, nil, 0), pack(float64Type, numbers, nil, 0)}, 0, 0)
			return array.MakeFromData(array.NewData(kind, len(rows),
				[]*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(offsets))},
				[]arrow.ArrayData{entries}, 0, 0))
		},
		decode: func(stored arrow.Array) func(piece[R]) {
			maps := stored.(*array.Map)
			names, numbers := maps.Keys().(*array.String), maps.Items().(*array.Float64).Float64Values()
			offsets := maps.Offsets()
			if names.Len() == 0 {
				return func(p piece[R]) { fill(p.rows, at, nil) }
			}
			items := make([]record.Named, names.Len())
			for i := range items {
				items[i] = record.Named{Name: names.Value(i), Value: numbers[i]}
			}
			lists := make([][]record.Named, maps.Len())
			for i := range lists {
				if from, to := offsets[i], offsets[i+1]; to > from {
					lists[i] = items[from:to:to]
				}
			}
			return func(p piece[R]) { scatter(p, at, lists) }
		},
	}
}
