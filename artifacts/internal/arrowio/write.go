package arrowio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/samber/lo"
)

const endOfStream = continuation + "\x00\x00\x00\x00"

// Writer writes batches of one schema. Their arrays must not be slices of others.
type Writer struct {
	out      io.Writer
	written  int64
	failed   error
	schema   []byte // its whole message
	compress bool

	labels                []arrow.Array // the first batch's dictionaries, by id
	dictionaries, batches []block

	builder        *flatbuffers.Builder
	nodes, buffers [][2]int64
	contents       [][]byte // of the buffers
	packed         [][]byte
	body           []byte
}

// NewWriter makes a writer, for either streams or one file.
func NewWriter(fields []arrow.Field) (*Writer, error) {
	var empty bytes.Buffer
	if err := ipc.NewWriter(&empty, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		return nil, err
	}
	return &Writer{
		schema: bytes.TrimSuffix(empty.Bytes(), []byte(endOfStream)), builder: flatbuffers.NewBuilder(1024),
	}, nil
}

// Stream writes a whole stream of one batch, with nothing compressed.
func (w *Writer) Stream(out io.Writer, columns []arrow.Array) error {
	w.out, w.labels, w.dictionaries, w.batches = out, nil, nil, nil
	w.put(w.schema)
	if err := w.Write(columns); err != nil {
		return err
	}
	w.put([]byte(endOfStream))
	return w.failed
}

// StartFile starts a compressed file, which Write adds to and EndFile ends.
func (w *Writer) StartFile(out io.Writer) {
	w.out, w.compress = out, true
	w.put([]byte(magic + "\x00\x00"))
	w.put(w.schema)
}

func (w *Writer) put(data []byte) {
	if w.failed == nil {
		_, w.failed = w.out.Write(data)
		w.written += int64(len(data))
	}
}

// Write adds a batch.
func (w *Writer) Write(columns []arrow.Array) error {
	id := 0
	for _, column := range columns {
		labelled, ok := column.(*array.Dictionary)
		if !ok {
			continue
		}
		if id == len(w.labels) {
			w.labels = append(w.labels, labelled.Dictionary())
			w.dictionaries = append(w.dictionaries, w.message(w.labels[id:], int64(id)))
		} else if !array.Equal(w.labels[id], labelled.Dictionary()) {
			return errors.New("a column's labels changed between batches")
		}
		id++
	}
	w.batches = append(w.batches, w.message(columns, noDictionary))
	return w.failed
}

const noDictionary = -1

func (w *Writer) message(columns []arrow.Array, dictionary int64) block {
	w.nodes, w.buffers, w.contents, w.body = w.nodes[:0], w.buffers[:0], w.contents[:0], w.body[:0]
	for _, column := range columns {
		w.addArray(column.Data())
	}
	unpacked := 0
	for i, stored := range w.pack() {
		w.buffers = append(w.buffers, [2]int64{int64(len(w.body)), int64(len(stored))})
		w.body, unpacked = padded(append(w.body, stored...)), unpacked+len(w.contents[i])
	}
	// Rows that are all alike would otherwise compress further than a reader allows.
	rows := columns[0].Len()
	if short := max(unpacked/maxExpansion+1, rows*leastPerRow) - len(w.body); short > 0 {
		w.body = padded(append(w.body, make([]byte, short)...))
	}
	if rows > MaxRows || max(unpacked, len(w.body)) > MaxBytes {
		w.failed = fmt.Errorf("%d rows of %d bytes are too much for one batch", rows, unpacked)
	}
	metadata := w.metadata(int64(rows), dictionary)
	written := block{w.written, int64(prefixSize + len(metadata)), int64(len(w.body))}
	w.put(binary.LittleEndian.AppendUint32([]byte(continuation), uint32(len(metadata))))
	w.put(metadata)
	w.put(w.body)
	return written
}

func padded(data []byte) []byte { return append(data, make([]byte, -len(data)&7)...) }

func (w *Writer) addArray(data arrow.ArrayData) {
	if data.Offset() != 0 {
		w.failed = errors.New("a column is a slice of another")
	}
	nulls := array.MakeFromData(data).NullN()
	w.nodes = append(w.nodes, [2]int64{int64(data.Len()), int64(nulls)})
	for i := range bufferCount(data.DataType()) {
		var content []byte
		if buffer := data.Buffers()[i]; buffer != nil && (i > 0 || nulls > 0) {
			content = buffer.Bytes()
		}
		w.contents = append(w.contents, content)
	}
	for _, child := range data.Children() {
		w.addArray(child)
	}
}

// pack gives the buffers as they are stored.
func (w *Writer) pack() [][]byte {
	if !w.compress {
		return w.contents
	}
	for len(w.packed) < len(w.contents) {
		w.packed = append(w.packed, nil)
	}
	// A column often repeats another, as a closed loop's sent_ns does due_ns. Only the first is compressed.
	firsts := lo.Map(w.contents, func(content []byte, _ int) int {
		return slices.IndexFunc(w.contents, func(other []byte) bool { return bytes.Equal(other, content) })
	})
	var group sync.WaitGroup
	for i, content := range w.contents {
		w.packed[i] = w.packed[i][:0]
		if len(content) > 0 && firsts[i] == i {
			group.Go(func() { w.packed[i] = compress(w.packed[i], content) })
		}
	}
	group.Wait()
	return lo.Map(firsts, func(first, _ int) []byte { return w.packed[first] })
}

// structs builds a list of structs whose fields each take eight bytes, with their padding.
func (w *Writer) structs(count, size int, fields []int64) flatbuffers.UOffsetT {
	w.builder.StartVector(size, count, 8)
	for _, field := range slices.Backward(fields) {
		w.builder.PrependInt64(field)
	}
	return w.builder.EndVector(count)
}

func (w *Writer) pairs(pairs [][2]int64) flatbuffers.UOffsetT {
	fields := lo.FlatMap(pairs, func(pair [2]int64, _ int) []int64 { return pair[:] })
	return w.structs(len(pairs), pairSize, fields)
}

func (w *Writer) blocks(blocks []block) flatbuffers.UOffsetT {
	var fields []int64
	for _, b := range blocks {
		fields = append(fields, b.offset, b.metadata, b.body)
	}
	return w.structs(len(blocks), blockSize, fields)
}

func (w *Writer) metadata(rows, dictionary int64) []byte {
	b := w.builder
	b.Reset()
	nodes, buffers := w.pairs(w.nodes), w.pairs(w.buffers)
	var compression flatbuffers.UOffsetT
	if w.compress {
		b.StartObject(1)
		b.PrependByteSlot(onlySlot, codecZstd, 0)
		compression = b.EndObject()
	}
	b.StartObject(4)
	b.PrependInt64Slot(batchLength, rows, 0)
	b.PrependUOffsetTSlot(batchNodes, nodes, 0)
	b.PrependUOffsetTSlot(batchBuffers, buffers, 0)
	b.PrependUOffsetTSlot(batchCompression, compression, 0)
	header, kind := b.EndObject(), byte(kindBatch)
	if dictionary != noDictionary {
		b.StartObject(2)
		b.PrependInt64Slot(dictionaryID, dictionary, 0)
		b.PrependUOffsetTSlot(dictionaryData, header, 0)
		header, kind = b.EndObject(), kindDictionary
	}
	b.StartObject(4)
	b.PrependInt64Slot(messageBodyLength, int64(len(w.body)), 0)
	b.PrependUOffsetTSlot(messageHeader, header, 0)
	b.PrependInt16Slot(messageVersion, version5, 0)
	b.PrependByteSlot(messageKind, kind, 0)
	b.Finish(b.EndObject())
	return padded(b.FinishedBytes())
}

// EndFile writes the footer.
func (w *Writer) EndFile() error {
	w.put([]byte(endOfStream))
	b := w.builder
	b.Reset()
	// Positions in a flatbuffer are relative, so the footer can hold the schema's message whole and point into it.
	metadata := w.schema[prefixSize:]
	b.Prep(8, len(metadata))
	for _, value := range slices.Backward(metadata) {
		b.PlaceByte(value)
	}
	schema := b.Offset() - rootOf(metadata).table(messageHeader).Pos
	dictionaries, batches := w.blocks(w.dictionaries), w.blocks(w.batches)
	b.StartObject(4)
	b.PrependUOffsetTSlot(footerSchema, schema, 0)
	b.PrependUOffsetTSlot(footerDictionaries, dictionaries, 0)
	b.PrependUOffsetTSlot(footerBatches, batches, 0)
	b.PrependInt16Slot(footerVersion, version5, 0)
	b.Finish(b.EndObject())
	w.put(b.FinishedBytes())
	w.put(append(binary.LittleEndian.AppendUint32(nil, uint32(len(b.FinishedBytes()))), magic...))
	return w.failed
}
