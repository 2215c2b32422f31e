package schedule

import (
	"slices"

	"assay/engines/internal/decoder/model"
)

// Request is a prompt, and when to stop.
type Request struct {
	// Prompt has at least one token. With MaxTokens, which is at least 1, it must fit the context and the KV cache.
	Prompt    []int32
	MaxTokens int
	// StopTokens are the tokens that end the reply. None of them is chosen before there are MinTokens.
	StopTokens []int32
	MinTokens  int
	// Salt keeps prompts apart in the prefix cache.
	Salt string
}

// FinishReason says why a token is the last.
type FinishReason uint8

// The reasons.
const (
	NotYet FinishReason = iota
	ByEnd
	ByLength
)

// Sequence is a request on its way through a Scheduler.
type Sequence struct {
	Request
	// Cached is how many of the prompt's tokens came from the prefix cache. It is set at admission.
	Cached int

	keys      []key
	pages     []int32
	published int // pages that were offered to the prefix cache
	computed  int // positions in the KV cache
	generated int
	last      [1]int32
	// logits is set while the next token is being chosen again, after the back end chose an end too early.
	logits    []float32
	cancelled bool
	done      bool
}

// NewSequence does the work that needs no Scheduler.
func NewSequence(request Request) *Sequence {
	return &Sequence{Request: request, keys: keysOf(request.Salt, request.Prompt)}
}

// mostPages leaves out the last token, which is never fed back.
func (s *Sequence) mostPages() int { return model.PagesFor(len(s.Prompt) + s.MaxTokens - 1) }

func (s *Sequence) inPrompt() bool { return s.computed < len(s.Prompt) }

// accept takes the back end's choice of the next token. If that may not be had yet, the last position is
// computed once more for its logits, which costs a step only then and not on every token before MinTokens.
func (s *Sequence) accept(token int32, vocabulary int) (_ int32, _ FinishReason, ok bool) {
	switch {
	case s.logits != nil:
		token, s.logits = s.bestBesidesEnds(), nil
	case s.generated < s.MinTokens && slices.Contains(s.StopTokens, token):
		s.logits = make([]float32, vocabulary)
		s.computed--
		return 0, NotYet, false
	}
	s.last[0] = token
	s.generated++
	switch {
	case slices.Contains(s.StopTokens, token):
		return token, ByEnd, true
	case s.generated == s.MaxTokens:
		return token, ByLength, true
	}
	return token, NotYet, true
}

func (s *Sequence) bestBesidesEnds() int32 {
	best := -1
	for id, logit := range s.logits {
		if (best < 0 || logit > s.logits[best]) && !slices.Contains(s.StopTokens, int32(id)) {
			best = id
		}
	}
	return int32(max(best, 0))
}
