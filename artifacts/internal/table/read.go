package table

import (
	"fmt"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"assay/artifacts/internal/arrowio"
)

// File is what a table is read from.
type File = arrowio.Source

// Only gives a table that reads just those columns, and leaves the other fields of its rows zero.
func (t Table[R]) Only(names ...string) Table[R] {
	t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c column[R]) bool {
		return !slices.Contains(names, c.field.Name)
	})
	if !slices.Contains(names, hostField.Name) {
		t.host = nil
	}
	return t
}

// Read gives a file's rows in the order written. Damaged bytes give an error.
func (t Table[R]) Read(file File) Batches[R] { return t.read(file, false) }

// ReadBackward is Read from the last row to the first.
func (t Table[R]) ReadBackward(file File) Batches[R] { return t.read(file, true) }

func (t Table[R]) read(source File, backward bool) Batches[R] {
	t = t.withHost()
	return func(each func([]R) error) error {
		file, err := arrowio.Open(source)
		if err != nil {
			return err
		}
		t := t.within(file.Fields())
		places, err := locate(t.fields(), file.Fields())
		if err != nil {
			return err
		}
		d := decoder[R]{table: t, backward: backward}
		return eachBatch(file, places, backward, func(batch *arrowio.Batch) error {
			return d.decode(batch, places, each)
		})
	}
}

// within leaves out the optional columns that a file lacks.
func (t Table[R]) within(stored []arrow.Field) Table[R] {
	t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c column[R]) bool {
		return c.optional && !slices.ContainsFunc(stored, func(f arrow.Field) bool { return f.Name == c.field.Name })
	})
	return t
}

// locate finds columns by name, so their order and any others in the file do not matter.
func locate(wanted, stored []arrow.Field) ([]int, error) {
	places := make([]int, len(wanted))
	for i, field := range wanted {
		named := func(other arrow.Field) bool { return other.Name == field.Name }
		places[i] = slices.IndexFunc(stored, named)
		if places[i] < 0 || !arrow.TypeEqual(stored[places[i]].Type, field.Type) {
			return nil, fmt.Errorf("it has no column %s of type %s", field.Name, field.Type)
		}
		if slices.ContainsFunc(stored[places[i]+1:], named) {
			return nil, fmt.Errorf("it has two columns named %s", field.Name)
		}
	}
	return places, nil
}

// eachBatch unpacks the next batch while each works on the last.
func eachBatch(file *arrowio.File, places []int, backward bool, each func(*arrowio.Batch) error) error {
	var batches [2]arrowio.Batch
	unpacked := make(chan error, 1)
	unpack := func(step int) {
		index := step
		if backward {
			index = file.Batches() - 1 - step
		}
		unpacked <- file.Read(index, func(column int) bool { return slices.Contains(places, column) }, &batches[step%2])
	}
	for step := range file.Batches() {
		if step == 0 {
			unpack(0)
		}
		if err := <-unpacked; err != nil {
			return err
		}
		more := step+1 < file.Batches()
		if more {
			go unpack(step + 1)
		}
		if err := each(&batches[step%2]); err != nil {
			if more {
				<-unpacked // the caller may close the file
			}
			return err
		}
	}
	return nil
}

// pieceRows is few enough to stay in the processor's cache while one column after another fills them.
const pieceRows = 128

type decoder[R any] struct {
	table    Table[R]
	backward bool
	rows     []R
}

// fillers checks a batch's columns, and gives for each what fills a piece from it.
func (t Table[R]) fillers(batch *arrowio.Batch, places []int) ([]func(piece[R]), error) {
	fillers := make([]func(piece[R]), len(t.columns))
	return fillers, arrowio.Recovering(func() error {
		for i, c := range t.columns {
			stored := batch.Columns[places[i]]
			if !c.field.Nullable && stored.NullN() > 0 {
				return fmt.Errorf("its column %s has nulls", c.field.Name)
			}
			fillers[i] = c.decode(stored)
		}
		return nil
	})
}

func (d *decoder[R]) decode(batch *arrowio.Batch, places []int, each func([]R) error) error {
	fillers, err := d.table.fillers(batch, places)
	if err != nil {
		return err
	}
	for done := 0; done < batch.Rows; done += pieceRows {
		count := min(pieceRows, batch.Rows-done)
		d.rows = slices.Grow(d.rows[:0], count)[:count]
		p := piece[R]{d.rows, done, 1}
		if d.backward {
			p.from, p.step = batch.Rows-1-done, -1
		}
		for _, fillPiece := range fillers {
			fillPiece(p)
		}
		if err := each(d.rows); err != nil {
			return err
		}
	}
	return nil
}
