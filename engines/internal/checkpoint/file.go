package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/exp/mmap"
)

// A safetensors file is the length of its header, the header in JSON, and the tensors' bytes.
const (
	lengthBytes = 8
	maxHeader   = 100_000_000 // the format's own limit
)

const pointerStart = "version https://git-lfs"

var errPointer = errors.New("this is a Git LFS pointer, not the file itself; run `git lfs pull` in its repository")

func isPointer(start []byte) bool { return bytes.HasPrefix(start, []byte(pointerStart)) }

type file struct {
	path   string
	mapped *mmap.ReaderAt
}

func openFile(path string) (*file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	mapped, err := mmap.Open(path)
	if err != nil {
		return nil, fmt.Errorf("mapping %s: %w", path, err)
	}
	return &file{path: path, mapped: mapped}, nil
}

// readAt turns the fault of a file that shrank under its mapping into an error.
func (f *file) readAt(into []byte, offset int64) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%s changed or became unreadable while it was loaded", f.path)
		}
	}()
	_, err = f.mapped.ReadAt(into, offset)
	runtime.KeepAlive(f.mapped)
	return err
}

func (f *file) readHeader() (map[string]*tensor, error) {
	header, err := f.headerText()
	if err != nil {
		return nil, err
	}
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(header, &entries); err != nil {
		return nil, fmt.Errorf("its header is not that of a safetensors file: %w", err)
	}
	delete(entries, "__metadata__")

	tensors := make(map[string]*tensor, len(entries))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		t := &tensor{name: name, file: f, base: int64(lengthBytes + len(header))}
		if err := cmp.Or(json.Unmarshal(entries[name], &t.entry), t.check()); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", name, err)
		}
		tensors[name] = t
	}
	return tensors, checkLayout(tensors, int64(f.mapped.Len()-lengthBytes-len(header)))
}

func (f *file) headerText() ([]byte, error) {
	size := f.mapped.Len()
	if size < lengthBytes {
		return nil, fmt.Errorf("it has only %d bytes; was its download cut short?", size)
	}
	start := make([]byte, min(size, len(pointerStart)))
	if err := f.readAt(start, 0); err != nil {
		return nil, err
	}
	length := binary.LittleEndian.Uint64(start)
	switch {
	case isPointer(start):
		return nil, errPointer
	case length > maxHeader:
		return nil, fmt.Errorf("this is not a safetensors file: it starts with %q", start)
	case length > uint64(size-lengthBytes):
		return nil, fmt.Errorf("it ends within its header, at byte %d of %d; was its download cut short?", size,
			lengthBytes+length)
	}
	header := make([]byte, length)
	return header, f.readAt(header, lengthBytes)
}

// checkLayout holds the tensors to filling the data exactly, as the format demands.
// So no header can describe more weights than its file has.
func checkLayout(tensors map[string]*tensor, dataBytes int64) error {
	inOrder := slices.SortedFunc(maps.Values(tensors), func(a, b *tensor) int {
		return cmp.Or(slices.Compare(a.Offsets, b.Offsets), cmp.Compare(a.name, b.name))
	})
	var end int64
	for _, t := range inOrder {
		if t.Offsets[0] != end {
			return fmt.Errorf("tensor %q starts at offset %d, but the one before it ends at %d", t.name,
				t.Offsets[0], end)
		}
		end = t.Offsets[1]
	}
	switch {
	case end > dataBytes:
		return fmt.Errorf("it has %d of the %d bytes of tensors that its header lists; was its download cut short?",
			dataBytes, end)
	case end < dataBytes:
		return fmt.Errorf("it has %d bytes after its last tensor", dataBytes-end)
	}
	return nil
}
