package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync"

	"github.com/apache/arrow/go/v17/arrow"

	"assay/artifacts/internal/arrowio"
)

// A spool is a series of frames: a length, a CRC-32C, then a whole Arrow stream of one batch.
// Arrow alone cannot always tell a cut batch from a whole one. Nothing is compressed, because
// that would take CPU time from the load generator inside the window.
const frameHeader = 8

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Spool takes rows while an attempt is under way. It is safe for concurrent use.
type Spool[R any] struct {
	table Table[R]

	mutex  sync.Mutex
	stream *arrowio.Writer
	file   *os.File
	frame  bytes.Buffer
	failed error
}

// NewSpool creates a spool file.
func (t Table[R]) NewSpool(path string) (*Spool[R], error) {
	t = t.withHost()
	stream, err := arrowio.NewWriter(t.fields())
	if err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return &Spool[R]{table: t, stream: stream, file: file}, nil
}

// Append writes rows through to the file. After one failure all calls fail, since nothing past a cut frame can be read.
func (s *Spool[R]) Append(rows []R) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failed == nil {
		s.failed = s.table.encode(rows, s.writeFrame)
	}
	return s.failed
}

func (s *Spool[R]) writeFrame(columns []arrow.Array) error {
	s.frame.Reset()
	s.frame.Write(make([]byte, frameHeader))
	if err := s.stream.Stream(&s.frame, columns); err != nil {
		return err
	}
	frame := s.frame.Bytes()
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-frameHeader))
	binary.LittleEndian.PutUint32(frame[4:], crc32.Checksum(frame[frameHeader:], castagnoli))
	_, err := s.file.Write(frame)
	return err
}

// Close reports whether every row reached the file.
func (s *Spool[R]) Close() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return errors.Join(s.failed, s.file.Close())
}

// ReadSpool gives the rows of a spool up to its first cut or damaged frame.
func (t Table[R]) ReadSpool(file io.Reader) Batches[R] {
	t = t.withHost()
	return func(each func([]R) error) error {
		var d decoder[R]
		return t.eachFrame(file, func(spooled Table[R], batch *arrowio.Batch, places []int) error {
			d.table = spooled
			return d.decode(batch, places, each)
		})
	}
}

// eachFrame gives each frame's batch, with the columns of the table that it has, and their places.
func (t Table[R]) eachFrame(file io.Reader, each func(Table[R], *arrowio.Batch, []int) error) error {
	var frame bytes.Buffer
	var batch arrowio.Batch
	for {
		if whole, err := readFrame(file, &frame); !whole {
			return err
		}
		stream, err := arrowio.ReadStream(frame.Bytes(), &batch)
		if err != nil {
			return err
		}
		spooled := t.within(stream.Fields())
		places, err := locate(spooled.fields(), stream.Fields())
		if err == nil {
			err = each(spooled, &batch, places)
		}
		if err != nil {
			return err
		}
	}
}

func readFrame(r io.Reader, frame *bytes.Buffer) (whole bool, err error) {
	var header [frameHeader]byte
	_, err = io.ReadFull(r, header[:])
	if err == nil {
		frame.Reset()
		_, err = io.CopyN(frame, r, min(int64(binary.LittleEndian.Uint32(header[:])), arrowio.MaxBytes))
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return false, nil
	}
	// A power cut can leave zeros, and the checksum of nothing is zero.
	return err == nil && frame.Len() > 0 &&
		crc32.Checksum(frame.Bytes(), castagnoli) == binary.LittleEndian.Uint32(header[4:]), err
}
