package provision

import (
	"bytes"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/stages/internal/provision/secret"
)

type counted struct {
	bytes int
	last  string
}

func (c *counted) Write(data []byte) (int, error) {
	c.bytes, c.last = c.bytes+len(data), string(data)
	return len(data), nil
}

func (*counted) Close() error { return nil }

func TestAnEndlessLogKeepsItsStartAndItsEnd(t *testing.T) {
	file := &counted{}
	output := newLog(file, secret.For(&plan.Plan{}))
	lines := bytes.Repeat([]byte("GET /\n"), 10_000)
	for written := 0; written < 2*logLimit; written += len(lines) {
		if _, err := output.Write(lines); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := output.Write([]byte("out of memory\n")); err != nil || output.Close() != nil {
		t.Fatal(err)
	}
	if file.bytes > logLimit+3*tailBytes || !strings.Contains(file.last, "bytes are left out") ||
		!strings.HasSuffix(file.last, "out of memory\n") {
		t.Errorf("%d bytes were stored", file.bytes)
	}
	if want := strings.Repeat("GET /\n", tailLines-1) + "out of memory"; output.tail() != want {
		t.Errorf("the tail is %q", output.tail())
	}
}
