package openai

import (
	"bytes"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"assay/stages/internal/protocol/jsontext"
)

const (
	maxErrorBody    = 8 << 10
	maxComplaint    = 1 << 10
	maxFinishReason = 64
	maxRequestID    = 128
)

// Complaint gives the message of an error in any of the usual shapes, or else the start of the text.
func Complaint(body []byte) string {
	body = bytes.TrimSpace(body[:min(len(body), maxErrorBody)])
	if jsontext.Valid(body) {
		for _, path := range []string{"error.message", "error", "message", "detail"} {
			if message := gjson.GetBytes(body, path).Str; message != "" {
				return excerpt(message, maxComplaint)
			}
		}
	}
	return excerpt(string(body), maxComplaint)
}

// excerpt copies the start of a text as valid UTF-8.
// It cuts between words, since half of a secret would not be recognised as one.
func excerpt(text string, limit int) string {
	if len(text) > limit {
		between := func(c rune) bool { return unicode.IsSpace(c) || c == '"' }
		text = text[:max(strings.LastIndexFunc(text[:limit], between), 0)] + "…"
	}
	return strings.Clone(strings.ToValidUTF8(text, "\uFFFD"))
}
