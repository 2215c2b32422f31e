package kserve

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

// AppendString adds a BYTES element to a tensor's data.
func AppendString(data []byte, text string) []byte {
	return append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
}

// AppendFloat adds an element of a floating-point type to a tensor's data. It refuses what would not be finite.
func AppendFloat(data []byte, t Type, value float64) ([]byte, error) {
	bits, fits := math.Float64bits(value), !math.IsNaN(value) && !math.IsInf(value, 0)
	switch {
	case !t.Float():
		fits = false
	case fits && t == FP32:
		bits, fits = uint64(math.Float32bits(float32(value))), !math.IsInf(float64(float32(value)), 0)
	case fits && t.BinaryOnly():
		var short uint16
		short, fits = halves[t].bits(value)
		bits = uint64(short)
	}
	if !fits {
		return nil, fmt.Errorf("%v is not a value of %s", value, t)
	}
	return appendBits(data, t.Size(), bits), nil
}

// AppendInt adds an element of an integer type or of BOOL to a tensor's data. It refuses what does not fit.
func AppendInt(data []byte, t Type, value int64) ([]byte, error) {
	unused := 64 - 8*t.Size()
	switch {
	case t.Signed() && value<<unused>>unused == value,
		t.Unsigned() && value >= 0 && uint64(value)<<unused>>unused == uint64(value),
		t == Bool && value>>1 == 0:
		return appendBits(data, t.Size(), uint64(value)), nil
	}
	return nil, fmt.Errorf("%d is not a value of %s", value, t)
}

// ParseData turns a JSON list, flat or nested, into a tensor's data, and counts its elements.
func ParseData(t Type, list []byte) (data []byte, count int, err error) {
	if !json.Valid(list) {
		return nil, 0, errors.New("the data is not JSON")
	}
	return parseData(t, bytes.TrimSpace(list))
}

// parseData takes valid JSON, which lets it skip brackets and commas unread.
func parseData(t Type, list []byte) (data []byte, count int, err error) {
	if len(list) == 0 || list[0] != '[' {
		return nil, 0, errors.New("the data is not a list")
	}
	data = make([]byte, 0, t.Size()*(bytes.Count(list, []byte(","))+1)+8)
	for at := 0; at < len(list); {
		if separates(list[at]) {
			at++
			continue
		}
		end := elementEnd(list, at)
		data, err = appendElement(data, t, list[at:end])
		if err != nil {
			return nil, 0, fmt.Errorf("element %d, %.40s, is not a value of %s", count, list[at:end], t)
		}
		at, count = end, count+1
	}
	return data, count, nil
}

func separates(c byte) bool { return c == ',' || c == '[' || c == ']' || c <= ' ' }

func elementEnd(list []byte, start int) int {
	at := start + 1
	if list[start] != '"' {
		for !separates(list[at]) {
			at++
		}
		return at
	}
	for ; list[at] != '"'; at++ {
		if list[at] == '\\' {
			at++
		}
	}
	return at + 1
}

func appendElement(data []byte, t Type, element []byte) ([]byte, error) {
	switch size := t.Size(); {
	case t.Signed():
		value, err := strconv.ParseInt(string(element), 10, 8*size)
		return appendBits(data, size, uint64(value)), err
	case t.Unsigned():
		value, err := strconv.ParseUint(string(element), 10, 8*size)
		return appendBits(data, size, value), err
	case t.Float():
		precision := 64
		if t == FP32 {
			precision = 32 // rounding twice could miss the nearest
		}
		value, err := strconv.ParseFloat(string(element), precision)
		if err != nil {
			return nil, err
		}
		return AppendFloat(data, t, value)
	case t == Bool && string(element) == "true":
		return append(data, 1), nil
	case t == Bool && string(element) == "false":
		return append(data, 0), nil
	case t == Bytes && element[0] == '"':
		var text string
		err := json.Unmarshal(element, &text)
		return AppendString(data, text), err
	}
	return nil, strconv.ErrSyntax
}

// AppendJSON adds the elements of a checked tensor to out as a flat JSON list. It refuses what JSON cannot hold:
// numbers that are not finite, and bytes that are not UTF-8.
func (t Tensor) AppendJSON(out []byte) ([]byte, error) {
	out = append(out, '[')
	if t.Type == Bytes {
		texts, err := t.Strings()
		if err != nil {
			return nil, err
		}
		for i, text := range texts {
			if !utf8.Valid(text) {
				return nil, t.fault(fmt.Errorf("element %d is not UTF-8, so it can travel only as binary data", i))
			}
			out = appendQuoted(comma(out, i), string(text))
		}
		return append(out, ']'), nil
	}
	for i := range len(t.Data) / t.Type.Size() {
		out = comma(out, i)
		switch {
		case t.Type == Bool:
			out = strconv.AppendBool(out, t.bits(i) != 0)
		case t.Type.Signed():
			out = strconv.AppendInt(out, t.signed(i), 10)
		case t.Type.Unsigned():
			out = strconv.AppendUint(out, t.bits(i), 10)
		default:
			value := t.float(i)
			if math.IsNaN(value) || math.IsInf(value, 0) {
				return nil, t.fault(fmt.Errorf("element %d is %v, which can travel only as binary data", i, value))
			}
			out = strconv.AppendFloat(out, value, 'g', -1, max(32, 8*t.Type.Size()))
		}
	}
	return append(out, ']'), nil
}

func comma(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

func appendQuoted(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
