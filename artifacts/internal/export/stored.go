package export

import (
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"assay/artifacts/internal/arrowio"
)

// File is an open file of a table.
type File interface {
	arrowio.Source
	io.Closer
}

// Files are those of one table: at least one, in order.
type Files struct {
	Names []string
	Open  func(name string) (File, error)
	// Damaged words an error in a file's content.
	Damaged func(name string, err error) error
}

// Sheet gives all their rows and columns. A run that a later release resumed may have more columns in its last files.
func (f Files) Sheet() (Sheet, error) {
	var fields []arrow.Field
	err := f.with(f.Names[len(f.Names)-1], func(file *arrowio.File) error {
		fields = file.Fields()
		return nil
	})
	sheet := Sheet{Rows: func(each func([]Value) error) error {
		for _, name := range f.Names {
			if err := f.with(name,
				func(file *arrowio.File) error { return f.read(name, file, fields, each) }); err != nil {
				return err
			}
		}
		return nil
	}}
	for _, field := range fields {
		sheet.Columns = append(sheet.Columns, Column{field.Name, kindOf(field.Type)})
	}
	return sheet, err
}

func (f Files) with(name string, use func(*arrowio.File) error) error {
	source, err := f.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := arrowio.Open(source)
	if err != nil {
		return f.Damaged(name, err)
	}
	return use(file)
}

func kindOf(t arrow.DataType) Kind {
	switch t.ID() {
	case arrow.INT16, arrow.INT32, arrow.INT64:
		return Int
	case arrow.FLOAT64:
		return Float
	case arrow.BOOL:
		return Bool
	case arrow.STRING, arrow.DICTIONARY:
		return Text
	}
	return JSON
}

func (f Files) read(name string, file *arrowio.File, fields []arrow.Field, each func([]Value) error) error {
	if own := file.Fields(); !slices.EqualFunc(own, fields[:min(len(own), len(fields))], arrow.Field.Equal) {
		return f.Damaged(name, errors.New("its columns are not those of the table's last file"))
	}
	var batch arrowio.Batch
	row := make([]Value, len(fields))
	for index := range file.Batches() {
		if err := file.Read(index, func(int) bool { return true }, &batch); err != nil {
			return f.Damaged(name, err)
		}
		for i := range batch.Rows {
			if err := arrowio.Recovering(func() error { return fill(row, batch.Columns, i) }); err != nil {
				return f.Damaged(name, err)
			}
			if err := each(row); err != nil {
				return err
			}
		}
	}
	return nil
}

func fill(row []Value, columns []arrow.Array, i int) error {
	for k, column := range columns {
		v := &row[k]
		v.Set = column.IsValid(i)
		if !v.Set {
			continue
		}
		switch column := column.(type) {
		case *array.Int16:
			v.Int = int64(column.Value(i))
		case *array.Int32:
			v.Int = int64(column.Value(i))
		case *array.Int64:
			v.Int = column.Value(i)
		case *array.Float64:
			v.Float = column.Value(i)
		case *array.Boolean:
			v.Bool = column.Value(i)
		case *array.String:
			v.Text = column.Value(i)
		case *array.Dictionary:
			v.Text = column.Dictionary().(*array.String).Value(column.GetValueIndex(i))
		default:
			encoded, err := json.Marshal(nested(column, i))
			if err != nil {
				return err
			}
			v.Text = string(encoded)
		}
	}
	return nil
}

// nested gives a map as an object, where Arrow's own JSON has a list of pairs.
func nested(column arrow.Array, i int) any {
	pairs, ok := column.(*array.Map)
	if !ok {
		return column.GetOneForMarshal(i)
	}
	object := map[string]any{}
	for k, end := pairs.ValueOffsets(i); k < end; k++ {
		object[pairs.Keys().ValueStr(int(k))] = pairs.Items().GetOneForMarshal(int(k))
	}
	return object
}
