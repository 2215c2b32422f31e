// Package table stores rows as Arrow: spooled while they arrive, then as compressed IPC files.
package table

import (
	"github.com/apache/arrow/go/v17/arrow"
	"github.com/samber/lo"

	"assay/artifacts/internal/arrowio"
)

// Table describes the columns of one folder of a run.
type Table[R any] struct {
	Name    string
	columns []column[R]
	host    func(*R) *string // nil if the rows name none
}

// Batches gives rows to each, a batch at a time. A batch is valid only during the call.
type Batches[R any] func(each func([]R) error) error

// Of gives rows as one batch.
func Of[R any](rows ...R) Batches[R] {
	return func(each func([]R) error) error { return each(rows) }
}

func newTable[R any](name string, columns ...column[R]) Table[R] {
	return Table[R]{Name: name, columns: columns}
}

func (t Table[R]) fields() []arrow.Field {
	return lo.Map(t.columns, func(c column[R], _ int) arrow.Field { return c.field })
}

// encode gives rows as columns, in as many parts as keep each within what a reader accepts.
func (t Table[R]) encode(rows []R, each func([]arrow.Array) error) error {
	if len(rows) == 0 {
		return nil
	}
	if len(rows) <= arrowio.MaxRows {
		arrays := lo.Map(t.columns, func(c column[R], _ int) arrow.Array { return c.encode(rows) })
		if sizeOf(arrays).bytes <= arrowio.MaxBytes/2 || len(rows) == 1 {
			return each(arrays)
		}
	}
	if err := t.encode(rows[:len(rows)/2], each); err != nil {
		return err
	}
	return t.encode(rows[len(rows)/2:], each)
}

func bytesOf(data arrow.ArrayData) (size int) {
	for _, buffer := range data.Buffers() {
		if buffer != nil {
			size += buffer.Len()
		}
	}
	for _, child := range data.Children() {
		size += bytesOf(child)
	}
	return size
}
