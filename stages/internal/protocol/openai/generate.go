package openai

import (
	"strings"

	"github.com/tidwall/gjson"
)

// readGenerate reads an event of SGLang's own API. Unless the server is told otherwise, each has all the text so far.
func (r *Reply) readGenerate(document gjson.Result, e *event) {
	text, meta := document.Get("text").Str, gjson.Parse(e.meta)
	e.content = strings.TrimPrefix(text, string(r.textSoFar))
	r.textSoFar = append(r.textSoFar[:0], text...)
	e.finish = meta.Get("finish_reason.type").Str
	e.kind = kindOf(e.content != "", false, false, e.finish != "")
	e.bytes, e.cutBy = len(e.content), failureOf(e.finish)
	e.usage.input, e.usage.output = count(meta.Get("prompt_tokens")), count(meta.Get("completion_tokens"))
	e.usage.cached = count(meta.Get("cached_tokens"))
}
