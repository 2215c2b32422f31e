// Package jsontext checks JSON from a server before GJSON, which finds values in any text, reads it.
package jsontext

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// shallow is a length too short to nest dangerously.
const shallow = 8 << 10

// Valid uses GJSON's check, which is faster but recurses, only on short text.
func Valid(text []byte) bool {
	if len(text) <= shallow {
		return gjson.ValidBytes(text)
	}
	return json.Valid(text)
}
