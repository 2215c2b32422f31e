package export

import (
	"errors"
	"io"
	"strings"

	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
)

// A row group is held in memory until it has that many rows, or that much text.
const (
	groupRows = 64 << 10
	groupText = 32 << 20
)

var parquetTypes = map[Kind]struct {
	logical  schema.LogicalType
	physical parquet.Type
}{
	Int:   {schema.NoLogicalType{}, parquet.Types.Int64},
	Float: {schema.NoLogicalType{}, parquet.Types.Double},
	Bool:  {schema.NoLogicalType{}, parquet.Types.Boolean},
	Text:  {schema.StringLogicalType{}, parquet.Types.ByteArray},
	JSON:  {schema.StringLogicalType{}, parquet.Types.ByteArray},
}

// WriteParquet writes one file, compressed with zstd.
// It uses Parquet's own writer, since the one for Arrow records links in gRPC.
func WriteParquet(w io.Writer, sheet Sheet) error {
	var fields schema.FieldList
	for _, column := range sheet.Columns {
		t := parquetTypes[column.Kind]
		field, err := schema.NewPrimitiveNodeLogical(column.Name, parquet.Repetitions.Optional, t.logical,
			t.physical, -1, -1)
		if err != nil {
			return err
		}
		fields = append(fields, field)
	}
	root, err := schema.NewGroupNode("schema", parquet.Repetitions.Required, fields, -1)
	if err != nil {
		return err
	}
	sink := &stickyWriter{to: w}
	out := file.NewParquetWriter(sink, root,
		file.WithWriterProps(parquet.NewWriterProperties(parquet.WithCompression(compress.Codecs.Zstd))))
	group := rowGroup{columns: make([]pending, len(fields))}
	err = sheet.Rows(func(row []Value) error {
		group.add(sheet.Columns, row)
		if group.rows < groupRows && group.text < groupText {
			return nil
		}
		return errors.Join(group.flush(out), sink.err)
	})
	if err != nil {
		return err
	}
	return errors.Join(group.flush(out), out.Close(), sink.err)
}

// stickyWriter keeps an error from the Parquet writer, which would panic at some and drop others.
type stickyWriter struct {
	to  io.Writer
	err error
}

func (s *stickyWriter) Write(p []byte) (int, error) {
	if s.err == nil {
		_, s.err = s.to.Write(p)
	}
	return len(p), nil
}

type rowGroup struct {
	columns    []pending
	rows, text int
}

// pending is a column's values that are not null, and a level for each row: 1 if it has one.
type pending struct {
	levels []int16
	ints   []int64
	floats []float64
	bools  []bool
	texts  []parquet.ByteArray
}

func (g *rowGroup) add(columns []Column, row []Value) {
	g.rows++
	for i, v := range row {
		p := &g.columns[i]
		if !v.Set {
			p.levels = append(p.levels, 0)
			continue
		}
		p.levels = append(p.levels, 1)
		switch columns[i].Kind {
		case Int:
			p.ints = append(p.ints, v.Int)
		case Float:
			p.floats = append(p.floats, v.Float)
		case Bool:
			p.bools = append(p.bools, v.Bool)
		case Text, JSON:
			p.texts = append(p.texts, parquet.ByteArray(strings.ToValidUTF8(v.Text, "\uFFFD")))
			g.text += len(v.Text)
		}
	}
}

func (g *rowGroup) flush(out *file.Writer) error {
	if g.rows == 0 {
		return nil
	}
	group := out.AppendRowGroup()
	for _, p := range g.columns {
		column, err := group.NextColumn()
		switch column := column.(type) {
		case *file.Int64ColumnChunkWriter:
			_, err = column.WriteBatch(p.ints, p.levels, nil)
		case *file.Float64ColumnChunkWriter:
			_, err = column.WriteBatch(p.floats, p.levels, nil)
		case *file.BooleanColumnChunkWriter:
			_, err = column.WriteBatch(p.bools, p.levels, nil)
		case *file.ByteArrayColumnChunkWriter:
			_, err = column.WriteBatch(p.texts, p.levels, nil)
		}
		if err != nil {
			return err
		}
	}
	*g = rowGroup{columns: make([]pending, len(g.columns))}
	return group.Close()
}
