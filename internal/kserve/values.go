package kserve

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// maxFitted bounds a tensor that is synthetic or filled, which a server's metadata may size.
const maxFitted = 1 << 24

// ParseValues reads elements as a person or a data set writes them: one value, or a JSON list. Text
// for BYTES is one element, whatever it looks like, unless it is said to be a list.
func ParseValues(t Type, text string, list bool) (data []byte, count int, err error) {
	if t == Bytes && !list {
		return AppendString(nil, text), 1, nil
	}
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "[") {
		text = "[" + text + "]"
	}
	data, count, err = ParseData(t, []byte(text))
	if err == nil && count == 0 {
		err = errors.New("the data has no element")
	}
	return data, count, err
}

// Fit settles the sizes that a shape leaves open as -1, and gives its elements. The last open size
// follows from count if that is over 1. Otherwise the first axis gets batch, and any other length.
func Fit(open []int64, count int, batch, length int64) (shape []int64, elements int, err error) {
	shape, last := slices.Clone(open), -1
	for axis, size := range open {
		if size == -1 {
			shape[axis], last = length, axis
			if axis == 0 {
				shape[axis] = batch
			}
		}
	}
	if count > 1 && last >= 0 {
		shape[last] = 1
		if rest, _ := Elements(shape); rest > 0 {
			shape[last] = int64(max(count/rest, 1))
		}
	}
	elements, err = Elements(shape)
	switch {
	case err != nil:
	case elements > maxFitted:
		err = fmt.Errorf("the shape %v has more than the limit of %d elements", shape, maxFitted)
	case count > 1 && count != elements:
		err = fmt.Errorf("%d elements do not fit the shape %v", count, open)
	}
	return shape, elements, err
}

// CheckRange returns an error unless both ends are values of the type, and values between them can be drawn:
// whole ones in int64 and others in float64, each of which must also hold the width.
func CheckRange(t Type, least, most float64) (err error) {
	for _, end := range []float64{least, most} {
		switch {
		case t.Float():
			_, err = AppendFloat(nil, t, end)
		case end != math.Trunc(end):
			err = fmt.Errorf("%v is not a value of %s", end, t)
		case end < -0x1p63 || end >= 0x1p63:
			err = fmt.Errorf("%v is too large: whole numbers are drawn from -2^63 to below 2^63", end)
		default:
			_, err = AppendInt(nil, t, int64(end))
		}
		if err != nil {
			return err
		}
	}
	if width := most - least; math.IsInf(width, 0) || !t.Float() && width >= 0x1p63 {
		return fmt.Errorf("the range from %v to %v is too wide", least, most)
	}
	return nil
}
