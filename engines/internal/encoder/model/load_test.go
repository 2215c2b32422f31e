package model

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/engines/internal/weights"
	"assay/internal/fault"
)

const (
	distilConfig = `{"model_type": "distilbert", "architectures": ["DistilBertForSequenceClassification"],
	"activation": "gelu",
		"dim": 4, "hidden_dim": 6, "n_heads": 2, "n_layers": 2, "vocab_size": 9, "max_position_embeddings": 5,
		"id2label": {"1": "YES", "0": "NO"}}`
	bertConfig = `{"model_type": "bert", "hidden_size": 4, "intermediate_size": 6, "num_attention_heads": 2,
	"num_hidden_layers": 2,
		"vocab_size": 9, "max_position_embeddings": 5, "layer_norm_eps": 0.5,
		"problem_type": "multi_label_classification"}`
)

var small = Shape{Hidden: 4, MLP: 6, Heads: 2, Vocabulary: 9, Positions: 5, Labels: 2, Epsilon: usualEpsilon}

// recorder writes the random tensors that it is asked for into a safetensors file.
type recorder struct {
	header map[string]any
	data   []byte
}

func (r *recorder) add(name string, values []float32, shape ...int) {
	start := len(r.data)
	r.data, _ = binary.Append(r.data, binary.LittleEndian, values)
	r.header[name] = map[string]any{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(r.data)}}
}

func (r *recorder) matrix(name string, rows, columns int) weights.Matrix {
	matrix := random(1).matrix(name, rows, columns)
	r.add(name, valuesOf(matrix), rows, columns)
	return matrix
}

func (r *recorder) vector(name string, length int, around float32) []float32 {
	vector := random(1).vector(name, length, around)
	r.add(tensorFlowNames.Replace(name), vector, length)
	return vector
}

func valuesOf(matrix weights.Matrix) []float32 {
	rows, columns := matrix.Size()
	values := make([]float32, rows*columns)
	for row := range rows {
		matrix.Row(row, values[row*columns:][:columns])
	}
	return values
}

func saved(t *testing.T, names family, config string) (_ Source, _ *Model, segments []float32) {
	r := &recorder{header: map[string]any{}}
	m := assemble(small, 2, names, r)
	segments = valuesOf(r.matrix(names.embeddings+"token_type_embeddings.weight", 2, small.Hidden))
	header, _ := json.Marshal(r.header)
	folder := t.TempDir()
	file := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, r.data)
	err := cmp.Or(os.WriteFile(filepath.Join(folder, "model.safetensors"), file, 0o600),
		os.WriteFile(filepath.Join(folder, "config.json"), []byte(config), 0o600))
	source, findErr := Find(t.Context(), folder, io.Discard)
	if err := cmp.Or(err, findErr); err != nil {
		t.Fatal(err)
	}
	return source, m, segments
}

func TestEachFamilyLoads(t *testing.T) {
	for names, config := range map[family]string{distilBERT: distilConfig, bert: bertConfig} {
		source, want, segments := saved(t, names, config)
		positions, labels := valuesOf(want.PositionEmbedding), Labels{Names: []string{"NO", "YES"}}
		if names == bert {
			want.Epsilon, want.PoolActivation, labels = 0.5, Tanh, Labels{[]string{"LABEL_0", "LABEL_1"}, true}
			for i := range positions {
				positions[i] += segments[i%small.Hidden]
			}
		}
		got, err := source.Load()
		if err != nil {
			t.Fatal(err)
		}
		if got.Shape != want.Shape || !slices.Equal(valuesOf(got.PositionEmbedding), positions) ||
			!slices.Equal(got.EmbeddingNorm.Shift, want.EmbeddingNorm.Shift) ||
			!slices.Equal(valuesOf(got.Layers[1].Down.Weights), valuesOf(want.Layers[1].Down.Weights)) {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got, err := source.Labels(); err != nil || !slices.Equal(got.Names, labels.Names) ||
			got.Independent != labels.Independent {
			t.Errorf("got %v, %v; want %v", got, err, labels)
		}
	}
}

func TestAModelThatWouldRunWronglyIsRefused(t *testing.T) {
	for want, edit := range map[string][2]string{
		`model_type is "roberta"`:   {`"distilbert"`, `"roberta"`},
		"not a sequence classifier": {"SequenceClassification", "MaskedLM"},
		`activation is "relu"`:      {"gelu", "relu"},
		"n_heads must be":           {`"n_heads": 2,`, ""},
		"3 heads do not divide":     {`"n_heads": 2`, `"n_heads": 3`},
		"only 1 layers":             {`"n_layers": 2`, `"n_layers": 1`},
		"layer.2.attention.q_lin":   {`"n_layers": 2`, `"n_layers": 3`},
		"needs [3 4]":               {`"NO"`, `"NO", "2": "MAYBE"`},
		"relative_key":              {`"dim"`, `"position_embedding_type": "relative_key", "dim"`},
		"is_decoder":                {`"dim"`, `"is_decoder": true, "dim"`},
	} {
		source, _, _ := saved(t, distilBERT, strings.Replace(distilConfig, edit[0], edit[1], 1))
		if _, err := source.Load(); !fault.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
