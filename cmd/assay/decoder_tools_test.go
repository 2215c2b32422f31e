//go:build peers || bench || servers

package main

import (
	"cmp"
	"os"
	"path/filepath"
)

const smolLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"

// serveDecoder gives the address of a decoder that runs until the test ends.
func (l *lab) serveDecoder(model string, flags ...string) string {
	l.Helper()
	url, _ := l.listen("decoder", append([]string{"--model=" + model}, flags...)...)
	return url
}

// python runs a script of testdata, and gives what it printed.
func (l *lab) python(script string, args ...string) string {
	l.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", script))
	l.check(err)
	return l.start(cmp.Or(os.Getenv("PYTHON"), "python3"), append([]string{path}, args...)...).exits(0)
}
