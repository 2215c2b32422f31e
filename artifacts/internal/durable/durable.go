// Package durable writes files so that a crash leaves each either whole or absent, and identifies them by hash.
package durable

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Write fills a temporary file, syncs it, renames it to path and gives its SHA-256. It makes the folder if need be.
func Write(path string, fill func(io.Writer) error) (sum string, err error) {
	dir := filepath.Dir(path)
	if err := MakeDir(dir); err != nil {
		return "", err
	}
	// Readers of Arrow datasets skip names that start with a dot.
	file, err := os.Create(filepath.Join(dir, "."+filepath.Base(path)+temporarySuffix))
	if err != nil {
		return "", err
	}
	defer func() {
		if err != nil {
			os.Remove(file.Name())
		}
	}()
	hash := sha256.New()
	early := &syncingEarly{file: file}
	buffered := bufio.NewWriterSize(io.MultiWriter(early, hash), 64<<10)
	err = fill(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	err = errors.Join(err, early.syncs.Wait())
	if err == nil {
		err = file.Sync()
	}
	err = errors.Join(err, file.Close())
	if err != nil {
		return "", err
	}
	err = os.Rename(file.Name(), path)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), Sync(dir)
}

const syncEvery = 16 << 20

// syncingEarly has the disk work on a large file while the rest of that is being made.
type syncingEarly struct {
	file     *os.File
	unsynced int
	syncs    errgroup.Group // a sync's failure is told only once, so each counts
}

func (s *syncingEarly) Write(p []byte) (int, error) {
	s.unsynced += len(p)
	if s.unsynced >= syncEvery {
		s.unsynced = 0
		s.syncs.Go(s.file.Sync)
	}
	return s.file.Write(p)
}

const temporarySuffix = ".unfinished"

// IsTemporary reports whether a file's name is one that an interrupted Write leaves.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, temporarySuffix)
}

// WriteBytes is Write for content that is at hand.
func WriteBytes(path string, content []byte) error {
	_, err := Write(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
	return err
}

// WriteJSON is Write for a JSON document that people may read and diff.
func WriteJSON(path string, value any) error {
	_, err := Write(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	})
	return err
}

// MakeDir makes a folder and its parents, durably.
func MakeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return Sync(parent)
}

// Sum gives the SHA-256 of all that r holds.
func Sum(r io.Reader) (string, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, r); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// SumOf is Sum for content that is at hand.
func SumOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
