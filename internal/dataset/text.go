package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"assay/internal/textfile"
)

// headBytes is how much of a file its syntax and header are recognised from.
const headBytes = 256 << 10

// decode gives a file's text, and a copy of its start.
func decode(file io.Reader) (text *bufio.Reader, head []byte, err error) {
	decoded, err := textfile.NewReader(file)
	if err != nil {
		return nil, nil, err
	}
	text = bufio.NewReaderSize(decoded, headBytes)
	head, err = text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if len(bytes.TrimSpace(head)) == 0 && len(head) < headBytes {
		return nil, nil, errors.New("the file is empty")
	}
	return text, bytes.Clone(bytes.TrimLeft(head, byteOrderMark)), nil
}

const byteOrderMark = textfile.ByteOrderMark

// lines reads lines of bounded length, without their endings.
type lines struct {
	text   *bufio.Reader
	ending byte
	number int // of the last one read
}

func newLines(text *bufio.Reader, head []byte) *lines {
	l := &lines{text: text, ending: '\n'}
	if at := bytes.IndexAny(head, "\r\n"); at >= 0 && !bytes.HasPrefix(bytes.TrimLeft(head[at:], "\r"), []byte("\n")) {
		l.ending = '\r'
	}
	return l
}

func (l *lines) next() (string, error) {
	l.number++
	var long []byte
	line, err := l.text.ReadSlice(l.ending)
	for errors.Is(err, bufio.ErrBufferFull) && len(long) <= maxRowBytes {
		long = append(long, line...)
		line, err = l.text.ReadSlice(l.ending)
	}
	if long != nil {
		line = append(long, line...)
	}
	if len(line) > maxRowBytes {
		return "", errorAt(l.number, "the line is longer than %d MiB", maxRowBytes>>20)
	}
	if err != nil && (len(line) == 0 || !errors.Is(err, io.EOF)) {
		return "", err
	}
	// Files that were joined keep a mark at the start of each, and DOS ended a file with Ctrl-Z.
	return strings.TrimRight(strings.TrimLeft(string(line), byteOrderMark), "\r\n\x1a"), checkText(l.number, line)
}

func checkText(line int, text []byte) error {
	if err := textfile.Check(text); err != nil {
		return lineError{line, err}
	}
	return nil
}
