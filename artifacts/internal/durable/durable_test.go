package durable

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

func TestALargeFileIsWholeOrAbsent(t *testing.T) {
	dir, failure := t.TempDir(), errors.New("failure")
	for _, ending := range []error{failure, nil} {
		sum, err := Write(filepath.Join(dir, "large"), func(w io.Writer) error {
			_, err := io.CopyN(w, rand.NewChaCha8([32]byte{}), syncEvery+1<<20)
			return errors.Join(err, ending)
		})
		content, _ := os.ReadFile(filepath.Join(dir, "large"))
		left, _ := os.ReadDir(dir)
		if !errors.Is(err, ending) || ending != nil && len(left) > 0 || ending == nil && sum != SumOf(content) {
			t.Errorf("ending in %v gives %v, and leaves %v with %d bytes", ending, err, left, len(content))
		}
	}
}
