package kserve

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/samber/lo"
)

// LengthHeader is the HTTP header that gives the length of a message's JSON when binary tensors follow it.
const LengthHeader = "Inference-Header-Content-Length"

// Message is an encoded request or response.
type Message struct {
	Body []byte
	// JSONLength is the value of LengthHeader, or empty for a body that is all JSON and goes without that header.
	JSONLength string
}

// ContentType is the value of the message's Content-Type header.
func (m Message) ContentType() string {
	if m.JSONLength != "" {
		return "application/octet-stream"
	}
	return "application/json"
}

// Request asks for an inference.
type Request struct {
	ID     string
	Inputs []Tensor
	// Outputs names the outputs wanted. Without any, all are.
	Outputs []Output
	// BinaryOutput asks for binary data when Outputs is empty.
	BinaryOutput bool
}

// Output is an output that a request asks for.
type Output struct {
	Name   string
	Binary bool
}

// Wants reports whether the request asks for an output, and whether as binary data.
func (r Request) Wants(name string) (wanted, binary bool) {
	for _, output := range r.Outputs {
		if output.Name == name {
			return true, output.Binary
		}
	}
	return len(r.Outputs) == 0, len(r.Outputs) == 0 && r.BinaryOutput
}

// Response is the result of an inference.
type Response struct {
	Model, Version, ID string
	Outputs            []Tensor
}

// Find returns the tensor of a name.
func Find(tensors []Tensor, name string) (Tensor, bool) {
	return lo.Find(tensors, func(t Tensor) bool { return t.Name == name })
}

// Encode checks the request and encodes it.
func (r Request) Encode() (Message, error) {
	out := appendField([]byte("{"), "id", r.ID)
	if r.BinaryOutput {
		out = append(out, `"parameters":{"binary_data_output":true},`...)
	}
	if len(r.Outputs) > 0 {
		out = append(out, `"outputs":[`...)
		for i, output := range r.Outputs {
			out = appendQuoted(append(comma(out, i), `{"name":`...), output.Name)
			if output.Binary || r.BinaryOutput {
				out = fmt.Appendf(out, `,"parameters":{"binary_data":%t}`, output.Binary)
			}
			out = append(out, '}')
		}
		out = append(out, "],"...)
	}
	return finish(append(out, `"inputs":`...), r.Inputs)
}

// Encode checks the response and encodes it.
func (r Response) Encode() (Message, error) {
	out := appendField([]byte("{"), "id", r.ID)
	out = appendField(appendField(out, "model_name", r.Model), "model_version", r.Version)
	return finish(append(out, `"outputs":`...), r.Outputs)
}

func appendField(out []byte, key, value string) []byte {
	if value == "" {
		return out
	}
	return append(appendQuoted(append(appendQuoted(out, key), ':'), value), ',')
}

// finish ends a message with its tensors.
func finish(out []byte, tensors []Tensor) (Message, error) {
	out = append(out, '[')
	for i, t := range tensors {
		err := t.Check()
		if err != nil {
			return Message{}, err
		}
		out = appendField(append(comma(out, i), '{'), "name", t.Name)
		out = append(append(append(out, `"datatype":"`...), t.Type...), `","shape":[`...)
		for axis, size := range t.Shape {
			out = strconv.AppendInt(comma(out, axis), size, 10)
		}
		switch {
		case t.Binary:
			out = fmt.Appendf(out, `],"parameters":{"binary_data_size":%d}`, len(t.Data))
		case t.Type.BinaryOnly():
			err = t.fault(fmt.Errorf("%s can travel only as binary data", t.Type))
		default:
			out, err = t.AppendJSON(append(out, `],"data":`...))
		}
		if err != nil {
			return Message{}, err
		}
		out = append(out, '}')
	}
	message := Message{Body: append(out, "]}"...)}
	length := len(message.Body)
	for _, t := range tensors {
		if t.Binary {
			message.Body, message.JSONLength = append(message.Body, t.Data...), strconv.Itoa(length)
		}
	}
	return message, nil
}

// envelope is the JSON of a request or a response.
type envelope struct {
	ID         string `json:"id"`
	Model      string `json:"model_name"`
	Version    string `json:"model_version"`
	Error      string `json:"error"`
	Parameters struct {
		BinaryOutput bool `json:"binary_data_output"`
	} `json:"parameters"`
	Inputs  []entry `json:"inputs"`
	Outputs []entry `json:"outputs"`
}

type entry struct {
	Name       string          `json:"name"`
	Type       Type            `json:"datatype"`
	Shape      []int64         `json:"shape"`
	Data       json.RawMessage `json:"data"`
	Parameters struct {
		Size   *int64 `json:"binary_data_size"`
		Binary *bool  `json:"binary_data"`
	} `json:"parameters"`
}

// Request decodes and checks a request.
func (m Message) Request() (Request, error) {
	head, rest, err := m.open()
	if err != nil {
		return Request{}, err
	}
	if head.Inputs == nil {
		return Request{}, errors.New("the request has no inputs")
	}
	request := Request{ID: head.ID, BinaryOutput: head.Parameters.BinaryOutput}
	for _, output := range head.Outputs {
		binary := request.BinaryOutput
		if output.Parameters.Binary != nil {
			binary = *output.Parameters.Binary
		}
		request.Outputs = append(request.Outputs, Output{Name: output.Name, Binary: binary})
	}
	request.Inputs, err = tensors(head.Inputs, rest)
	return request, err
}

// Response decodes and checks a response.
func (m Message) Response() (Response, error) {
	head, rest, err := m.open()
	switch {
	case err != nil:
		return Response{}, err
	case head.Error != "":
		return Response{}, fmt.Errorf("the server says: %s", head.Error)
	case head.Outputs == nil:
		return Response{}, errors.New("the response has no outputs")
	}
	outputs, err := tensors(head.Outputs, rest)
	return Response{Model: head.Model, Version: head.Version, ID: head.ID, Outputs: outputs}, err
}

// open parses the JSON, and returns the binary data after it.
func (m Message) open() (head envelope, rest []byte, err error) {
	length := len(m.Body)
	if m.JSONLength != "" {
		stated, err := strconv.Atoi(m.JSONLength)
		if err != nil || stated < 0 || stated > length {
			return head, nil, fmt.Errorf("%s is %q, for a body of %d bytes", LengthHeader, m.JSONLength, length)
		}
		length = stated
	}
	if err := json.Unmarshal(m.Body[:length], &head); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
			return head, nil, fmt.Errorf("%s cannot be a JSON %s", mismatch.Field, mismatch.Value)
		}
		return head, nil, errors.New("the message is not a JSON object")
	}
	return head, m.Body[length:], nil
}

func tensors(entries []entry, rest []byte) ([]Tensor, error) {
	list, seen := make([]Tensor, 0, len(entries)), map[string]bool{}
	for _, e := range entries {
		t := Tensor{Name: e.Name, Type: e.Type, Shape: e.Shape, Binary: e.Parameters.Size != nil}
		var err error
		switch size := e.Parameters.Size; {
		case e.Name == "":
			return nil, errors.New("a tensor has no name")
		case seen[e.Name]:
			err = errors.New("it is given twice")
		case !slices.Contains(Types, e.Type):
			err = fmt.Errorf("unknown datatype %q", e.Type)
		case e.Shape == nil:
			err = errors.New("it has no shape")
		case t.Binary && e.Data != nil:
			err = errors.New("it has both data and binary_data_size")
		case t.Binary && (*size < 0 || *size > int64(len(rest))):
			err = fmt.Errorf("binary_data_size is %d, with %d bytes left", *size, len(rest))
		case t.Binary:
			t.Data, rest = rest[:*size:*size], rest[*size:]
		case e.Data == nil:
			err = errors.New("it has no data")
		default:
			t.Data, _, err = parseData(e.Type, e.Data)
		}
		if err != nil {
			return nil, t.fault(err)
		}
		if err := t.Check(); err != nil {
			return nil, err
		}
		list, seen[e.Name] = append(list, t), true
	}
	if len(rest) > 0 {
		return nil, fmt.Errorf("%d bytes after the JSON belong to no tensor", len(rest))
	}
	return list, nil
}
