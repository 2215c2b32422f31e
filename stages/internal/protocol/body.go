package protocol

import (
	"bytes"
	"regexp"
	"slices"
	"sync/atomic"

	"assay/internal/fault"
	"assay/stages/internal/protocol/jsontext"
)

const (
	maxBody = 64 << 20
	// maxBodies bounds the bodies that all slots hold at one time.
	maxBodies = 512 << 20
	// maxValues bounds the JSON that is decoded for a condition.
	maxValues = 1_000_000
	// maxIdleBuffer is the largest buffer that a slot keeps for its next reply.
	maxIdleBuffer = 256 << 10
)

// keptBody holds a reply's body for a condition or an extract.
type keptBody struct {
	bytes []byte
	total *atomic.Int64 // of all slots
}

func (b *keptBody) Write(piece []byte) (int, error) {
	if len(b.bytes)+len(piece) > maxBody {
		return 0, fault.BadInputf(
			"a reply's body is over the limit of %d MiB for a request whose ok or extract reads it; "+
				"ask for less, or judge the reply by its status and headers", maxBody>>20)
	}
	b.bytes = append(b.bytes, piece...)
	if b.total.Add(int64(len(piece))) > maxBodies {
		return 0, fault.BadInputf("the bodies of the replies in flight are together over the limit of %d MiB for a "+
			"request whose ok or extract reads them; "+
			"ask for less, use fewer connections, or judge replies by their status and headers", maxBodies>>20)
	}
	return len(piece), nil
}

// checkDecodable counts JSON values by the punctuation before them, outside strings.
func (b *keptBody) checkDecodable() error {
	values, quoted := 0, false
	for i := 0; i < len(b.bytes); i++ {
		switch c := b.bytes[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == '[' || c == '{'):
			values++
		}
	}
	if values > maxValues {
		return fault.BadInputf("a reply holds more than the limit of %d JSON values for an ok that reads reply.json; "+
			"ask for less, or test reply.body", maxValues)
	}
	return nil
}

// text is the body without a byte-order mark.
func (b *keptBody) text() []byte { return bytes.TrimPrefix(b.bytes, []byte("\ufeff")) }

func (b *keptBody) reset() {
	if len(b.bytes) == 0 {
		return
	}
	b.total.Add(-int64(len(b.bytes)))
	b.bytes = b.bytes[:0]
	if cap(b.bytes) > maxIdleBuffer {
		b.bytes = nil
	}
}

// replace makes another text the body.
func (b *keptBody) replace(text []byte) {
	b.total.Add(int64(len(text) - len(b.bytes)))
	b.bytes = text
}

// stringOrNumber matches each of either in JSON, so that digits inside a string are passed over.
var stringOrNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-+.\deE]+`)

// quoteLongIntegers turns into strings the integers of a JSON body that a float64 might round, as it would a job's id.
func (b *keptBody) quoteLongIntegers() {
	const exactDigits = 15
	longest, run := 0, 0
	for _, c := range b.bytes {
		run++
		if c < '0' || c > '9' {
			run = 0
		}
		longest = max(longest, run)
	}
	if longest <= exactDigits || !jsontext.Valid(b.text()) {
		return
	}
	b.replace(stringOrNumber.ReplaceAllFunc(b.bytes, func(token []byte) []byte {
		if len(token) <= exactDigits || bytes.ContainsAny(token, `".eE`) {
			return token
		}
		return slices.Concat([]byte(`"`), token, []byte(`"`))
	}))
}
