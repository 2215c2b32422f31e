package scrape

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"assay/internal/fault"
	"assay/internal/record"
)

// Past these limits a document is refused. Long names are bounded too, since each row repeats its whole path.
const (
	seriesLimit = 100_000
	nameLimit   = 1024
)

// parseJSON gives a row for each number of a document, named by its dotted path. A string that
// spells a number counts as one, true and false are 1 and 0, and null is a missing value.
func parseJSON(document []byte) ([]record.Counter, error) {
	var root any
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(document, []byte("\uFEFF"))))
	decoder.UseNumber()
	if err := decoder.Decode(&root); err != nil || decoder.More() {
		return nil, errors.New("the reply is not JSON")
	}
	var rows []record.Counter
	var walk func(path string, value any) error
	descend := func(path, step string, value any) error {
		if path != "" {
			step = path + "." + step
		}
		if len(step) > nameLimit || len(rows) >= seriesLimit {
			return fault.BadInputf("the reply has more than %d numbers, or a path longer than %d bytes",
				seriesLimit, nameLimit)
		}
		return walk(step, value)
	}
	walk = func(path string, value any) error {
		switch v := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(v)) {
				if err := descend(path, key, v[key]); err != nil {
					return err
				}
			}
		case []any:
			for i, item := range v {
				if err := descend(path, strconv.Itoa(i), item); err != nil {
					return err
				}
			}
		default:
			if row, ok := leaf(v); ok && path != "" {
				row.Series = path
				rows = append(rows, row)
			}
		}
		return nil
	}
	if err := walk("", root); err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("the reply holds no named number")
	}
	return rows, nil
}

func leaf(value any) (row record.Counter, ok bool) {
	switch v := value.(type) {
	case nil:
		return record.Counter{Missing: "the server gave null"}, true
	case bool:
		if v {
			row.Value = 1
		}
		return row, true
	}
	number, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	if err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
		return record.Counter{Value: number}, true
	}
	_, isNumber := value.(json.Number)
	return record.Counter{Missing: "the number is out of range"}, isNumber
}
