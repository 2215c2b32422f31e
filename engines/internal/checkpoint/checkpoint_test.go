package checkpoint

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"assay/engines/internal/weights"
)

func safetensors(header, data string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + data
}

// column is a file with one tensor, w, which holds 1 and -2 if the type and data agree.
func column(kind, shape, offsets, data string) string {
	return safetensors(`{"__metadata__": {"format": "pt"}, "w": {"dtype": "`+kind+`", "shape": `+shape+
		`, "data_offsets": `+offsets+`}}`, data)
}

const halves = "\x00\x3c\x00\xc0"

var good = column("F16", "[2, 1]", "[0, 4]", halves)

func folderOf(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func readColumn(folder string) ([]float32, error) {
	c, err := Open(folder)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	m, err := c.Matrix("w", 2, 1)
	if err != nil {
		return nil, err
	}
	values := make([]float32, 2)
	m.Row(0, values[:1])
	m.Row(1, values[1:])
	return values, nil
}

func TestEachTypeAndShardsAreRead(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"F16":  {singleFile: good},
		"BF16": {singleFile: column("BF16", "[2, 1]", "[0, 4]", "\x80\x3f\x00\xc0")},
		"F32":  {singleFile: column("F32", "[2, 1]", "[0, 8]", "\x00\x00\x80\x3f\x00\x00\x00\xc0")},
		"shards": {
			indexFile: "\ufeff" + `{"weight_map": {"w": "b", "v": "a"}}`,
			"a":       strings.Replace(good, `"w"`, `"v"`, 1), "b": good,
		},
	} {
		if got, err := readColumn(folderOf(t, files)); err != nil || !slices.Equal(got, []float32{1, -2}) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"other formats (.bin, .gguf)":       {"pytorch_model.bin": ""},
		"only 0 bytes":                      {singleFile: ""},
		"git lfs pull":                      {singleFile: "version https://git-lfs.github.com/spec/v1\n"},
		`it starts with "<!DOCTYPE html>`:   {singleFile: "<!DOCTYPE html><title>404</title>"},
		"ends within its header":            {singleFile: good[:20]},
		"3 of the 4 bytes":                  {singleFile: good[:len(good)-1]},
		"1 bytes after its last tensor":     {singleFile: good + "x"},
		"starts at offset 1":                {singleFile: column("F16", "[2, 1]", "[1, 5]", "x"+halves)},
		"are not a start and an end":        {singleFile: column("F16", "[2, 1]", "[4]", halves)},
		"takes 8 bytes, but it has 4":       {singleFile: column("F32", "[2, 1]", "[0, 4]", halves)},
		"is impossible":                     {singleFile: column("F16", "[4294967296, 4294967296]", "[0, 0]", "")},
		`the type "I16"`:                    {singleFile: column("I16", "[2, 1]", "[0, 4]", halves)},
		"the shape [1 2], but":              {singleFile: column("F16", "[1, 2]", "[0, 4]", halves)},
		"has no tensor w":                   {singleFile: safetensors("{}", "")},
		"has no weight_map":                 {indexFile: "{}"},
		"outside its folder":                {indexFile: `{"weight_map": {"w": "../a"}}`},
		`has no tensor "v", though model.s`: {indexFile: `{"weight_map": {"v": "a"}}`, "a": good},
	} {
		if _, err := readColumn(folderOf(t, files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestADamagedHeaderIsRefusedOrGivesTheSameValues(t *testing.T) {
	random, folder := rand.New(rand.NewPCG(1, 1)), t.TempDir()
	for range 500 {
		const alphabet = "0123456789-[]{},\" \x00\xff"
		damaged := []byte(good)
		damaged[random.IntN(len(good)-len(halves))] = alphabet[random.IntN(len(alphabet))]
		if err := os.WriteFile(filepath.Join(folder, singleFile), damaged, 0o666); err != nil {
			t.Fatal(err)
		}
		if got, err := readColumn(folder); err == nil && !slices.Equal(got, []float32{1, -2}) {
			t.Fatalf("%q gives %v", damaged, got)
		}
	}
}

func TestAFileThatShrinksWhileItIsLoadedIsAnError(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems refuse to shrink a mapped file, or keep its pages")
	}
	folder := folderOf(t, map[string]string{singleFile: good})
	c, err := Open(folder)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	m, err := c.Matrix("w", 2, 1)
	if err != nil || os.Truncate(filepath.Join(folder, singleFile), 0) != nil {
		t.Fatal(err)
	}
	if err := weights.NewConverter(m).Half(0, make([]uint16, 1)); err == nil ||
		!strings.Contains(err.Error(), "changed or became unreadable") {
		t.Errorf("the error is %v", err)
	}
}
