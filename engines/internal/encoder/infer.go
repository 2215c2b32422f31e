package encoder

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"assay/engines/internal/encoder/batcher"
	"assay/engines/internal/encoder/model"
	"assay/engines/internal/reply"
	"assay/internal/kserve"
)

const (
	idsInput, maskInput, segmentsInput = "input_ids", "attention_mask", "token_type_ids"
	logitsOutput                       = "logits"
)

func (e *Engine) infer(w http.ResponseWriter, r *http.Request) {
	const slack, bytesPerToken = 1 << 20, 3 * 32 // three tensors as indented JSON
	body, ok := reply.ReadBody(w, r, slack+int64(e.limits.Batch*e.limits.Tokens)*bytesPerToken)
	if !ok {
		return
	}
	request, err := kserve.Message{Body: body, JSONLength: r.Header.Get(kserve.LengthHeader)}.Request()
	var input batcher.Input
	if err == nil {
		input, err = e.input(request)
	}
	if err != nil {
		reply.Error(w, http.StatusBadRequest, err)
		return
	}
	logits, err := e.batcher.Infer(r.Context(), input)
	var message kserve.Message
	if err == nil {
		output := kserve.Float32Tensor(logitsOutput, []int64{int64(len(input.Rows)), int64(e.shape.Labels)}, logits)
		_, output.Binary = request.Wants(logitsOutput)
		message, err = kserve.Response{
			Model: e.name, Version: modelVersion, ID: request.ID, Outputs: []kserve.Tensor{output},
		}.Encode()
	}
	switch {
	case errors.Is(err, batcher.ErrFull), errors.Is(err, batcher.ErrClosed):
		reply.Error(w, http.StatusServiceUnavailable, err)
	case err != nil:
		reply.Error(w, http.StatusInternalServerError, err)
	default:
		if message.JSONLength != "" {
			w.Header().Set(kserve.LengthHeader, message.JSONLength)
		}
		reply.Bytes(w, http.StatusOK, message.ContentType(), message.Body)
	}
}

// input checks a request, and gives its rows without their masked tokens.
func (e *Engine) input(request kserve.Request) (input batcher.Input, err error) {
	for _, output := range request.Outputs {
		if output.Name != logitsOutput {
			return input, fmt.Errorf("there is no output %.80q, only %s", output.Name, logitsOutput)
		}
	}
	first, ok := kserve.Find(request.Inputs, idsInput)
	if !ok {
		return input, fmt.Errorf("the input %s is missing", idsInput)
	}
	shape := first.Shape
	if len(shape) != 2 || shape[0] < 1 || shape[0] > int64(e.limits.Batch) || shape[1] < 1 ||
		shape[1] > int64(e.limits.Tokens) {
		return input, fmt.Errorf("%s has the shape %v; it must have from 1 to %d rows of 1 to %d tokens", idsInput,
			shape, e.limits.Batch, e.limits.Tokens)
	}
	highest := map[string]int64{idsInput: int64(e.shape.Vocabulary - 1), maskInput: 1, segmentsInput: 0}
	values := map[string][]int64{}
	for _, tensor := range request.Inputs {
		limit, known := highest[tensor.Name]
		if !known {
			return input, fmt.Errorf("there is no input %.80q, only %s and %s", tensor.Name, idsInput, maskInput)
		}
		values[tensor.Name], err = wholeNumbers(tensor, shape, limit)
		if err != nil {
			return input, err
		}
	}
	ids, mask := values[idsInput], values[maskInput]
	input.Width = int(shape[1])
	for start := 0; start < len(ids); start += input.Width {
		if mask != nil && mask[start] == 0 {
			return input, fmt.Errorf(
				"%s hides the first token of row %d, from which the model classifies; pad on the right", maskInput,
				len(input.Rows))
		}
		row := model.Row{Tokens: make([]int32, 0, input.Width), Positions: make([]int32, 0, input.Width)}
		for position, id := range ids[start : start+input.Width] {
			if mask == nil || mask[start+position] == 1 {
				row.Tokens, row.Positions = append(row.Tokens, int32(id)), append(row.Positions, int32(position))
			}
		}
		input.Rows = append(input.Rows, row)
	}
	return input, nil
}

func wholeNumbers(tensor kserve.Tensor, shape []int64, highest int64) ([]int64, error) {
	if tensor.Type != kserve.Int64 && tensor.Type != kserve.Int32 {
		return nil, fmt.Errorf("%s is %s; it must be INT64 or INT32", tensor.Name, tensor.Type)
	}
	if !slices.Equal(tensor.Shape, shape) {
		return nil, fmt.Errorf("%s has the shape %v, and %s has %v", tensor.Name, tensor.Shape, idsInput, shape)
	}
	values, err := tensor.Ints()
	for _, value := range values {
		if value < 0 || value > highest {
			return nil, fmt.Errorf("%s holds %d; its values must be from 0 to %d", tensor.Name, value, highest)
		}
	}
	return values, err
}
