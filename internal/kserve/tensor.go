// Package kserve is the wire format of the KServe v2 inference protocol over HTTP, with Triton's extensions for
// binary tensors and statistics. It serves clients and servers alike, and opens no connection.
package kserve

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// Type is the type of a tensor's elements, as the protocol spells it.
type Type string

// The protocol's types, and Triton's BF16.
const (
	Bool   Type = "BOOL"
	Uint8  Type = "UINT8"
	Uint16 Type = "UINT16"
	Uint32 Type = "UINT32"
	Uint64 Type = "UINT64"
	Int8   Type = "INT8"
	Int16  Type = "INT16"
	Int32  Type = "INT32"
	Int64  Type = "INT64"
	FP16   Type = "FP16"
	BF16   Type = "BF16"
	FP32   Type = "FP32"
	FP64   Type = "FP64"
	Bytes  Type = "BYTES"
)

// Types lists every type.
var Types = []Type{Bool, Uint8, Uint16, Uint32, Uint64, Int8, Int16, Int32, Int64, FP16, BF16, FP32, FP64, Bytes}

// Size is the bytes of one element, or 0 for BYTES and unknown types.
func (t Type) Size() int {
	switch t {
	case Bool, Uint8, Int8:
		return 1
	case Uint16, Int16, FP16, BF16:
		return 2
	case Uint32, Int32, FP32:
		return 4
	case Uint64, Int64, FP64:
		return 8
	}
	return 0
}

// Signed reports whether t is a signed integer type.
func (t Type) Signed() bool { return t == Int8 || t == Int16 || t == Int32 || t == Int64 }

// Unsigned reports whether t is an unsigned integer type.
func (t Type) Unsigned() bool { return t == Uint8 || t == Uint16 || t == Uint32 || t == Uint64 }

// Float reports whether t is a floating-point type.
func (t Type) Float() bool { return t.BinaryOnly() || t == FP32 || t == FP64 }

// BinaryOnly reports whether t cannot travel as JSON.
func (t Type) BinaryOnly() bool { return t == FP16 || t == BF16 }

// Tensor is an input or an output.
type Tensor struct {
	Name  string
	Type  Type
	Shape []int64
	// Data is in the binary form however it travels: row-major and little-endian, each BYTES element after its
	// length in four bytes. After decoding it may point into the message.
	Data []byte
	// Binary says that the data travels after the JSON, and not in it.
	Binary bool
}

// Elements is the number of elements in a shape.
func Elements(shape []int64) (int, error) {
	if slices.ContainsFunc(shape, func(size int64) bool { return size < 0 }) {
		return 0, fmt.Errorf("the shape %v has a negative size", shape)
	}
	if slices.Contains(shape, 0) {
		return 0, nil
	}
	count := int64(1)
	for _, size := range shape {
		if size > math.MaxInt32/count {
			return 0, fmt.Errorf("the shape %v is too large", shape)
		}
		count *= size
	}
	return int(count), nil
}

// Check returns an error unless the data has just the elements that type and shape call for.
func (t Tensor) Check() error {
	want, err := Elements(t.Shape)
	if err != nil {
		return t.fault(err)
	}
	var have int
	switch size := t.Type.Size(); {
	case t.Type == Bytes:
		texts, err := t.Strings()
		if err != nil {
			return err
		}
		have = len(texts)
	case size == 0:
		return t.fault(fmt.Errorf("unknown datatype %q", t.Type))
	case len(t.Data)%size != 0:
		return t.fault(fmt.Errorf("%d bytes are not a whole number of %s elements", len(t.Data), t.Type))
	default:
		have = len(t.Data) / size
	}
	if have != want {
		return t.fault(fmt.Errorf("the shape %v takes %d elements, but there are %d", t.Shape, want, have))
	}
	return nil
}

func (t Tensor) fault(err error) error { return fmt.Errorf("tensor %q: %w", t.Name, err) }

// Int64Tensor makes an INT64 tensor.
func Int64Tensor(name string, shape, values []int64) Tensor {
	data := make([]byte, 0, 8*len(values))
	for _, value := range values {
		data = appendBits(data, 8, uint64(value))
	}
	return Tensor{Name: name, Type: Int64, Shape: shape, Data: data}
}

// Float32Tensor makes an FP32 tensor.
func Float32Tensor(name string, shape []int64, values []float32) Tensor {
	data := make([]byte, 0, 4*len(values))
	for _, value := range values {
		data = appendBits(data, 4, uint64(math.Float32bits(value)))
	}
	return Tensor{Name: name, Type: FP32, Shape: shape, Data: data}
}

// Ints returns the elements of a tensor of any integer type, or of BOOL.
func (t Tensor) Ints() ([]int64, error) {
	if !t.Type.Signed() && !t.Type.Unsigned() && t.Type != Bool {
		return nil, t.fault(fmt.Errorf("%s is not an integer type", t.Type))
	}
	values := make([]int64, len(t.Data)/t.Type.Size())
	for i := range values {
		if t.Type.Signed() {
			values[i] = t.signed(i)
			continue
		}
		values[i] = int64(t.bits(i))
		if values[i] < 0 {
			return nil, t.fault(fmt.Errorf("%d is too large", t.bits(i)))
		}
	}
	return values, nil
}

// Floats returns the elements of a tensor of any type but BYTES.
func (t Tensor) Floats() ([]float64, error) {
	if t.Type.Size() == 0 {
		return nil, t.fault(fmt.Errorf("%s is not a numeric type", t.Type))
	}
	values := make([]float64, len(t.Data)/t.Type.Size())
	for i := range values {
		values[i] = t.float(i)
	}
	return values, nil
}

// Strings returns the elements of a BYTES tensor. They point into its data.
func (t Tensor) Strings() ([][]byte, error) {
	if t.Type != Bytes {
		return nil, t.fault(fmt.Errorf("%s is not BYTES", t.Type))
	}
	var texts [][]byte
	for rest := t.Data; len(rest) > 0; {
		if len(rest) < 4 || uint64(binary.LittleEndian.Uint32(rest)) > uint64(len(rest)-4) {
			return nil, t.fault(fmt.Errorf("element %d is cut short", len(texts)))
		}
		end := 4 + int(binary.LittleEndian.Uint32(rest))
		texts, rest = append(texts, rest[4:end]), rest[end:]
	}
	return texts, nil
}

func (t Tensor) bits(i int) uint64 {
	var word [8]byte
	size := t.Type.Size()
	copy(word[:], t.Data[i*size:(i+1)*size])
	return binary.LittleEndian.Uint64(word[:])
}

func (t Tensor) signed(i int) int64 {
	unused := 64 - 8*t.Type.Size()
	return int64(t.bits(i)<<unused) >> unused
}

func (t Tensor) float(i int) float64 {
	switch bits := t.bits(i); {
	case t.Type == FP64:
		return math.Float64frombits(bits)
	case t.Type == FP32:
		return float64(math.Float32frombits(uint32(bits)))
	case t.Type.BinaryOnly():
		return halves[t.Type].value(uint16(bits))
	case t.Type.Signed():
		return float64(t.signed(i))
	default:
		return float64(bits)
	}
}

func appendBits(data []byte, size int, bits uint64) []byte {
	return binary.LittleEndian.AppendUint64(data, bits)[:len(data)+size]
}
