// Package checkpoint reads a model's tensors from safetensors files.
package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/samber/lo"

	"assay/engines/internal/weights"
	"assay/internal/textfile"
)

const (
	singleFile = "model.safetensors"
	indexFile  = "model.safetensors.index.json"
)

// Checkpoint is the tensors of one model.
// Its files are mapped until Close, or until neither it nor a matrix from it is reachable.
type Checkpoint struct {
	folder  string
	files   []*file
	tensors map[string]*tensor
}

// Open reads the headers of a folder's model.safetensors, or of the shards that model.safetensors.index.json names.
func Open(folder string) (*Checkpoint, error) {
	c := &Checkpoint{folder: folder, tensors: map[string]*tensor{}}
	if err := c.open(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Checkpoint) open() error {
	if _, err := os.Lstat(filepath.Join(c.folder, singleFile)); err == nil {
		tensors, err := c.add(singleFile)
		c.tensors = tensors
		return err
	}
	homes, err := c.readIndex()
	if err != nil {
		return err
	}
	shards := map[string]map[string]*tensor{}
	for _, name := range slices.Sorted(maps.Keys(homes)) {
		shard := homes[name]
		if shards[shard] == nil {
			shards[shard], err = c.add(shard)
			if err != nil {
				return err
			}
		}
		c.tensors[name] = shards[shard][name]
		if c.tensors[name] == nil {
			return fmt.Errorf("%s has no tensor %q, though %s says so", filepath.Join(c.folder, shard), name, indexFile)
		}
	}
	return nil
}

// readIndex gives the shard of each tensor.
func (c *Checkpoint) readIndex() (map[string]string, error) {
	path := filepath.Join(c.folder, indexFile)
	var index struct {
		Homes map[string]string `json:"weight_map"`
	}
	switch err := textfile.ReadJSON(path, &index); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s has neither %s nor %s; weights in other formats (.bin, .gguf) cannot be read",
			c.folder, singleFile, indexFile)
	case err != nil:
		return nil, err
	case len(index.Homes) == 0:
		return nil, fmt.Errorf("%s has no weight_map", path)
	}
	for _, shard := range index.Homes {
		if !filepath.IsLocal(shard) {
			return nil, fmt.Errorf("%s names the shard %q, which is outside its folder", path, shard)
		}
	}
	return index.Homes, nil
}

func (c *Checkpoint) add(name string) (map[string]*tensor, error) {
	f, err := openFile(filepath.Join(c.folder, name))
	if err != nil {
		return nil, err
	}
	c.files = append(c.files, f)
	tensors, err := f.readHeader()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	return tensors, nil
}

// Close ends the use of the checkpoint and of its matrices.
func (c *Checkpoint) Close() error {
	errs := lo.Map(c.files, func(f *file, _ int) error { return f.mapped.Close() })
	return errors.Join(errs...)
}

// Names lists the tensors, sorted.
func (c *Checkpoint) Names() []string { return slices.Sorted(maps.Keys(c.tensors)) }

// Has tells whether there is a tensor of that name.
func (c *Checkpoint) Has(name string) bool { return c.tensors[name] != nil }

// Matrix gives a tensor that must have the given size. Its values are read when its rows are.
func (c *Checkpoint) Matrix(name string, rows, columns int) (weights.Matrix, error) {
	t, err := c.find(name, int64(rows), int64(columns))
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Vector reads a tensor that must have the given length and be finite.
func (c *Checkpoint) Vector(name string, length int) ([]float32, error) {
	t, err := c.find(name, int64(length))
	if err != nil {
		return nil, err
	}
	values := make([]float32, length)
	if err := t.read(0, values); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if i := slices.IndexFunc(values, func(v float32) bool { return v*0 != 0 }); i >= 0 {
		return nil, fmt.Errorf("%s: the weight at %d is %v", name, i, values[i])
	}
	return values, nil
}

func (c *Checkpoint) find(name string, shape ...int64) (*tensor, error) {
	t := c.tensors[name]
	switch {
	case t == nil:
		return nil, fmt.Errorf("%s has no tensor %s", c.folder, name)
	case floatBytes[t.Type] == 0:
		return nil, fmt.Errorf("%s: %s has the type %q; only F32, F16 and BF16 can be read", t.file.path, name, t.Type)
	case !slices.Equal(t.Shape, shape):
		return nil, fmt.Errorf("%s: %s has the shape %v, but the model's configuration needs %v", t.file.path, name,
			t.Shape, shape)
	}
	return t, nil
}
