// Package source finds, reads and parses a pipeline's files, within limits.
package source

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"assay/internal/fault"
)

// The limits on what is read.
const (
	MaxFileBytes  = 512 << 10 // of a source, a variable file or a template
	MaxTotalBytes = 2 << 20   // of a pipeline's sources together
	MaxFiles      = 200       // sources, and again inputs
)

// IsVarFile reports whether a file's name marks it as holding values of variables.
func IsVarFile(name string) bool { return strings.HasSuffix(strings.ToLower(name), ".vars.hcl") }

// IsHCL reports whether a folder's listing would include a file of that name. Editors leave hidden files behind.
func IsHCL(name string) bool {
	return strings.HasSuffix(strings.ToLower(name), ".hcl") && !strings.HasPrefix(name, ".")
}

// List gives path itself if it is a file, or else the HCL files in it by name, variable files among them.
func List(path string) (files []string, isFolder bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, false, fault.BadInputf("%s: %w", path, fault.WithoutPath(err))
	}
	if !info.IsDir() {
		return []string{path}, false, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, true, fault.BadInputf("%s: %w", path, fault.WithoutPath(err))
	}
	for _, entry := range entries {
		if IsHCL(entry.Name()) && !entry.IsDir() {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	if len(files) > MaxFiles {
		return nil, true, fault.BadInputf("%s: its %d .hcl files are more than the limit of %d", path,
			len(files), MaxFiles)
	}
	return files, true, nil
}

func open(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fault.WithoutPath(err)
	}
	if info.IsDir() {
		return nil, errors.New("it is a folder")
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is a pipe, a socket or a device, not a regular file")
	}
	// Should a pipe take the file's place just now, opening it must not wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, fault.WithoutPath(err)
}

// Read gives the bytes of a regular file. Its error does not name the file.
func Read(path string, limit int) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, fault.WithoutPath(err)
	}
	if len(content) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB", limit>>10)
	}
	return content, nil
}

// Contents identifies what a file held.
type Contents struct {
	SHA256  [sha256.Size]byte
	Bytes   int64
	Content []byte // nil if it was not kept
}

// Hash reads a regular file of any size, and keeps its bytes if they are no more than keep.
// Its error does not name the file.
func Hash(path string, keep int) (Contents, error) {
	file, err := open(path)
	if err != nil {
		return Contents{}, err
	}
	defer file.Close()
	hash := sha256.New()
	head, err := io.ReadAll(io.TeeReader(io.LimitReader(file, int64(keep)), hash))
	if err != nil {
		return Contents{}, fault.WithoutPath(err)
	}
	rest, err := io.Copy(hash, file)
	contents := Contents{SHA256: [sha256.Size]byte(hash.Sum(nil)), Bytes: int64(len(head)) + rest}
	if rest == 0 {
		contents.Content = head
	}
	return contents, fault.WithoutPath(err)
}

var (
	byteOrderMark = []byte("\xef\xbb\xbf")
	crlf, lf      = []byte("\r\n"), []byte("\n")
)

// Text checks that content is UTF-8 text, and drops its byte-order mark.
func Text(content []byte) ([]byte, error) {
	marked := bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff"))
	if marked || len(content) >= 4 && (content[0] == 0) != (content[1] == 0) && (content[2] == 0) != (content[3] == 0) {
		return nil, errors.New("it is encoded as UTF-16; save it as UTF-8")
	}
	number := 0
	for line := range bytes.Lines(content) {
		number++
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not valid UTF-8; save the file as UTF-8", number)
		}
	}
	return bytes.TrimPrefix(content, byteOrderMark), nil
}

// Code is Text with every line ending as LF, so that a heredoc means the same on every system.
func Code(content []byte) ([]byte, error) {
	text, err := Text(content)
	if !bytes.Contains(text, lf) {
		return bytes.ReplaceAll(text, []byte("\r"), lf), err
	}
	return bytes.ReplaceAll(text, crlf, lf), err
}

// Restyle gives code the byte-order mark and the line endings of the content that it came from.
func Restyle(code, content []byte) []byte {
	if 2*bytes.Count(content, crlf) > bytes.Count(content, lf) {
		code = bytes.ReplaceAll(code, lf, crlf)
	}
	if bytes.HasPrefix(content, byteOrderMark) {
		code = append(bytes.Clone(byteOrderMark), code...)
	}
	return code
}
