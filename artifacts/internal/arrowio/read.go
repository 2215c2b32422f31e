package arrowio

import (
	"encoding/binary"
	"io"
	"slices"
)

// Source is the bytes of a file.
type Source interface {
	io.ReaderAt
	Size() int64
}

// File is an IPC file whose footer and dictionaries have been read.
type File struct {
	*Reader
	source  Source
	batches []block
}

type block struct{ offset, metadata, body int64 }

// Open reads a file's footer.
func Open(source Source) (*File, error) {
	f := &File{source: source}
	return f, Recovering(f.readFooter)
}

func (f *File) readFooter() error {
	tail := make([]byte, 4+len(magic))
	end := f.source.Size() - int64(len(tail))
	require(end > prefixSize, "it is too short")
	if _, err := f.source.ReadAt(tail, end); err != nil {
		return err
	}
	require(string(tail[4:]) == magic, "it does not end as an Arrow file does")
	size := int64(binary.LittleEndian.Uint32(tail))
	require(size <= min(end-prefixSize, maxFooter), "its footer is too long")
	stored := make([]byte, size)
	if _, err := f.source.ReadAt(stored, end-size); err != nil {
		return err
	}
	footer := rootOf(stored)
	f.Reader = newReader(footer.table(footerSchema))
	f.batches = blocks(footer.vector(footerBatches, blockSize), end-size)
	var scratch Batch
	for _, b := range blocks(footer.vector(footerDictionaries, blockSize), end-size) {
		m, err := f.message(b, &scratch)
		if err != nil {
			return err
		}
		f.addDictionary(m)
	}
	return nil
}

// blocks must not overlap: a footer could otherwise have one batch read millions of times.
func blocks(list []byte, end int64) (all []block) {
	free := int64(prefixSize)
	for item := range slices.Chunk(list, blockSize) {
		b := block{
			int64(binary.LittleEndian.Uint64(item)), int64(binary.LittleEndian.Uint32(item[8:])),
			int64(binary.LittleEndian.Uint64(item[16:])),
		}
		require(b.metadata <= maxMetadata && 0 <= b.body && b.body <= MaxBytes, "a batch is larger than a batch may be")
		require(free <= b.offset && b.offset <= end-b.metadata-b.body, "its batches overlap, or lie outside it")
		all, free = append(all, b), b.offset+b.metadata+b.body
	}
	return all
}

func (f *File) message(b block, into *Batch) (message, error) {
	size := int(b.metadata + b.body)
	into.stored = slices.Grow(into.stored[:0], size)[:size]
	if _, err := f.source.ReadAt(into.stored, b.offset); err != nil {
		return message{}, err
	}
	m := nextMessage(into.stored)
	require(m.size == size && int64(len(m.body)) == b.body, "its footer and a batch disagree")
	return m, nil
}

// Batches counts the file's batches.
func (f *File) Batches() int { return len(f.batches) }

// Read reads the wanted columns of a batch.
func (f *File) Read(index int, wanted func(column int) bool, into *Batch) error {
	return Recovering(func() error {
		m, err := f.message(f.batches[index], into)
		if err == nil {
			f.load(m, wanted, into)
		}
		return err
	})
}

// ReadStream reads the first batch of an IPC stream.
func ReadStream(data []byte, into *Batch) (r *Reader, err error) {
	err = Recovering(func() error {
		m := nextMessage(data)
		require(m.kind == kindSchema, "it does not start with a schema")
		r = newReader(m.header)
		for {
			data = data[m.size:]
			m = nextMessage(data)
			if m.kind != kindDictionary {
				r.load(m, func(int) bool { return true }, into)
				return nil
			}
			r.addDictionary(m)
		}
	})
	return r, err
}
