package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"assay/engines/internal/wordpiece"
	"assay/internal/engine"
	"assay/internal/kserve"
)

const (
	idsInput, maskInput, segmentsInput = "input_ids", "attention_mask", "token_type_ids"
	maxReplyBytes                      = 16 << 20
)

// client asks a KServe v2 server for the logits of chunks.
type client struct {
	transport     *http.Transport
	address, path string
	tokenizer     *wordpiece.Tokenizer
	width, labels int
	sent          atomic.Uint64

	// What discover has learnt of the server.
	inputs         []kserve.TensorMetadata
	output         string
	rows           int // the most in a request
	padded, binary bool
}

func newClient(settings engine.Values, tokenizer *wordpiece.Tokenizer, labels int) *client {
	return &client{
		transport: &http.Transport{
			MaxIdleConnsPerHost: settings.Int("workers") * settings.Int("outstanding"), DisableCompression: true,
		},
		address: strings.TrimSuffix(settings["encoder"], "/"), path: kserve.ModelPath(settings["encoder_model"], ""),
		tokenizer: tokenizer, width: settings.Int("tokens"), labels: labels,
	}
}

func (c *client) close() { c.transport.CloseIdleConnections() }

// classify gives a row of logits for each chunk. Chunks travel together, in as few requests as fit, one after another.
func (c *client) classify(ctx context.Context, chunks [][]int32) ([]float64, error) {
	var logits []float64
	for rows := range slices.Chunk(chunks, c.rows) {
		request, err := c.request(rows)
		if err != nil {
			return nil, err
		}
		message, err := request.Encode()
		if err != nil {
			return nil, err
		}
		message, err = c.call(ctx, http.MethodPost, c.path+"/infer", message)
		if err != nil {
			return nil, err
		}
		more, err := c.logits(message, request.ID, len(rows))
		if err != nil {
			return nil, fmt.Errorf("its reply makes no sense: %w", err)
		}
		logits = append(logits, more...)
	}
	return logits, nil
}

func (c *client) request(chunks [][]int32) (kserve.Request, error) {
	request := kserve.Request{
		ID: strconv.FormatUint(c.sent.Add(1), 10), Outputs: []kserve.Output{{Name: c.output, Binary: c.binary}},
	}
	width := c.width
	if !c.padded {
		width = len(chunks[0]) + 2
	}
	for _, input := range c.inputs {
		data := make([]byte, 0, len(chunks)*width*input.Type.Size())
		for _, chunk := range chunks {
			for _, value := range c.row(input.Name, chunk, width) {
				var err error
				data, err = kserve.AppendInt(data, input.Type, int64(value))
				if err != nil {
					return request, fmt.Errorf("%s: %w", input.Name, err)
				}
			}
		}
		shape := []int64{int64(len(chunks)), int64(width)}
		request.Inputs = append(request.Inputs,
			kserve.Tensor{Name: input.Name, Type: input.Type, Shape: shape, Data: data, Binary: c.binary})
	}
	return request, nil
}

func (c *client) row(input string, chunk []int32, width int) []int32 {
	row := make([]int32, 0, width)
	padding := int32(0)
	switch input {
	case idsInput:
		row, padding = append(append(append(row, c.tokenizer.First), chunk...), c.tokenizer.Last), c.tokenizer.Pad
	case maskInput:
		for range len(chunk) + 2 {
			row = append(row, 1)
		}
	}
	for len(row) < width {
		row = append(row, padding)
	}
	return row
}

func (c *client) logits(message kserve.Message, id string, rows int) ([]float64, error) {
	response, err := message.Response()
	if err != nil {
		return nil, err
	}
	output, ok := kserve.Find(response.Outputs, c.output)
	switch want := []int64{int64(rows), int64(c.labels)}; {
	case response.ID != "" && response.ID != id:
		return nil, fmt.Errorf("it answers the request %.40q, not %q", response.ID, id)
	case !ok:
		return nil, fmt.Errorf("it has no output %s", c.output)
	case !output.Type.Float() || !slices.Equal(output.Shape, want):
		return nil, fmt.Errorf("%s is %s %v, not floating-point %v", c.output, output.Type, output.Shape, want)
	}
	logits, err := output.Floats()
	if slices.ContainsFunc(logits, func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat32) }) {
		return nil, errors.New("a logit is not finite")
	}
	return logits, err
}

// call follows no redirect. Any status but 200 is an error.
func (c *client) call(ctx context.Context, method, path string, message kserve.Message) (kserve.Message, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.address+path, bytes.NewReader(message.Body))
	if err != nil {
		return kserve.Message{}, err
	}
	request.Header.Set("Content-Type", message.ContentType())
	if message.JSONLength != "" {
		request.Header.Set(kserve.LengthHeader, message.JSONLength)
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return kserve.Message{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err == nil && response.StatusCode != http.StatusOK {
		var failure kserve.Failure
		_ = json.Unmarshal(body, &failure) // the status is enough
		err = fmt.Errorf("status %d: %.200s", response.StatusCode,
			cmp.Or(failure.Error, http.StatusText(response.StatusCode)))
	}
	return kserve.Message{Body: body, JSONLength: response.Header.Get(kserve.LengthHeader)}, err
}
