package openai

import (
	"math"

	"github.com/tidwall/gjson"

	"assay/internal/record"
)

// usage holds running totals. Each may be record.Unknown.
type usage struct{ input, output, total, cached, reasoning int64 }

var noUsage = usage{record.Unknown, record.Unknown, record.Unknown, record.Unknown, record.Unknown}

func (u *usage) read(object gjson.Result, b *blanks) {
	object.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "prompt_tokens":
			u.input = count(value)
		case "completion_tokens":
			u.output = count(value)
			b.add(value, asOutput)
		case "total_tokens":
			u.total = count(value)
			b.add(value, asTotal)
		case "reasoning_tokens": // SGLang
			u.reasoning = max(u.reasoning, count(value))
		case "completion_tokens_details":
			u.reasoning = max(u.reasoning, count(value.Get("reasoning_tokens")))
		case "prompt_tokens_details":
			u.cached = max(u.cached, count(value.Get("cached_tokens")))
		case "prompt_cache_hit_tokens": // DeepSeek
			u.cached = max(u.cached, count(value))
		}
		return true
	})
}

// withAllReasoning gives the totals with the reasoning among the output. Some servers count it apart: xAI names it
// beside completion_tokens, and Gemini shows it only by a total_tokens that is more than its parts.
func (u usage) withAllReasoning() usage {
	if u.output == record.Unknown {
		return u
	}
	var surplus int64
	if u.input > 0 {
		surplus = max(u.total-u.input-u.output, 0)
	}
	switch {
	case u.reasoning > u.output, u.reasoning > 0 && u.reasoning == surplus:
		u.output += u.reasoning
	// Where there are cached tokens, the surplus may be those, left out of prompt_tokens.
	case surplus > 0 && u.reasoning <= 0 && surplus != u.cached:
		u.output += surplus
		u.reasoning = surplus
	}
	return u
}

// count gives record.Unknown for all that cannot be a number of tokens.
func count(value gjson.Result) int64 {
	if value.Type != gjson.Number || value.Num < 0 || value.Num > math.MaxInt32 || value.Num != math.Trunc(value.Num) {
		return record.Unknown
	}
	return int64(value.Num)
}
