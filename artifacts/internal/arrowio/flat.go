// Package arrowio frames Arrow arrays as IPC files and streams, and reads them back from bytes that
// nobody vouches for. Arrow's own reader allocates and recurses as a file tells it to, which can end
// the process; and both it and Arrow's writer set up a zstd coder for every batch, which costs more
// than the coding. So the framing is here, and every size is checked before anything is made of it.
package arrowio

import (
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"
)

// The slots of the tables in Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerVersion, footerSchema, footerDictionaries, footerBatches = 0, 1, 2, 3
	messageVersion, messageKind, messageHeader, messageBodyLength  = 0, 1, 2, 3
	batchLength, batchNodes, batchBuffers, batchCompression        = 0, 1, 2, 3
	dictionaryID, dictionaryData, dictionaryIsDelta                = 0, 1, 2
	schemaEndianness, schemaFields                                 = 0, 1
	fieldName, fieldNullable, fieldKind, fieldType                 = 0, 1, 2, 3
	fieldEncoding, fieldChildren                                   = 4, 5
	encodingID, encodingIndexType                                  = 0, 1
	intBits, intSigned                                             = 0, 1
	// of BodyCompression, FloatingPoint and FixedSizeBinary
	onlySlot = 0
)

// Constants from the same files.
const (
	version5                              = 4
	kindSchema, kindDictionary, kindBatch = 1, 2, 3
	codecZstd                             = 1
	blockSize, pairSize                   = 24, 16
	magic                                 = "ARROW1"
	continuation                          = "\xff\xff\xff\xff"
	prefixSize                            = 8 // of a message: the continuation, and its metadata's length
	storedAsIs                            = -1
)

// What a reader accepts. A writer stays within it.
const (
	// MaxRows is of one batch.
	MaxRows = 128 << 10
	// MaxBytes is of one batch, compressed or not.
	MaxBytes = 64 << 20
	// A batch may unpack to maxExpansion times its stored size, of which each row must take leastPerRow
	// bytes. That keeps the time and memory that a file can cost in proportion to its size.
	maxExpansion = 128
	leastPerRow  = 2
	maxMetadata  = 1 << 20
	maxFooter    = 16 << 20
)

// invalid is the panic with which parsing gives up.
type invalid string

func require(holds bool, otherwise string) {
	if !holds {
		panic(invalid(otherwise))
	}
}

// Recovering runs code that indexes by what a file says, and gives its panic as an error.
func Recovering(parse func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case invalid:
			err = fmt.Errorf("it is not valid Arrow data: %s", cause)
		default:
			err = fmt.Errorf("it is not valid Arrow data: a size or position in it is impossible (%.200v)", cause)
		}
	}()
	return parse()
}

// flat is a flatbuffers table. Reading one allocates nothing, and panics outside its bytes.
type flat struct{ flatbuffers.Table }

func rootOf(data []byte) flat {
	data = data[:len(data):len(data)]
	return flat{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func inVTable(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (f flat) place(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(f.Offset(inVTable(slot)))
}

func (f flat) has(slot int) bool    { return f.place(slot) != 0 }
func (f flat) byte(slot int) byte   { return f.GetByteSlot(inVTable(slot), 0) }
func (f flat) int16(slot int) int16 { return f.GetInt16Slot(inVTable(slot), 0) }
func (f flat) int32(slot int) int32 { return f.GetInt32Slot(inVTable(slot), 0) }
func (f flat) int64(slot int) int64 { return f.GetInt64Slot(inVTable(slot), 0) }

func (f flat) at(position flatbuffers.UOffsetT) flat {
	return flat{flatbuffers.Table{Bytes: f.Bytes, Pos: f.Indirect(position)}}
}

func (f flat) table(slot int) flat {
	require(f.has(slot), "its metadata lacks a part")
	return f.at(f.Pos + f.place(slot))
}

// vector gives the bytes of a list whose items have that size.
func (f flat) vector(slot, itemSize int) []byte {
	if !f.has(slot) {
		return nil
	}
	rest, size := f.Bytes[f.Vector(f.place(slot)):], f.VectorLen(f.place(slot))*itemSize
	require(size <= len(rest), "a list in its metadata is longer than the metadata")
	return rest[:size:size]
}

func (f flat) tables(slot int, each func(flat)) {
	for i := 0; i < len(f.vector(slot, 4)); i += 4 {
		each(f.at(f.Vector(f.place(slot)) + flatbuffers.UOffsetT(i)))
	}
}
