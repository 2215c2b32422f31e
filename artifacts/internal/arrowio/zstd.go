package arrowio

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

// packers is how many buffers are compressed at once.
const packers = 4

// overrun is the room that zstd's fast path wants after its output.
const overrun = 64

// The manifest's hashes make a checksum in each buffer needless.
var encoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(packers),
		zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
	if err != nil {
		panic(err)
	}
	return encoder
})

var decoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2), zstd.WithDecoderMaxMemory(MaxBytes),
		zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		panic(err)
	}
	return decoder
})

// compress gives a buffer as it is stored: its size, and then a frame. It reuses the room's memory.
func compress(room, content []byte) []byte {
	room = little.AppendUint64(room[:0], uint64(len(content)))
	if frame, dense := packDense(room, content); dense {
		return frame
	}
	return encoder().EncodeAll(content, room)
}

// decompress gives the content of a frame that must have that size. The room must hold overrun more.
func decompress(room, frame []byte, size int) []byte {
	if unpackDense(room[:size], frame) {
		return room[:size]
	}
	content, err := decoder().DecodeAll(frame, room[:0])
	require(err == nil && len(content) == size, "a buffer does not unpack to the size that it claims")
	return content
}
