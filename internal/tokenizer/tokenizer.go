// Package tokenizer turns text into tokens and back, exactly as Hugging Face's library does with the
// same tokenizer.json. It knows BPE models, and refuses a file with any step that it does not know.
package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"assay/internal/fault"
	"assay/internal/textfile"
)

// Tokenizer is safe for concurrent use. It never truncates or pads, whatever its file says.
type Tokenizer struct {
	// Some added tokens are looked for in the text as given, and the others once it is normalized.
	verbatim, normalized AddedTokens
	normalize            normalizer
	split                splitter
	model                *bpe
	frame                frame
	decode               decoder
	// byteLevel and byteFallback say how a token may stand for part of a character.
	byteLevel, byteFallback bool

	tokens  map[int]string
	special map[int]bool
}

// Load reads a tokenizer.json.
func Load(path string) (*Tokenizer, error) {
	data, err := textfile.Read(path, textfile.MaxModelBytes)
	if err != nil {
		return nil, fault.BadInputf("read the tokenizer: %s: %w", path, err)
	}
	t, err := parse(data)
	if err != nil {
		return nil, fault.BadInputf("%s: %w", path, err)
	}
	return t, nil
}

func parse(data []byte) (*Tokenizer, error) {
	var file struct {
		Added         []AddedToken `json:"added_tokens"`
		Normalizer    *step
		PreTokenizer  *step `json:"pre_tokenizer"`
		PostProcessor *step `json:"post_processor"`
		Decoder       *step
		Model         json.RawMessage
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fmt.Errorf("not a tokenizer.json: %w", err)
	}
	if file.Model == nil {
		return nil, errors.New(`not a tokenizer.json: it has no "model"`)
	}
	t := &Tokenizer{tokens: map[int]string{}, special: map[int]bool{}}
	var errs [5]error
	t.model, errs[0] = newBPE(file.Model)
	t.normalize, errs[1] = newNormalizer(file.Normalizer)
	t.split, errs[2] = newSplitter(file.PreTokenizer)
	t.frame, errs[3] = newFrame(file.PostProcessor)
	t.decode, errs[4] = newDecoder(file.Decoder)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	t.byteLevel, t.byteFallback = hasDecoder(file.Decoder, "ByteLevel"), hasDecoder(file.Decoder, "ByteFallback")
	for token, id := range t.model.vocabulary {
		t.tokens[id] = token
	}
	for _, token := range file.Added {
		set := &t.verbatim
		if token.Normalized {
			set, token.Content = &t.normalized, t.normalize(token.Content)
		}
		set.Add(token)
		t.tokens[token.ID], t.special[token.ID] = token.Content, token.Special
		if file.Decoder != nil && file.Decoder.Type == "ByteLevel" { // so that it decodes as the plain text that it is
			t.tokens[token.ID] = encodeByteLevel(token.Content)
		}
	}
	return t, nil
}

// Encode gives the tokens of a text and no others. Bytes that are not UTF-8 count as U+FFFD.
func (t *Tokenizer) Encode(text string) []int {
	var ids []int
	first := true
	added := func(id int) { ids, first = append(ids, id), false }
	t.verbatim.Cut(strings.ToValidUTF8(text, "\ufffd"), added, func(text string) {
		t.normalized.Cut(t.normalize(text), added, func(text string) {
			for _, word := range t.split(text, first) {
				ids = t.model.encode(ids, word)
			}
			first = false
		})
	})
	return ids
}

// Frame puts around a text's tokens those that the model expects, such as its start token.
func (t *Tokenizer) Frame(ids []int) []int { return slices.Concat(t.frame.before, ids, t.frame.after) }

// Decode gives the text of tokens, leaving out ids that are not in the vocabulary.
func (t *Tokenizer) Decode(ids []int) string {
	tokens := make([]string, 0, len(ids))
	for _, id := range ids {
		if token, ok := t.tokens[id]; ok {
			tokens = append(tokens, token)
		}
	}
	return strings.Join(t.decode(tokens), "")
}

// Piece gives the bytes that a token adds to a text that has begun. They need not be whole characters.
func (t *Tokenizer) Piece(id int) string {
	token, ok := t.tokens[id]
	if !ok {
		return ""
	}
	if value, ok := byteOf(token); ok && t.byteFallback {
		return string([]byte{value})
	}
	if t.byteLevel {
		return string(appendByteLevel(nil, token))
	}
	const before = "a" // decoders treat a text's first token differently
	return strings.TrimPrefix(strings.Join(t.decode([]string{before, token}), ""), before)
}

// Special reports whether a token is a marker, such as the end of a turn, and not text.
func (t *Tokenizer) Special(id int) bool { return t.special[id] }
