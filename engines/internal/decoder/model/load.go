package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"assay/engines/internal/checkpoint"
	"assay/engines/internal/weights"
	"assay/internal/textfile"
)

// Load reads a folder's config.json and the headers of its safetensors.
// It refuses a model that would be computed wrongly.
// Matrices are read when a back end packs them, and the files stay mapped while any is reachable.
func Load(folder string) (*Model, error) {
	path := filepath.Join(folder, "config.json")
	var text json.RawMessage
	if err := textfile.ReadJSON(path, &text); err != nil {
		return nil, err
	}
	d, err := parseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	files, err := checkpoint.Open(folder)
	if err != nil {
		return nil, err
	}
	stored := newStoredTensors(files, d.architecture)
	m := d.build(stored)
	if stored.err == nil {
		stored.err = stored.checkRest(m)
	}
	if stored.err != nil {
		return nil, errors.Join(stored.err, files.Close())
	}
	return m, nil
}

// layout is where a checkpoint keeps the body of the language model, and its output matrix.
type layout struct{ body, head string }

var layouts = []layout{
	{"model.", ""},
	{"language_model.model.", "language_model."},
	{"model.language_model.", ""},
	{"", ""},
}

type storedTensors struct {
	layout
	files      *checkpoint.Checkpoint
	normOffset float32
	used       map[string]bool
	err        error // the first
}

func newStoredTensors(files *checkpoint.Checkpoint, architecture Architecture) *storedTensors {
	found := slices.IndexFunc(layouts, func(l layout) bool { return files.Has(l.body + "embed_tokens.weight") })
	s := &storedTensors{layout: layouts[max(found, 0)], files: files, used: map[string]bool{}}
	if architecture == Gemma3 {
		s.normOffset = 1
	}
	return s
}

func (s *storedTensors) use(name string) string {
	prefix := s.body
	if name == "lm_head" {
		prefix = s.head
	}
	name = prefix + name + ".weight"
	s.used[name] = true
	return name
}

func (s *storedTensors) matrix(name string, rows, columns int) weights.Matrix {
	m, err := s.files.Matrix(s.use(name), rows, columns)
	s.err = cmp.Or(s.err, err)
	return m
}

func (s *storedTensors) norm(name string, length int) []float32 {
	values, err := s.files.Vector(s.use(name), length)
	s.err = cmp.Or(s.err, err)
	for i := range values {
		values[i] += s.normOffset
	}
	return values
}

// checkRest refuses tensors that the model should have used:
// a bias, a quantiser's scales, a layer more than config.json counts.
func (s *storedTensors) checkRest(m *Model) error {
	if head := s.use("lm_head"); m.Output == nil && s.files.Has(head) {
		if copied, err := s.files.Matrix(head, m.Vocabulary, m.Hidden); err != nil || !equal(copied, m.Embedding) {
			return fmt.Errorf("config.json ties the output to the embedding, but %s differs from it; "+
				"set tie_word_embeddings to false to use it", head)
		}
	}
	for _, name := range s.files.Names() {
		ours := strings.HasPrefix(name, s.body) || strings.HasPrefix(name, s.head+"lm_head.")
		// Old checkpoints store the RoPE frequencies, which follow from the configuration.
		if ours && !s.used[name] && !strings.HasSuffix(name, ".inv_freq") {
			return fmt.Errorf("the checkpoint has the tensor %q, which the model in config.json has no use for", name)
		}
	}
	return nil
}

// equal compares matrices of one size.
func equal(a, b weights.Matrix) bool {
	rows, columns := a.Size()
	left, right := make([]float32, columns), make([]float32, columns)
	for i := range rows {
		a.Row(i, left)
		b.Row(i, right)
		if !slices.Equal(left, right) {
			return false
		}
	}
	return true
}
