// Package wordpiece turns text into a BERT-family model's tokens, exactly as Hugging Face's library does
// with the same files. It refuses a file with any step that it does not know.
package wordpiece

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"unicode/utf8"

	"assay/internal/tokenizer"
)

// Tokenizer is safe for concurrent use. It never truncates or pads, whatever its files say.
type Tokenizer struct {
	// A model's input is First, a text's tokens and Last, and then any number of Pad.
	First, Last, Pad int32
	// Size is one more than the highest id.
	Size int

	normalizer normalizer
	// Some added tokens are looked for in the text as given, and the others once it is normalized.
	verbatim, normalized             []addedToken
	verbatimFinder, normalizedFinder tokenizer.AddedTokens

	pieces      map[string]int32 // nil if words are hashed
	prefix      string           // of a piece that continues a word
	unknown     int32
	longestWord int // in characters; a longer word is unknown
}

type addedToken struct {
	content string
	id      int32
}

// finderOf prefers the first of two tokens with the same content.
func finderOf(tokens []addedToken) (finder tokenizer.AddedTokens) {
	for _, token := range slices.Backward(tokens) {
		finder.Add(tokenizer.AddedToken{ID: int(token.id), Content: token.content})
	}
	return finder
}

// The ids of a hashed vocabulary follow BERT's.
const hashedFirst, hashedLast, hashedWords = 101, 102, 1000

// Hashed needs no file: it splits a text as an uncased BERT does, and gives each word one id by its hash.
// It is for models with random weights. size is more than 1000.
func Hashed(size int) *Tokenizer {
	return &Tokenizer{First: hashedFirst, Last: hashedLast, Size: size, normalizer: normalizer{true, true, true, true}}
}

// Encode gives a text's tokens, without First and Last.
func (t *Tokenizer) Encode(text string) []int32 {
	ids := make([]int32, 0, len(text)/4+1)
	added := func(id int) { ids = append(ids, int32(id)) }
	t.verbatimFinder.Cut(text, added, func(text string) {
		t.normalizedFinder.Cut(t.normalizer.apply(text), added, func(text string) { ids = t.appendWords(ids, text) })
	})
	return ids
}

// appendWords cuts at white space, and makes a word of each punctuation mark.
func (t *Tokenizer) appendWords(ids []int32, text string) []int32 {
	start := 0
	for at, r := range text {
		class := classOf(r)
		if class == letter {
			continue
		}
		ids = t.appendWord(ids, text[start:at])
		start = at + utf8.RuneLen(r)
		if class == punctuation {
			ids = t.appendWord(ids, text[at:start])
		}
	}
	return t.appendWord(ids, text[start:])
}

// appendWord takes the longest piece that fits, again and again.
// A word with a part that no piece fits is unknown as a whole.
func (t *Tokenizer) appendWord(ids []int32, word string) []int32 {
	switch {
	case word == "":
		return ids
	case t.pieces == nil:
		return append(ids, int32(hashedWords+crc32.ChecksumIEEE([]byte(word))%uint32(t.Size-hashedWords)))
	case len(word) > t.longestWord && utf8.RuneCountInString(word) > t.longestWord:
		return append(ids, t.unknown)
	}
	before, prefix := len(ids), ""
	for ; word != ""; prefix = t.prefix {
		id, length := t.longestPiece(prefix, word)
		if length == 0 {
			return append(ids[:before], t.unknown)
		}
		ids, word = append(ids, id), word[length:]
	}
	return ids
}

func (t *Tokenizer) longestPiece(prefix, word string) (id int32, length int) {
	whole := prefix + word
	for length = len(word); length > 0; length-- {
		if length < len(word) && !utf8.RuneStart(word[length]) {
			continue
		}
		if id, ok := t.pieces[whole[:len(prefix)+length]]; ok {
			return id, length
		}
	}
	return 0, 0
}

// SHA256 is equal for two tokenizers that follow the same rules with the same tokens, whichever files they came from.
func (t *Tokenizer) SHA256() string {
	hash := sha256.New()
	fmt.Fprintln(hash, t.First, t.Last, t.Pad, t.Size, t.normalizer, t.verbatim, t.normalized, t.prefix, t.unknown,
		t.longestWord)
	for _, piece := range slices.Sorted(maps.Keys(t.pieces)) {
		fmt.Fprintf(hash, "%q%d", piece, t.pieces[piece])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
