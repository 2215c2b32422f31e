package workload

import (
	"slices"

	"assay/internal/plan"
	"assay/internal/record"
)

// leastBytesPerToken is fewer than prose or code has, so that a length worked out from it is seldom too short.
const leastBytesPerToken = 3

// LongestPrompt gives about the most tokens that a prompt of the cell's own text can have, or 0 if its prompts are synthetic.
// It counts all of a conversation's turns, and their replies.
func (w *Workload) LongestPrompt() int64 {
	openai := w.cell.Request.OpenAI
	if openai == nil || w.cell.MakesUpPrompts() {
		return 0
	}
	fixed := len(openai.Prompt.Reveal())
	longest := fixed / leastBytesPerToken
	if w.deck == nil {
		return int64(longest)
	}
	for i := range w.deck.set.Items {
		item := &w.deck.set.Items[i]
		size := fixed + len(item.Members["tools"])
		for _, value := range item.Values {
			size += len(value)
		}
		for _, turn := range item.Turns {
			for _, message := range turn {
				size += len(message.Content)
			}
		}
		replies := max(len(item.Turns)-1, 0) * max(openai.OutputTokens.Max, item.OutputTokens)
		longest = max(longest, size/leastBytesPerToken+replies)
	}
	return int64(longest)
}

// CountFirstEvent gives a reply's first event with text its count of tokens, if the server left that open and the request has a tokenizer.
func (l *Library) CountFirstEvent(cell *plan.Cell, x *record.Exchange) {
	if x.Uncounted == "" || l.tokenizers[cell.Request.OpenAI.Tokenizer] == nil {
		return
	}
	first := &x.Chunks[slices.IndexFunc(x.Chunks, func(c record.Chunk) bool { return c.Kind.CarriesTokens() })]
	if first.Tokens == record.Unknown {
		first.Tokens = int32(len(l.tokenizers[cell.Request.OpenAI.Tokenizer].Encode(x.Uncounted)))
	}
}
