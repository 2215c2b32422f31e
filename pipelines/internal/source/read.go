// Package source finds, reads and parses a pipeline's files, within limits.
package source

import (
	"bytes"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"strings"

	"assay/internal/fault"
	"assay/internal/textfile"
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

// Contents identifies what a file held.
type Contents struct {
	SHA256  [sha256.Size]byte
	Bytes   int64
	Content []byte // nil if it was not kept
}

// Hash reads a regular file of any size, and keeps its bytes if they are no more than keep.
// Its error does not name the file.
func Hash(path string, keep int) (Contents, error) {
	file, err := textfile.Open(path)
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
	byteOrderMark = []byte(textfile.ByteOrderMark)
	crlf, lf      = []byte("\r\n"), []byte("\n")
)

// Code is a file's text with every line ending as LF, so that a heredoc means the same on every system.
func Code(content []byte) ([]byte, error) {
	text, err := textfile.Decode(content, MaxFileBytes)
	if !bytes.Contains(text, lf) {
		return bytes.ReplaceAll(text, []byte("\r"), lf), err
	}
	return bytes.ReplaceAll(text, crlf, lf), err
}

// Restyle gives code the line endings of the content that it came from, and its byte-order mark if that is UTF-8's.
func Restyle(code, content []byte) []byte {
	text, _ := textfile.Decode(content, MaxFileBytes) // as it was for Code
	if 2*bytes.Count(text, crlf) > bytes.Count(text, lf) {
		code = bytes.ReplaceAll(code, lf, crlf)
	}
	if bytes.HasPrefix(content, byteOrderMark) {
		code = append(bytes.Clone(byteOrderMark), code...)
	}
	return code
}
