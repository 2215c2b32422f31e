package model

import (
	"encoding/binary"
	"encoding/json"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/engines/internal/weights"
)

func parse(t *testing.T, text string) design {
	t.Helper()
	d, err := parseConfig([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestOlderSpellingsMeanWhatTheNewerDo(t *testing.T) {
	const llama3 = `"rope_type": "llama3", "factor": 32, "low_freq_factor": 1, "high_freq_factor": ` +
		`4, "original_max_position_embeddings": 8192`
	for older, newer := range map[string]string{
		`{"model_type": "llama", "rope_theta": 5e5, "rope_scaling": {` + llama3 +
			`}}`: `{"model_type": "llama", "rope_parameters": {"rope_theta": 5e5, ` + llama3 + `}}`,

		`{"model_type": "qwen3", "rope_theta": 1e6, "rope_scaling": null,
		"sliding_window": null}`: `{"model_type": "qwen3", "rope_parameters": {"rope_theta": 1e6}}`,

		`{"model_type": "gemma3", "text_config": {"num_hidden_layers": 3, "sliding_window_pattern": 3,
		"rope_local_base_freq": 50,
			"rope_scaling": {"type": "linear", "factor": 8}}}`: `{"model_type": "gemma3_text", "num_hidden_layers": 3,
			"layer_types": ["sliding_attention", "sliding_attention", "full_attention"],
			"rope_parameters": {"full_attention": {"rope_type": "linear", "factor": 8, "rope_theta": 1e6},
			"sliding_attention": {"rope_theta": 50}}}`,
	} {
		a, b := parse(t, older), parse(t, newer)
		same := func(a, b Layer) bool { return a.Window == b.Window && slices.Equal(a.Frequencies, b.Frequencies) }
		if a.Shape != b.Shape || !slices.EqualFunc(a.layers, b.layers, same) {
			t.Errorf("%s is another model than %s", older, newer)
		}
	}
}

func TestAConfigurationThatWouldBeComputedWronglyIsRefused(t *testing.T) {
	for members, want := range map[string]string{
		`"model_type": "mistral"`:                           `"mistral" is not supported`,
		`"model_type": ""`:                                  "no model_type",
		`"model_type": "gemma3"`:                            "no text_config",
		`"attention_bias": true`:                            "attention_bias is true",
		`"final_logit_softcapping": 30`:                     "final_logit_softcapping is 30",
		`"quantization_config": {}`:                         "quantization_config",
		`"hidden_act": "relu"`:                              `activation "relu"`,
		`"hidden_size": "576"`:                              "hidden_size",
		`"num_attention_heads": 0`:                          "num_attention_heads is 0",
		`"num_key_value_heads": 5`:                          "no multiple of num_key_value_heads",
		`"rope_scaling": {"factor": 8}`:                     "factor 8, but no rope_type",
		`"head_dim": 7`:                                     "must be even",
		`"rope_scaling": {"type": "yarn"}`:                  `"yarn" is not supported`,
		`"rope_parameters": {"partial_rotary_factor": 0.5}`: "partial_rotary_factor is 0.5",
		`"layer_types": ["full_attention"]`:                 "1 entries for 32 layers",
	} {
		if _, err := parseConfig([]byte(`{"model_type": "llama", ` + members + `}`)); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %q", members, err, want)
		}
	}
}

// shapes records what a design asks for.
type shapes map[string][]int

func (s shapes) matrix(name string, rows, columns int) weights.Matrix {
	s["model."+name+".weight"] = []int{rows, columns}
	return nil
}

func (s shapes) norm(name string, length int) []float32 {
	s["model."+name+".weight"] = []int{length}
	return nil
}

// save writes a checkpoint in which each tensor is full of one number of its own.
func save(t *testing.T, config string, tensors shapes) string {
	var data []byte
	entries := map[string]any{}
	for i, name := range slices.Sorted(maps.Keys(tensors)) {
		start, count := len(data), 1
		for _, length := range tensors[name] {
			count *= length
		}
		data = append(data,
			slices.Repeat(binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(i))), count)...)
		entries[name] = map[string]any{"dtype": "F32", "shape": tensors[name], "data_offsets": []int{start, len(data)}}
	}
	header, _ := json.Marshal(entries)
	folder := t.TempDir()
	for name, content := range map[string][]byte{
		"config.json":       []byte(config),
		"model.safetensors": slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, data),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestACheckpointMustHaveJustTheTensorsOfItsConfiguration(t *testing.T) {
	const config = `{"model_type": "llama", "hidden_size": 4, "intermediate_size": 6, "num_hidden_layers": 1,
	"num_attention_heads": 2,
		"vocab_size": 3, "tie_word_embeddings": true}`
	for want, change := range map[string]func(shapes){
		"": func(s shapes) {
			s["model.layers.0.self_attn.rotary_emb.inv_freq"] = []int{1}
		},
		"has no tensor model.norm.weight":  func(s shapes) { delete(s, "model.norm.weight") },
		"configuration needs [3 4]":        func(s shapes) { s["model.embed_tokens.weight"] = []int{5, 4} },
		`q_proj.bias", which the model`:    func(s shapes) { s["model.layers.0.self_attn.q_proj.bias"] = []int{4} },
		"set tie_word_embeddings to false": func(s shapes) { s["lm_head.weight"] = []int{3, 4} },
	} {
		tensors := shapes{}
		parse(t, config).build(tensors)
		change(tensors)
		if _, err := Load(save(t, config, tensors)); (err == nil) != (want == "") ||
			err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}

func TestSyntheticModelsHaveTheRealOnesSizes(t *testing.T) {
	for name, want := range map[string]struct{ parameters, cacheBytesAToken int64 }{
		"smollm2-135m": {134_515_008, 23_040}, "qwen3-0.6b": {596_049_920, 112 << 10},
		"gemma3-27b": {27_009_346_304, 496 << 10},
	} {
		m, err := Synthetic(name)
		if err != nil {
			t.Fatal(err)
		}
		if m.Parameters() != want.parameters || m.PageBytes() != PageTokens*want.cacheBytesAToken {
			t.Errorf("%s has %d parameters and pages of %d bytes, want %+v", name, m.Parameters(), m.PageBytes(), want)
		}
	}
}
