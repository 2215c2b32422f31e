package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
)

// config is what matters of a config.json.
type config struct {
	Type       string  `json:"model_type"`
	Hidden     int     `json:"hidden_size"`
	MLP        int     `json:"intermediate_size"`
	Layers     int     `json:"num_hidden_layers"`
	Heads      int     `json:"num_attention_heads"`
	KVHeads    *int    `json:"num_key_value_heads"`
	HeadSize   *int    `json:"head_dim"`
	Vocabulary int     `json:"vocab_size"`
	Positions  int     `json:"max_position_embeddings"`
	Epsilon    float32 `json:"rms_norm_eps"`
	Tied       bool    `json:"tie_word_embeddings"`

	Activation      string  `json:"hidden_act"`
	GemmaActivation string  `json:"hidden_activation"`
	QueryScalar     float64 `json:"query_pre_attn_scalar"`

	Window          *int     `json:"sliding_window"`
	LayerTypes      []string `json:"layer_types"`
	GlobalEvery     int      `json:"sliding_window_pattern"`
	UseWindow       bool     `json:"use_sliding_window"`
	FirstWindowed   int      `json:"max_window_layers"`
	Rope            ropes    `json:"rope_parameters"`
	RopeScaling     rope     `json:"rope_scaling"`
	Theta           float64  `json:"rope_theta"`
	LocalTheta      float64  `json:"rope_local_base_freq"`
	PartialRotation float64  `json:"partial_rotary_factor"`

	AttentionBias bool     `json:"attention_bias"`
	MLPBias       bool     `json:"mlp_bias"`
	Bidirectional bool     `json:"use_bidirectional_attention"`
	ScoreCap      *float64 `json:"attn_logit_softcapping"`
	LogitCap      *float64 `json:"final_logit_softcapping"`
	Quantised     any      `json:"quantization_config"`

	Text json.RawMessage `json:"text_config"`
}

// defaults are those of the configuration classes in transformers; published files leave out what equals them.
func defaults(modelType string) (config, error) {
	c := config{Hidden: 4096, Layers: 32, Heads: 32, Epsilon: 1e-6, Activation: "silu", Theta: 1e4, PartialRotation: 1}
	switch modelType {
	case string(Llama):
		c.MLP, c.Vocabulary, c.Positions = 11008, 32000, 2048
	case string(Qwen3):
		c.MLP, c.Vocabulary, c.Positions = 22016, 151936, 32768
		c.KVHeads, c.HeadSize, c.Window, c.FirstWindowed = new(32), new(128), new(4096), 28
	case string(Gemma3), "gemma3":
		c.Hidden, c.MLP, c.Layers, c.Heads, c.Vocabulary, c.Positions = 2304, 9216, 26, 8, 262208, 131072
		c.KVHeads, c.HeadSize, c.Window, c.GlobalEvery = new(4), new(256), new(4096), 6
		c.Tied, c.GemmaActivation, c.QueryScalar, c.Theta, c.LocalTheta = true, "gelu_pytorch_tanh", 256, 1e6, 1e4
	case "":
		return c, errors.New("it has no model_type")
	default:
		return c, fmt.Errorf("the model_type %q is not supported; llama, qwen3, gemma3 and gemma3_text are", modelType)
	}
	return c, nil
}

func parseConfig(text []byte) (design, error) {
	var outer config
	if err := json.Unmarshal(text, &outer); err != nil {
		return design{}, err
	}
	c, err := defaults(outer.Type)
	if err != nil {
		return design{}, err
	}
	if err := json.Unmarshal(text, &c); err != nil {
		return design{}, err
	}
	if c.Type != "gemma3" {
		return c.design(Architecture(c.Type))
	}
	// The model also reads images, and its language model is described within.
	if len(c.Text) == 0 {
		return design{}, errors.New("it has no text_config")
	}
	if err := json.Unmarshal(outer.Text, &c); err != nil {
		return design{}, fmt.Errorf("text_config: %w", err)
	}
	return c.design(Gemma3)
}

func (c config) design(architecture Architecture) (design, error) {
	d := design{architecture: architecture, tied: c.Tied, Shape: Shape{
		Hidden: c.Hidden, MLP: c.MLP, Heads: c.Heads, Vocabulary: c.Vocabulary, Positions: c.Positions,
		KVHeads: *cmp.Or(c.KVHeads, &c.Heads), HeadSize: *cmp.Or(c.HeadSize, new(c.Hidden/max(c.Heads, 1))),
		Epsilon: c.Epsilon, EmbeddingScale: 1,
	}}
	if err := cmp.Or(c.checkFeatures(), checkSizes(d.Shape, c.Layers)); err != nil {
		return d, err
	}
	d.ScoreScale = inverseRoot(float64(d.HeadSize))
	activation := c.Activation
	if architecture == Gemma3 {
		if c.QueryScalar <= 0 {
			return d, fmt.Errorf("query_pre_attn_scalar is %g; it must be positive", c.QueryScalar)
		}
		d.ScoreScale, d.EmbeddingScale, activation = inverseRoot(c.QueryScalar), float32(math.Sqrt(float64(c.Hidden))),
			c.GemmaActivation
	}
	switch activation {
	case "silu", "swish":
		d.Activation = SiLU
	case "gelu_pytorch_tanh", "gelu_new":
		d.Activation = GELUTanh
	default:
		return d, fmt.Errorf("the activation %q is not supported; silu and gelu_pytorch_tanh are", activation)
	}
	var err error
	d.layers, err = c.layers(architecture, d.HeadSize)
	return d, err
}

func unsupported(key string, value any) error {
	return fmt.Errorf("%s is %v, which is not supported", key, value)
}

// checkFeatures refuses what would otherwise be left out of the computation in silence.
func (c config) checkFeatures() error {
	switch {
	case c.Quantised != nil:
		return errors.New(
			`it has a quantization_config; use the model's F32, F16 or BF16 weights, with weights = "int8" if need be`)
	case c.AttentionBias:
		return unsupported("attention_bias", true)
	case c.MLPBias:
		return unsupported("mlp_bias", true)
	case c.Bidirectional:
		return unsupported("use_bidirectional_attention", true)
	case c.ScoreCap != nil:
		return unsupported("attn_logit_softcapping", *c.ScoreCap)
	case c.LogitCap != nil:
		return unsupported("final_logit_softcapping", *c.LogitCap)
	case c.PartialRotation != 1:
		return unsupported("partial_rotary_factor", c.PartialRotation)
	}
	return nil
}

// checkSizes has bounds far above any real model's, which keep products of sizes within 64 bits.
func checkSizes(s Shape, layers int) error {
	for _, size := range []struct {
		key         string
		value, most int
	}{
		{"hidden_size", s.Hidden, 1 << 20}, {"intermediate_size", s.MLP, 1 << 22},
		{"num_hidden_layers", layers, 1 << 12},
		{"num_attention_heads", s.Heads, 1 << 12}, {"num_key_value_heads", s.KVHeads, 1 << 12},
		{"head_dim", s.HeadSize, 1 << 12},
		{"vocab_size", s.Vocabulary, 1 << 24}, {"max_position_embeddings", s.Positions, 1 << 30},
	} {
		if size.value < 1 || size.value > size.most {
			return fmt.Errorf("%s is %d; it must be from 1 to %d", size.key, size.value, size.most)
		}
	}
	switch {
	case s.Heads%s.KVHeads != 0:
		return fmt.Errorf("num_attention_heads, %d, is no multiple of num_key_value_heads, %d", s.Heads, s.KVHeads)
	case s.HeadSize%2 != 0:
		return fmt.Errorf("head_dim is %d; it must be even", s.HeadSize)
	case s.Epsilon <= 0:
		return fmt.Errorf("rms_norm_eps is %g; it must be positive", s.Epsilon)
	}
	return nil
}

func (c config) layers(architecture Architecture, headSize int) ([]Layer, error) {
	global, local, err := c.frequencies(architecture, headSize)
	if err != nil {
		return nil, err
	}
	if c.LayerTypes != nil && len(c.LayerTypes) != c.Layers {
		return nil, fmt.Errorf("layer_types has %d entries for %d layers", len(c.LayerTypes), c.Layers)
	}
	layers := make([]Layer, c.Layers)
	for i := range layers {
		switch sliding, err := c.slides(architecture, i); {
		case err != nil:
			return nil, err
		case !sliding:
			layers[i] = Layer{Frequencies: global}
		case c.Window == nil || *c.Window < 1 || architecture == Llama || architecture == Qwen3 && !c.UseWindow:
			return nil, fmt.Errorf("layer %d has sliding attention, but no sliding_window is in use", i)
		default:
			layers[i] = Layer{Frequencies: local, Window: min(*c.Window, c.Positions)}
		}
	}
	return layers, nil
}

func (c config) slides(architecture Architecture, layer int) (bool, error) {
	switch {
	case c.LayerTypes != nil:
		kind := c.LayerTypes[layer]
		if kind != "sliding_attention" && kind != "full_attention" {
			return false, unsupported(fmt.Sprintf("layer_types[%d]", layer), kind)
		}
		return kind == "sliding_attention", nil
	case architecture != Gemma3:
		return architecture == Qwen3 && c.UseWindow && c.Window != nil && layer >= c.FirstWindowed, nil
	case c.GlobalEvery < 1:
		return false, unsupported("sliding_window_pattern", c.GlobalEvery)
	}
	return (layer+1)%c.GlobalEvery != 0, nil
}

// frequencies gives those of layers with full attention and with a window.
func (c config) frequencies(architecture Architecture, headSize int) (global, local []float32, err error) {
	if architecture != Gemma3 {
		if c.Rope.Full != nil || c.Rope.Sliding != nil {
			return nil, nil, errors.New("rope_parameters for each type of layer are supported only for Gemma 3")
		}
		global, err = cmp.Or(c.RopeScaling, c.Rope.rope).frequencies(c.Theta, c.Positions, headSize)
		return global, global, err
	}
	if c.Rope.rope != (rope{}) {
		return nil, nil, errors.New("rope_parameters must be given under full_attention and sliding_attention")
	}
	full := *cmp.Or(c.Rope.Full, &rope{})
	scaled := cmp.Or(c.RopeScaling, full)
	scaled.Theta = cmp.Or(scaled.Theta, full.Theta)
	global, err = scaled.frequencies(c.Theta, c.Positions, headSize)
	if err != nil {
		return nil, nil, err
	}
	local, err = cmp.Or(c.Rope.Sliding, &rope{}).frequencies(c.LocalTheta, c.Positions, headSize)
	return global, local, err
}
