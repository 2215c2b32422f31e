// Package ctest builds the C doubles of NVIDIA's libraries for tests.
package ctest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Library compiles source into a shared library of that name, in a folder of its own, and returns its path.
func Library(t *testing.T, name, source string, flags ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	command := slices.Concat(strings.Fields(cmp.Or(os.Getenv("CC"), "cc")), flags,
		[]string{"-shared", "-fPIC", "-Wall", "-o", path, source})
	if output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("compiling %s: %v\n%s", source, err, output)
	}
	return path
}
