package model

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"assay/internal/textfile"
)

// config is a config.json. BERT and DistilBERT spell most keys differently.
type config struct {
	Type          string            `json:"model_type"`
	Architectures []string          `json:"architectures"`
	Vocabulary    int               `json:"vocab_size"`
	Positions     int               `json:"max_position_embeddings"`
	Labels        map[string]string `json:"id2label"`
	LabelCount    int               `json:"num_labels"`
	Problem       string            `json:"problem_type"`
	Quantization  any               `json:"quantization_config"`

	Dim        int    `json:"dim"`
	HiddenDim  int    `json:"hidden_dim"`
	NHeads     int    `json:"n_heads"`
	NLayers    int    `json:"n_layers"`
	Activation string `json:"activation"`

	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Heads        int     `json:"num_attention_heads"`
	Layers       int     `json:"num_hidden_layers"`
	HiddenAct    string  `json:"hidden_act"`
	Epsilon      float32 `json:"layer_norm_eps"`
	Segments     int     `json:"type_vocab_size"`
	PositionType string  `json:"position_embedding_type"`
	Decoder      bool    `json:"is_decoder"`
}

const (
	maxSize, maxLayers = 1 << 24, 1 << 10
	usualEpsilon       = 1e-12
)

func readConfig(folder string) (config, error) {
	var c config
	path := filepath.Join(folder, "config.json")
	if err := textfile.ReadJSON(path, &c); err != nil {
		return c, err
	}
	c.LabelCount = cmp.Or(len(c.Labels), c.LabelCount, 2)
	if c.LabelCount < 0 || c.LabelCount > maxSize {
		return c, fmt.Errorf("%s: num_labels is %d", path, c.LabelCount)
	}
	return c, nil
}

// design is what a configuration says to load.
type design struct {
	Shape
	layers int
	names  family
}

func (c config) design() (design, error) {
	d := design{
		Shape: Shape{Vocabulary: c.Vocabulary, Positions: c.Positions, Labels: c.LabelCount, Epsilon: usualEpsilon},
	}
	var activation string
	keys := []string{"vocab_size", "max_position_embeddings"}
	switch c.Type {
	case "distilbert":
		d.Hidden, d.MLP, d.Heads, d.layers, activation = c.Dim, c.HiddenDim, c.NHeads, c.NLayers, c.Activation
		d.names, d.PoolActivation = distilBERT, ReLU
		keys = append(keys, "dim", "hidden_dim", "n_heads", "n_layers")
	case "bert":
		d.Hidden, d.MLP, d.Heads, d.layers, activation = c.Hidden, c.Intermediate, c.Heads, c.Layers, c.HiddenAct
		d.names, d.PoolActivation, d.Epsilon = bert, Tanh, cmp.Or(c.Epsilon, usualEpsilon)
		keys = append(keys, "hidden_size", "intermediate_size", "num_attention_heads", "num_hidden_layers")
	default:
		return d, fmt.Errorf("the model_type is %q; the encoder runs distilbert and bert", c.Type)
	}
	for i, size := range []int{d.Vocabulary, d.Positions, d.Hidden, d.MLP, d.Heads, d.layers} {
		if size < 1 || size > maxSize {
			return d, fmt.Errorf("%s must be from 1 to %d, not %d", keys[i], maxSize, size)
		}
	}
	isClassifier := func(name string) bool { return strings.HasSuffix(name, "ForSequenceClassification") }
	switch {
	case len(c.Architectures) > 0 && !slices.ContainsFunc(c.Architectures, isClassifier):
		return d, fmt.Errorf("a %s is not a sequence classifier", c.Architectures[0])
	case d.layers > maxLayers:
		return d, fmt.Errorf("there are more than %d layers", maxLayers)
	case d.Hidden%d.Heads != 0:
		return d, fmt.Errorf("%d heads do not divide a width of %d", d.Heads, d.Hidden)
	case d.Epsilon < 0:
		return d, errors.New("layer_norm_eps is negative")
	case cmp.Or(activation, "gelu") != "gelu":
		return d, fmt.Errorf("the activation is %q, and only gelu is supported", activation)
	case cmp.Or(c.PositionType, "absolute") != "absolute":
		return d, fmt.Errorf("the position_embedding_type is %q, and only absolute is supported", c.PositionType)
	case c.Decoder || c.Quantization != nil:
		return d, errors.New("is_decoder and quantization_config are not supported")
	}
	return d, nil
}

// Labels says how logits are read.
type Labels struct {
	Names []string
	// Independent labels each have the sigmoid of their logit as their score. Others share a softmax.
	Independent bool
}

// unnamedLabels are those of a model whose configuration names none.
func unnamedLabels(count int) Labels {
	labels := Labels{Independent: count == 1}
	for i := range count {
		labels.Names = append(labels.Names, "LABEL_"+strconv.Itoa(i))
	}
	return labels
}

func readLabels(folder string) (Labels, error) {
	c, err := readConfig(folder)
	if err != nil {
		return Labels{}, err
	}
	labels := unnamedLabels(c.LabelCount)
	labels.Independent = labels.Independent || c.Problem == "multi_label_classification"
	for i, name := range labels.Names {
		labels.Names[i] = cmp.Or(c.Labels[strconv.Itoa(i)], name)
	}
	return labels, nil
}
