package tokenizer

import (
	"strings"
	"sync"
)

const (
	mostWords   = 1 << 16
	longestWord = 32
)

// words remembers the tokens of short words.
// Merging is half the work of encoding, which an engine's first token waits for.
type words struct {
	mu     sync.RWMutex
	tokens map[string][]int
}

func (w *words) recall(word string) (tokens []int, ok bool) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	tokens, ok = w.tokens[word]
	return tokens, ok
}

func (w *words) keep(word string, tokens []int) {
	if len(word) > longestWord {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.tokens == nil || len(w.tokens) == mostWords {
		w.tokens = map[string][]int{}
	}
	w.tokens[strings.Clone(word)] = tokens // a word may be a slice of a long text
}
