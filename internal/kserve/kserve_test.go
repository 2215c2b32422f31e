package kserve

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func anyTensors(t *rapid.T) []Tensor {
	list := make([]Tensor, rapid.IntRange(1, 3).Draw(t, "tensors"))
	for i := range list {
		tensor := Tensor{
			Name:  rapid.String().Draw(t, "name") + strconv.Itoa(i),
			Type:  rapid.SampledFrom(Types).Draw(t, "type"),
			Shape: rapid.SliceOfN(rapid.Int64Range(0, 3), 0, 3).Draw(t, "shape"),
		}
		tensor.Binary = rapid.Bool().Draw(t, "binary") || tensor.Type.BinaryOnly()
		count, _ := Elements(tensor.Shape)
		for range count {
			switch {
			case tensor.Type == Bytes:
				tensor.Data = AppendString(tensor.Data, rapid.String().Draw(t, "text"))
			case tensor.Type == Bool:
				tensor.Data = append(tensor.Data, rapid.ByteMax(1).Draw(t, "bit"))
			case tensor.Type.Float() && !tensor.Binary:
				tensor.Data, _ = AppendFloat(tensor.Data, tensor.Type,
					rapid.Float64Range(-3e38, 3e38).Draw(t, "number"))
			default:
				tensor.Data = appendBits(tensor.Data, tensor.Type.Size(), rapid.Uint64().Draw(t, "bits"))
			}
		}
		list[i] = tensor
	}
	return list
}

func TestMessagesSurviveTheWire(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		request := Request{
			ID: rapid.String().Draw(t, "id"), Inputs: anyTensors(t), BinaryOutput: rapid.Bool().Draw(t, "all"),
		}
		for i := range rapid.IntRange(0, 2).Draw(t, "outputs") {
			request.Outputs = append(request.Outputs,
				Output{Name: strconv.Itoa(i), Binary: rapid.Bool().Draw(t, "binary")})
		}
		message, err := request.Encode()
		if err != nil {
			t.Fatal(err)
		}
		gotRequest, err := message.Request()
		if diff := cmp.Diff(request, gotRequest, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
		response := Response{Model: "m", Version: "1", ID: request.ID, Outputs: request.Inputs}
		message, err = response.Encode()
		if err != nil {
			t.Fatal(err)
		}
		gotResponse, err := message.Response()
		if diff := cmp.Diff(response, gotResponse, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestDamageIsRefusedOrLeavesWholeTensors(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		message, _ := Response{Model: "m", Outputs: anyTensors(t)}.Encode()
		at := rapid.IntRange(0, len(message.Body)-1).Draw(t, "at")
		if _, err := (Message{message.Body[:at], message.JSONLength}).Response(); err == nil {
			t.Fatalf("accepted %q", message.Body[:at])
		}
		message.Body[at] = rapid.SampledFrom([]byte(`[]{},"\-019e `)).Draw(t, "byte")
		if response, err := message.Response(); err == nil {
			for _, output := range response.Outputs {
				if err := output.Check(); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}

func TestBinaryLayout(t *testing.T) {
	head := `{"inputs":[{"name":"a","shape":[2],"datatype":"INT16","parameters":{"binary_data_size":4}},
		{"name":"b","shape":[2,1],"datatype":"FP32","data":[[1.5],[-2]]},
		{"name":"c","shape":[1],"datatype":"BYTES","parameters":{"binary_data_size":6}}]}`
	request, err := Message{[]byte(head + "\xfe\xff\x00\x01" + "\x02\x00\x00\x00hi"), strconv.Itoa(len(head))}.Request()
	if err != nil {
		t.Fatal(err)
	}
	a, _ := request.Inputs[0].Ints()
	b, _ := request.Inputs[1].Floats()
	c, _ := request.Inputs[2].Strings()
	if !slices.Equal(a, []int64{-2, 256}) || !slices.Equal(b, []float64{1.5, -2}) ||
		string(bytes.Join(c, nil)) != "hi" {
		t.Errorf("got %v, %v, %q", a, b, c)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for fields, want := range map[string]string{
		`"datatype":"INT8","shape":[1],"data":[128]`:                         "128, is not a value of INT8",
		`"datatype":"INT64","shape":[1],"data":[1.5]`:                        "not a value of INT64",
		`"datatype":"FP32","shape":[1],"data":[null]`:                        "not a value of FP32",
		`"datatype":"FP32","shape":[1],"data":[1e39]`:                        "not a value of FP32",
		`"datatype":"BYTES","shape":[1],"data":[{"a":"]"}]`:                  "not a value of BYTES",
		`"datatype":"FP32","shape":[3],"data":[1,2]`:                         "takes 3 elements, but there are 2",
		`"datatype":"FP32","shape":[-1],"data":[1]`:                          "negative",
		`"datatype":"FP32","shape":[4294967296,4294967296],"data":[]`:        "too large",
		`"datatype":"FP32","shape":"x","data":[1]`:                           "shape cannot be a JSON string",
		`"datatype":"FP32","data":[1]`:                                       "no shape",
		`"datatype":"FP32","shape":[1]`:                                      "no data",
		`"datatype":"FLOAT","shape":[1],"data":[1]`:                          "unknown datatype",
		`"datatype":"FP32","shape":[1],"parameters":{"binary_data_size":4}`:  "0 bytes left",
		`"datatype":"FP32","shape":[1],"parameters":{"binary_data_size":-4}`: "is -4",
	} {
		_, err := Message{Body: []byte(`{"outputs":[{"name":"x",` + fields + `}]}`)}.Response()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

func TestEveryHalfSurvivesWidening(t *testing.T) {
	for kind, format := range halves {
		for pattern := range 1 << 16 {
			value := format.value(uint16(pattern))
			if math.IsNaN(value) || math.IsInf(value, 0) {
				continue
			}
			if bits, finite := format.bits(value); int(bits) != pattern || !finite {
				t.Fatalf("%s %#x is %v, which gives %#x", kind, pattern, value, bits)
			}
			if kind == BF16 && value != float64(math.Float32frombits(uint32(pattern)<<16)) {
				t.Fatalf("BF16 %#x is %v", pattern, value)
			}
		}
	}
	for value, want := range map[float64]uint16{
		1: 0x3c00, -2: 0xc000, 65504: 0x7bff, 0.1: 0x2e66, 2049: 0x6800, 2051: 0x6802, 6e-8: 1,
	} {
		if got, _ := halves[FP16].bits(value); got != want {
			t.Errorf("FP16 of %v is %#x, want %#x", value, got, want)
		}
	}
	if _, err := AppendFloat(nil, FP16, 65520); err == nil {
		t.Error("65520 overflows FP16")
	}
}

func TestARangeMustBeOneThatCanBeDrawnFrom(t *testing.T) {
	for _, c := range []struct {
		kind        Type
		least, most float64
		want        string
	}{
		{Int64, -0x1p63, -0x1p62, ""}, {Int64, 0, 9e18, ""}, {Int8, -128, 127, ""}, {FP32, -3e38, 3e38, ""},
		{Int8, 0, 128, "128 is not a value of INT8"}, {Int64, 0, 0.5, "0.5 is not a value of INT64"},
		{Int64, 1e30, 1e30, "1e+30 is too large"}, {Int64, -1e30, 0, "-1e+30 is too large"},
		{Uint64, 0, 1e19, "1e+19 is too large"},
		{Int64, -9e18, 9e18, "too wide"}, {FP64, -1e308, 1e308, "too wide"},
	} {
		if err := CheckRange(c.kind, c.least, c.most); (err == nil) != (c.want == "") ||
			err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
