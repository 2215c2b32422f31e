package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"assay/engines/internal/encoder/model"
	"assay/internal/engine"
	"assay/internal/fault"
	"assay/internal/kserve"
)

const retryPause = 50 * time.Millisecond

// discover waits for the server, learns how to ask it, and gives what the gateway's about route says of it.
func (c *client) discover(ctx context.Context, timeout time.Duration) (map[string]string, error) {
	if err := c.awaitReady(ctx, timeout); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, max(timeout, time.Minute))
	defer cancel()
	var metadata kserve.Metadata
	var server struct {
		Name, Version string
		Extensions    []string
	}
	if err := cmp.Or(c.get(ctx, c.path, &metadata), c.get(ctx, "/v2", &server)); err != nil {
		return nil, err
	}
	if err := c.adopt(metadata); err != nil {
		return nil, fault.BadInputf("the model at %s%s does not suit the gateway: %w", c.address, c.path, err)
	}
	c.binary, c.rows = slices.Contains(server.Extensions, "binary_tensor_data"), 1
	if c.padded && slices.Contains(server.Extensions, "model_configuration") {
		var config struct {
			MaxBatch int `json:"max_batch_size"`
		}
		if err := c.get(ctx, c.path+"/config", &config); err != nil {
			return nil, err
		}
		c.rows = max(1, config.MaxBatch)
	}
	if server.Name == "assay" {
		return c.describeBuiltIn(ctx)
	}
	return map[string]string{
		"backend":        "external",
		"backend_reason": "the encoder is not a built-in one, and where it computes is not known",
		"encoder_server": fmt.Sprintf("%.80s %.80s", server.Name, server.Version),
	}, nil
}

func (c *client) awaitReady(ctx context.Context, timeout time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, max(timeout, time.Second))
	defer cancel()
	var last error
	for {
		_, err := c.call(waiting, http.MethodGet, c.path+"/ready", kserve.Message{})
		if err == nil {
			return nil
		}
		if waiting.Err() == nil {
			last = err
		}
		select {
		case <-time.After(retryPause):
		case <-waiting.Done():
			return cmp.Or(context.Cause(ctx),
				fmt.Errorf("the encoder at %s%s is not ready: %w", c.address, c.path, cmp.Or(last, err)))
		}
	}
}

func (c *client) get(ctx context.Context, path string, into any) error {
	message, err := c.call(ctx, http.MethodGet, path, kserve.Message{})
	if err == nil {
		err = json.Unmarshal(message.Body, into)
	}
	if err != nil {
		return fmt.Errorf("read %s%s: %w", c.address, path, err)
	}
	return nil
}

// adopt takes the tensors' names and types from a model's metadata. A server that lists none gets the usual ones.
func (c *client) adopt(metadata kserve.Metadata) error {
	c.inputs = metadata.Inputs
	if len(c.inputs) == 0 {
		c.inputs = []kserve.TensorMetadata{{Name: idsInput, Type: kserve.Int64}, {Name: maskInput, Type: kserve.Int64}}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(c.inputs, func(input kserve.TensorMetadata) bool { return input.Name == name })
	}
	c.padded = has(maskInput) // without a mask, the model would read the padding
	for _, input := range c.inputs {
		switch rank := len(input.Shape); {
		case !slices.Contains([]string{idsInput, maskInput, segmentsInput}, input.Name) || !has(idsInput):
			return fmt.Errorf("it takes %.80q; the gateway has %s, and with it %s and %s", input.Name, idsInput,
				maskInput, segmentsInput)
		case !input.Type.Signed() && !input.Type.Unsigned() && input.Type != kserve.Bool:
			return fmt.Errorf("its %s is %.20s, not whole numbers", input.Name, input.Type)
		case rank != 0 && (rank != 2 || input.Shape[0] > 1):
			return fmt.Errorf("its %s has the shape %v, not rows of tokens", input.Name, input.Shape)
		case rank == 2 && input.Shape[1] > 0 && !c.padded:
			return fmt.Errorf("its rows have a fixed length, but it takes no %s to hide the padding", maskInput)
		case rank == 2 && input.Shape[1] > 0 && input.Shape[1] != int64(c.width):
			return fmt.Errorf("its rows have %d tokens, and tokens is %d", input.Shape[1], c.width)
		}
	}
	c.output = "logits"
	for _, output := range metadata.Outputs {
		if output.Name != c.output && len(metadata.Outputs) > 1 {
			continue
		}
		c.output = output.Name
		if len(output.Shape) == 2 && output.Shape[1] > 0 && output.Shape[1] != int64(c.labels) {
			return fmt.Errorf("it has %d labels, and the gateway's model has %d; give both the same model",
				output.Shape[1], c.labels)
		}
		return nil
	}
	if len(metadata.Outputs) > 0 {
		return fmt.Errorf("none of its outputs is named %s", c.output)
	}
	return nil
}

// describeBuiltIn passes on where the encoder computes and whether its weights are real,
// as the gateway's figures depend on both.
func (c *client) describeBuiltIn(ctx context.Context) (map[string]string, error) {
	var theirs map[string]string
	if err := c.get(ctx, engine.AboutPath, &theirs); err != nil {
		return nil, err
	}
	if vocabulary := theirs[model.AboutVocabulary]; vocabulary != c.tokenizer.SHA256() {
		return nil, fault.BadInputf(
			"the encoder runs %s, whose vocabulary is another or cannot be read; give both the same model",
			theirs["model"])
	}
	if tokens, _ := strconv.Atoi(theirs[model.AboutTokens]); tokens < c.width {
		return nil, fault.BadInputf("tokens is %d, but the encoder takes at most %d", c.width, tokens)
	}
	about := map[string]string{"backend_reason": "it is the encoder's: " + theirs["backend_reason"]}
	for _, key := range []string{
		"backend", "device", "device_uuid", "model", engine.AboutSynthetic, engine.AboutCaveat,
	} {
		if value, ok := theirs[key]; ok {
			about[key] = value
		}
	}
	return about, nil
}
