package arrowio

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// A table of millions of rows is mostly dense columns: times and ids whose high bytes are those of the row before.
// A zstd library spends 50 ns a value finding that out, and 13 undoing it. A dense frame says it at once, and is still
// ordinary zstd (RFC 8878) to any other reader: each value is its fresh low bytes, then a match eight bytes back.
// It is up to half as large again, so it is kept for the columns of loads that make thousands of rows a second.
const (
	leastDense  = 1024 // values; fewer are quickly packed either way
	blockValues = 127  // the most sequences whose count takes one byte
	mostFresh   = 5    // bytes; a match needs the other three

	frameStart = "\x28\xb5\x2f\xfd\xa0" // the magic number; one segment, whose size follows in four bytes
	frameEnd   = "\x01\x00\x00"         // an empty last block
)

var little = binary.LittleEndian

// denseBlock is some sequences that are all alike, so that each of their three codes stands once and takes no bits.
type denseBlock struct {
	sequences int
	fresh     int // low bytes of each value
	// first is set for the block that starts a frame. Its one sequence is preceded by a whole value to match.
	first bool
}

var firstBlock = denseBlock{sequences: 1, fresh: mostFresh, first: true}

const headSize, tailSize = 5, 6

// whole counts the bytes that the block holds before its sequences' own.
func (b denseBlock) whole() int {
	if b.first {
		return 8
	}
	return 0
}

func (b denseBlock) literals() int { return b.whole() + b.sequences*b.fresh }

// head is the headers of the block and of its literals.
func (b denseBlock) head() [headSize]byte {
	const compressedBlock, rawLiterals = 0b100, 0b0100
	block, literals := (2+b.literals()+tailSize)<<3|compressedBlock, b.literals()<<4|rawLiterals
	return [...]byte{byte(block), byte(block >> 8), byte(block >> 16), byte(literals), byte(literals >> 8)}
}

// tail is the block's sequences: their count, their three codes, and any extra bits under an end mark.
func (b denseBlock) tail() [tailSize]byte {
	const repeatedCodes = 0b01_01_01_00
	// A frame starts out remembering the offsets 1, 4 and 8. Its first match takes the third, and all others repeat it.
	offsetCode, extraBits := byte(0), byte(0b1)
	if b.first {
		offsetCode, extraBits = 1, 0b11
	}
	return [...]byte{
		byte(b.sequences), repeatedCodes, byte(b.whole() + b.fresh), offsetCode, byte(mostFresh - b.fresh), extraBits,
	}
}

// packDense appends a frame of the content, unless that is not dense.
func packDense(frame, content []byte) (_ []byte, dense bool) {
	if len(content)%8 != 0 || len(content) < 8*leastDense || repeatsEarly(content) {
		return nil, false
	}
	limit := len(frame) + len(content)/2
	frame = little.AppendUint32(append(frame, frameStart...), uint32(len(content)))
	for at := 8; at < len(content); {
		b := firstBlock
		if at > 8 {
			b = denseBlock{sequences: min(blockValues, (len(content)-at)/8)}
		}
		end := at + 8*b.sequences
		b.fresh = max(b.fresh, 1, differingBytes(content[at-8:end]))
		if b.fresh > mostFresh || len(frame) > limit {
			return nil, false
		}
		head, tail := b.head(), b.tail()
		frame = append(append(frame, head[:]...), content[:b.whole()]...)
		for ; at < end; at += 8 {
			frame = little.AppendUint64(frame, little.Uint64(content[at:]))[:len(frame)+b.fresh]
		}
		frame = append(frame, tail[:]...)
	}
	return append(frame, frameEnd...), true
}

// repeatsEarly finds the columns that come in runs, which the library packs quickly and far better.
func repeatsEarly(content []byte) bool {
	repeats := 0
	for at := 8; at < 8*blockValues; at += 8 {
		if little.Uint64(content[at:]) == little.Uint64(content[at-8:]) {
			repeats++
		}
	}
	return repeats > blockValues/8
}

// differingBytes counts the low bytes in which any of the values differ.
func differingBytes(values []byte) int {
	first, differing := little.Uint64(values), uint64(0)
	for ; len(values) >= 8; values = values[8:] {
		differing |= little.Uint64(values) ^ first
	}
	return (bits.Len64(differing) + 7) / 8
}

// unpackDense fills content from a frame that is byte for byte such as packDense writes. Any other is the library's.
func unpackDense(content, frame []byte) (dense bool) {
	frame, dense = bytes.CutPrefix(frame, little.AppendUint32([]byte(frameStart), uint32(len(content))))
	if !dense || len(content)%8 != 0 || len(content) < 8*leastDense {
		return false
	}
	var value uint64
	for at := 8; at < len(content); {
		b, ok := nextBlock(frame, at == 8, (len(content)-at)/8)
		if !ok {
			return false
		}
		if b.first {
			value = little.Uint64(frame[headSize:])
			little.PutUint64(content, value)
		}
		// Eight bytes can be read at any literal, since the block's tail and the frame's end follow.
		from, low := headSize+b.whole(), uint64(1)<<(8*b.fresh)-1
		high := value &^ low
		for range b.sequences {
			value = high | little.Uint64(frame[from:])&low
			little.PutUint64(content[at:], value)
			from, at = from+b.fresh, at+8
		}
		frame = frame[from+tailSize:]
	}
	return string(frame) == frameEnd
}

// nextBlock gives the block that must come next, when that many values are left, and reports whether it does.
func nextBlock(frame []byte, first bool, left int) (b denseBlock, ok bool) {
	if len(frame) < headSize {
		return b, false
	}
	b = firstBlock
	if !first {
		b = denseBlock{sequences: min(blockValues, left)}
		b.fresh = int(little.Uint16(frame[3:])>>4) / b.sequences
	}
	tail := headSize + b.literals()
	return b, 1 <= b.fresh && b.fresh <= mostFresh && tail+tailSize+len(frameEnd) <= len(frame) &&
		[headSize]byte(frame) == b.head() && [tailSize]byte(frame[tail:]) == b.tail()
}
