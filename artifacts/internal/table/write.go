package table

import (
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/samber/lo"

	"assay/artifacts/internal/arrowio"
)

// Write writes rows as an Arrow IPC file.
func (t Table[R]) Write(out io.Writer, origin Origin, batches Batches[R]) error {
	t = t.withHost()
	w := fileWriter{out: out, origin: origin, fields: t.fields()}
	if err := batches(func(rows []R) error { return t.encode(rows, w.add) }); err != nil {
		return err
	}
	return w.end()
}

// UnreadableError is a failure of the spool, and not of the file that it was to become.
type UnreadableError struct{ error }

func (e UnreadableError) Unwrap() error { return e.error }

// WriteSpool is Write for a spool's rows. It passes their columns on as they are.
func (t Table[R]) WriteSpool(out io.Writer, origin Origin, spool io.Reader) error {
	t = t.withHost()
	w := fileWriter{out: out, origin: origin, fields: t.fields()}
	var unwritten error
	err := t.eachFrame(spool, func(spooled Table[R], batch *arrowio.Batch, places []int) error {
		if _, err := spooled.fillers(batch, places); err != nil { // what a reader would refuse is not stored
			return err
		}
		w.fields = spooled.fields()
		columns := lo.Map(places, func(place, _ int) arrow.Array { return batch.Columns[place] })
		if !sizeOf(columns).isFull() {
			*batch = arrowio.Batch{} // the writer keeps these columns, so the next frame must not reuse their memory
		}
		unwritten = w.add(columns)
		return unwritten
	})
	switch {
	case unwritten != nil:
		return unwritten
	case err != nil:
		return UnreadableError{err}
	}
	return w.end()
}

// size is that of one part of a file, or of several that will make one batch.
type size struct{ parts, rows, bytes int }

// fullBatch compresses well, and costs a reader little beyond its rows. Any one of its measures makes a batch full.
var fullBatch = size{parts: 256, rows: 4 << 10, bytes: 4 << 20}

func sizeOf(columns []arrow.Array) size {
	return size{1, columns[0].Len(), lo.SumBy(columns, func(c arrow.Array) int { return bytesOf(c.Data()) })}
}

func (s size) plus(more size) size {
	return size{s.parts + more.parts, s.rows + more.rows, s.bytes + more.bytes}
}

func (s size) isFull() bool {
	return s.parts >= fullBatch.parts || s.rows >= fullBatch.rows || s.bytes >= fullBatch.bytes
}

// fileWriter joins small parts into batches, and gives each row its origin.
type fileWriter struct {
	out    io.Writer
	origin Origin
	fields []arrow.Field // of the parts. The host is last, if their rows name one.

	file    *arrowio.Writer // nil until the first batch
	waiting [][]arrow.Array
	size    size // of what waits
}

// add takes some rows. It keeps their columns only if they are less than a full batch.
func (w *fileWriter) add(columns []arrow.Array) error {
	added := sizeOf(columns)
	if added.isFull() {
		if err := w.flush(); err != nil {
			return err
		}
	}
	var hosts *array.Dictionary
	if w.namesHosts() {
		columns, hosts = columns[:len(columns)-1], columns[len(columns)-1].(*array.Dictionary)
	}
	first, err := w.origin.columns(added.rows, hosts)
	if err != nil {
		return err
	}
	w.waiting, w.size = append(w.waiting, slices.Concat(first, columns)), w.size.plus(added)
	if w.size.isFull() {
		return w.flush()
	}
	return nil
}

func (w *fileWriter) namesHosts() bool { return w.fields[len(w.fields)-1].Name == hostField.Name }

func (w *fileWriter) flush() error {
	if err := w.start(); err != nil || len(w.waiting) == 0 {
		return err
	}
	batch, err := joined(w.waiting)
	if err != nil {
		return err
	}
	w.waiting, w.size = nil, size{}
	return w.file.Write(batch)
}

func joined(parts [][]arrow.Array) (columns []arrow.Array, err error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	return lo.MapErr(parts[0], func(_ arrow.Array, i int) (arrow.Array, error) {
		pieces := lo.Map(parts, func(part []arrow.Array, _ int) arrow.Array { return part[i] })
		return array.Concatenate(pieces, memory.DefaultAllocator)
	})
}

func (w *fileWriter) start() (err error) {
	if w.file != nil {
		return nil
	}
	own := w.fields
	if w.namesHosts() {
		own = own[:len(own)-1]
	}
	w.file, err = arrowio.NewWriter(slices.Concat(originFields, own))
	if err == nil {
		w.file.StartFile(w.out)
	}
	return err
}

func (w *fileWriter) end() error {
	if err := w.flush(); err != nil {
		return err
	}
	return w.file.EndFile()
}
