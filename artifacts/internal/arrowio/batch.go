package arrowio

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/bitutil"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// Batch is some rows. Reading into one again reuses the memory of its numbers, but never that of its text.
// Columns may share memory with each other and with the next read, so nothing may write to them.
type Batch struct {
	Rows int
	// Columns is indexed like the fields, and has nil for those that were not wanted.
	Columns []arrow.Array

	stored  []byte
	scratch []unpacked
}

// unpacked is a buffer's content, with the compressed bytes that it came from, if any.
type unpacked struct{ packed, content []byte }

func (u unpacked) isOf(packed []byte, size int64) bool {
	return len(u.packed) > 0 && int64(len(u.content)) == size && bytes.Equal(u.packed, packed)
}

// message is the metadata of a schema, a dictionary or a batch, with its buffers.
type message struct {
	kind   byte
	header flat
	body   []byte
	size   int
}

func nextMessage(data []byte) message {
	require(len(data) >= prefixSize && string(data[:4]) == continuation, "a message does not start where it should")
	end := prefixSize + int(binary.LittleEndian.Uint32(data[4:]))
	require(end <= min(len(data), maxMetadata), "a message's metadata is too long")
	root := rootOf(data[prefixSize:end])
	require(root.int16(messageVersion) == version5, "its metadata is not of version 5")
	body := root.int64(messageBodyLength)
	require(0 <= body && body <= int64(len(data)-end), "a message is cut short")
	size := end + int(body)
	return message{root.byte(messageKind), root.table(messageHeader), data[end:size:size], size}
}

func (r *Reader) addDictionary(m message) {
	column, known := r.columnOf[m.header.int64(dictionaryID)]
	require(m.kind == kindDictionary && known && r.dictionaries[column] == nil && m.header.byte(dictionaryIsDelta) == 0,
		"it has a dictionary too many")
	l := newLoader(m.header.table(dictionaryData), m, &Batch{})
	l.allowance = min(l.allowance, 64<<10)
	r.dictionaries[column] = l.array(arrow.BinaryTypes.String)
}

func (r *Reader) load(m message, wanted func(column int) bool, into *Batch) {
	require(m.kind == kindBatch, "a message is not the batch that it should be")
	rows := m.header.int64(batchLength)
	require(0 <= rows && rows <= int64(min(MaxRows, m.size/leastPerRow)), "a batch claims too many rows")
	into.Rows, into.Columns = int(rows), make([]arrow.Array, len(r.fields))
	l := newLoader(m.header, m, into)
	for i, field := range r.fields {
		if !wanted(i) {
			l.skip(field.Type)
			continue
		}
		data := l.array(field.Type)
		require(data.Len() == into.Rows, "its columns differ in length")
		if field.Type.ID() == arrow.DICTIONARY {
			require(r.dictionaries[i] != nil, "a column lacks its dictionary")
			data.SetDictionary(r.dictionaries[i])
		}
		into.Columns[i] = array.MakeFromData(data)
	}
}

// loader walks the nodes and buffers of a batch, which are in the order of its fields, parents first.
type loader struct {
	nodes, buffers []byte
	body           []byte
	compressed     bool
	allowance      int64
	batch          *Batch
	reused         int
}

func newLoader(header flat, m message, batch *Batch) *loader {
	l := &loader{
		nodes: header.vector(batchNodes, pairSize), buffers: header.vector(batchBuffers, pairSize), body: m.body,
		compressed: header.has(batchCompression), allowance: min(MaxBytes, maxExpansion*int64(m.size)), batch: batch,
	}
	require(!l.compressed || header.table(batchCompression).byte(onlySlot) == codecZstd,
		"it is not compressed with zstd")
	return l
}

func takePair(list *[]byte) (first, second int64) {
	require(len(*list) >= pairSize, "a batch lacks a column")
	first, second = int64(binary.LittleEndian.Uint64(*list)), int64(binary.LittleEndian.Uint64((*list)[8:]))
	*list = (*list)[pairSize:]
	return first, second
}

func childrenOf(kind arrow.DataType) []arrow.Field {
	if nested, ok := kind.(arrow.NestedType); ok {
		return nested.Fields()
	}
	return nil
}

func (l *loader) skip(kind arrow.DataType) {
	takePair(&l.nodes)
	for range bufferCount(kind) {
		takePair(&l.buffers)
	}
	for _, child := range childrenOf(kind) {
		l.skip(child.Type)
	}
}

func bufferCount(kind arrow.DataType) int {
	switch kind.ID() {
	case arrow.STRUCT:
		return 1
	case arrow.STRING, arrow.BINARY:
		return 3
	}
	return 2
}

// maxItems is of the lists of one column in one batch.
const maxItems = MaxBytes / 8

func (l *loader) array(kind arrow.DataType) *array.Data {
	claimed, nulls := takePair(&l.nodes)
	require(0 <= nulls && nulls <= claimed && claimed <= maxItems, "a column claims an impossible length")
	length, buffers := int(claimed), []*memory.Buffer{nil}
	if nulls == 0 {
		takePair(&l.buffers)
	} else {
		buffers[0] = l.buffer((length+7)/8, true)
		require(bitutil.CountSetBits(buffers[0].Bytes(), 0, length) == length-int(nulls),
			"a column miscounts its nulls")
	}
	var children []arrow.ArrayData
	switch kind := kind.(type) {
	case *arrow.StructType:
		for _, field := range kind.Fields() {
			child := l.array(field.Type)
			require(child.Len() == length, "its columns differ in length")
			children = append(children, child)
		}
	case arrow.BinaryDataType:
		offsets, end := l.offsets(length)
		buffers = append(buffers, offsets, l.buffer(end, false))
	case arrow.ListLikeType:
		offsets, end := l.offsets(length)
		buffers, children = append(buffers, offsets), []arrow.ArrayData{l.array(kind.Elem())}
		require(end <= children[0].Len(), "a list ends after its items do")
	default:
		buffers = append(buffers, l.buffer((length*kind.(arrow.FixedWidthDataType).BitWidth()+7)/8, true))
	}
	return array.NewData(kind, length, buffers, children, int(nulls), 0)
}

func (l *loader) offsets(length int) (buffer *memory.Buffer, end int) {
	if length == 0 {
		takePair(&l.buffers)
		return memory.NewBufferBytes(make([]byte, 4)), 0
	}
	buffer = l.buffer(4*(length+1), true)
	offsets := arrow.Int32Traits.CastFromBytes(buffer.Bytes())[:length+1]
	require(offsets[0] >= 0 && slices.IsSorted(offsets), "a column's offsets are out of order")
	return buffer, int(offsets[length])
}

// nextScratch gives the next place for a buffer, and what the one before holds.
func (l *loader) nextScratch() (before unpacked, next *unpacked) {
	if l.reused > 0 {
		before = l.batch.scratch[l.reused-1]
	}
	if l.reused == len(l.batch.scratch) {
		l.batch.scratch = append(l.batch.scratch, unpacked{})
	}
	l.reused++
	return before, &l.batch.scratch[l.reused-1]
}

func (l *loader) buffer(needed int, reusable bool) *memory.Buffer {
	offset, size := takePair(&l.buffers)
	require(offset >= 0 && size >= 0 && offset <= int64(len(l.body))-size, "a buffer lies outside its batch")
	stored, packed := l.body[offset:offset+size], false
	if l.compressed && size > 0 {
		require(size >= 8, "a buffer is cut short")
		size, stored = int64(binary.LittleEndian.Uint64(stored)), stored[8:]
		packed = size != storedAsIs
		if !packed {
			size = int64(len(stored))
		}
	}
	require(int64(needed) <= size, "a buffer is too short for its column")
	require(size <= l.allowance, "a batch claims to unpack to more than a batch may")
	l.allowance -= size

	into := &unpacked{}
	if reusable {
		var before unpacked
		before, into = l.nextScratch()
		// A buffer often repeats that in its place in the last batch, or the one before it.
		if packed && into.isOf(stored, size) {
			return memory.NewBufferBytes(into.content)
		}
		if packed && before.isOf(stored, size) {
			*into = unpacked{} // what it held may be large, and is of no more use
			return memory.NewBufferBytes(before.content)
		}
	}
	// Memory is reused only if it is about the right size, so that a file cannot grow every buffer in turn.
	if room := cap(into.content); room < int(size)+overrun || room > 2*int(size)+overrun {
		*into = unpacked{content: make([]byte, 0, size+overrun)}
	}
	into.packed = into.packed[:0]
	if !packed {
		into.content = append(into.content[:0], stored...)
		return memory.NewBufferBytes(into.content)
	}
	into.content = decompress(into.content, stored, int(size))
	if reusable && len(stored) < len(into.content) {
		into.packed = append(into.packed, stored...)
	}
	return memory.NewBufferBytes(into.content)
}
