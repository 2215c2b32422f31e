package tokenizer

import (
	"container/heap"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const none = -1

type bpe struct {
	vocabulary map[string]int
	merges     map[[2]int]merge
	unknown    int      // or none, which drops what is not in the vocabulary
	bytes      [256]int // the token that stands for each byte, or none

	fuseUnknown, wholeWordsFirst bool

	recent words
}

type merge struct{ rank, id int }

// pair is spelled as a list of two tokens or, in older files, as one string with a space between them.
type pair [2]string

func (p *pair) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[2]string)(p))
	}
	var joined string
	err := json.Unmarshal(data, &joined)
	p[0], p[1], _ = strings.Cut(joined, " ")
	return err
}

func newBPE(data []byte) (*bpe, error) {
	var model struct {
		Type         string
		Vocab        map[string]int
		Merges       []pair
		Dropout      float64
		Unknown      *string `json:"unk_token"`
		Prefix       string  `json:"continuing_subword_prefix"`
		Suffix       string  `json:"end_of_word_suffix"`
		FuseUnknown  bool    `json:"fuse_unk"`
		ByteFallback bool    `json:"byte_fallback"`
		IgnoreMerges bool    `json:"ignore_merges"`
	}
	switch err := json.Unmarshal(data, &model); {
	case model.Type != "BPE" && model.Type != "":
		return nil, unknown("model", model.Type)
	case err != nil:
		return nil, fmt.Errorf("the model is not BPE: %w", err)
	case len(model.Vocab) == 0 || model.Merges == nil:
		return nil, errors.New("the model is not BPE: it needs a vocabulary and merges")
	case model.Dropout != 0 || model.Prefix != "" || model.Suffix != "":
		return nil, errors.New("BPE with dropout, a subword prefix or a word suffix is not supported")
	}
	b := &bpe{
		vocabulary: model.Vocab, merges: make(map[[2]int]merge, len(model.Merges)), unknown: none,
		fuseUnknown: model.FuseUnknown, wholeWordsFirst: model.IgnoreMerges,
	}
	for rank, p := range model.Merges {
		left, right, merged := b.id(p[0]), b.id(p[1]), b.id(p[0]+p[1])
		if min(left, right, merged) < 0 {
			return nil, fmt.Errorf("the merge %.40q has a token that is not in the vocabulary", p)
		}
		b.merges[[2]int{left, right}] = merge{rank, merged}
	}
	if model.Unknown != nil {
		b.unknown = b.id(*model.Unknown)
	}
	for value := range b.bytes {
		b.bytes[value] = none
		if model.ByteFallback {
			b.bytes[value] = b.id(fmt.Sprintf("<0x%02X>", value))
		}
	}
	return b, nil
}

func (b *bpe) id(token string) int {
	if id, ok := b.vocabulary[token]; ok && id >= 0 {
		return id
	}
	return none
}

// encode appends a word's tokens.
func (b *bpe) encode(ids []int, word string) []int {
	if b.wholeWordsFirst && b.id(word) != none {
		return append(ids, b.id(word))
	}
	tokens, ok := b.recent.recall(word)
	if !ok {
		tokens = slices.DeleteFunc(b.merged(b.characters(word)), func(id int) bool { return id == none })
		b.recent.keep(word, tokens)
	}
	return append(ids, tokens...)
}

func (b *bpe) characters(word string) (ids []int) {
	// As in the reference, an unknown token waits for the next character of the vocabulary, even past byte tokens.
	waiting := false
	flush := func() {
		if waiting {
			ids, waiting = append(ids, b.unknown), false
		}
	}
	for _, r := range word {
		if id := b.id(string(r)); id != none {
			flush()
			ids = append(ids, id)
		} else if spelled := b.asBytes(string(r)); spelled != nil {
			ids = append(ids, spelled...)
		} else if b.unknown != none {
			if !b.fuseUnknown {
				flush()
			}
			waiting = true
		}
	}
	flush()
	return ids
}

func (b *bpe) asBytes(character string) (ids []int) {
	for _, value := range []byte(character) {
		if b.bytes[value] == none {
			return nil
		}
		ids = append(ids, b.bytes[value])
	}
	return ids
}

// merged applies merges in place, the lowest rank first and then the leftmost. What was absorbed
// becomes none. A heap keeps this fast for a model that takes a whole text as one word.
func (b *bpe) merged(ids []int) []int {
	previous, next := make([]int, len(ids)), make([]int, len(ids))
	mergeAt := func(at int) (merge, bool) {
		if at < 0 || next[at] == len(ids) {
			return merge{}, false
		}
		m, ok := b.merges[[2]int{ids[at], ids[next[at]]}]
		return m, ok
	}
	var queue candidates
	consider := func(at int) {
		if m, ok := mergeAt(at); ok {
			heap.Push(&queue, candidate{m.rank, at})
		}
	}
	for at := range ids {
		previous[at], next[at] = at-1, at+1
		consider(at)
	}
	for len(queue) > 0 {
		best := heap.Pop(&queue).(candidate)
		at := best.at
		m, ok := mergeAt(at)
		if !ok || m.rank != best.rank {
			continue // a neighbour has merged since
		}
		ids[at], ids[next[at]] = m.id, none
		next[at] = next[next[at]]
		if next[at] < len(ids) {
			previous[next[at]] = at
		}
		consider(previous[at])
		consider(at)
	}
	return ids
}

type candidate struct{ rank, at int }

type candidates []candidate

func (c candidates) Len() int      { return len(c) }
func (c candidates) Swap(i, j int) { c[i], c[j] = c[j], c[i] }
func (c candidates) Less(i, j int) bool {
	return c[i].rank < c[j].rank || c[i].rank == c[j].rank && c[i].at < c[j].at
}
func (c *candidates) Push(item any) { *c = append(*c, item.(candidate)) }
func (c *candidates) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}
