package wordpiece

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"assay/internal/fault"
	"assay/internal/textfile"
)

const (
	maxID = 1 << 24

	fullFile, vocabularyFile = "tokenizer.json", "vocab.txt"
	configFile, addedFile    = "tokenizer_config.json", "added_tokens.json"
)

// Files lists what Load reads, if it is there.
func Files() []string { return []string{fullFile, vocabularyFile, configFile, addedFile} }

// Load reads a folder's tokenizer.json, or else its vocab.txt, with the tokenizer_config.json beside it.
func Load(folder string) (*Tokenizer, error) {
	t, err := load(folder)
	if err != nil {
		return nil, fault.BadInputf("read the tokenizer in %s: %w", folder, err)
	}
	return t, nil
}

func load(folder string) (*Tokenizer, error) {
	files := map[string][]byte{}
	for _, name := range Files() {
		data, err := textfile.Read(filepath.Join(folder, name), textfile.MaxModelBytes)
		if err == nil {
			files[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	c := config{Unknown: "[UNK]", First: "[CLS]", Last: "[SEP]", Pad: "[PAD]", Mask: "[MASK]"}
	if data, ok := files[configFile]; ok {
		if err := json.Unmarshal(data, &c); err != nil {
			return nil, fmt.Errorf("%s: %w", configFile, err)
		}
	}
	if data, ok := files[fullFile]; ok {
		t, err := parseFull(data, c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", fullFile, err)
		}
		return t, nil
	}
	data, ok := files[vocabularyFile]
	if !ok {
		return nil, fmt.Errorf("there is neither %s nor %s", fullFile, vocabularyFile)
	}
	if _, ok := files[addedFile]; ok && c.Added == nil {
		return nil, fmt.Errorf("%s is not supported; save the tokenizer again, as %s", addedFile, fullFile)
	}
	return parseVocabulary(string(data), c)
}

// config is a tokenizer_config.json.
type config struct {
	Class        string               `json:"tokenizer_class"`
	Lower        *bool                `json:"do_lower_case"`
	StripAccents *bool                `json:"strip_accents"`
	Ideographs   *bool                `json:"tokenize_chinese_chars"`
	Basic        *bool                `json:"do_basic_tokenize"`
	NeverSplit   []string             `json:"never_split"`
	Added        map[string]addedSpec `json:"added_tokens_decoder"`

	Unknown tokenName `json:"unk_token"`
	First   tokenName `json:"cls_token"`
	Last    tokenName `json:"sep_token"`
	Pad     tokenName `json:"pad_token"`
	Mask    tokenName `json:"mask_token"`
}

// tokenName is written as a string, or as an added token.
type tokenName string

func (n *tokenName) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &struct{ Content *string }{(*string)(n)})
	}
	return json.Unmarshal(data, (*string)(n))
}

type addedSpec struct {
	ID         int32
	Content    string
	SingleWord bool `json:"single_word"`
	Normalized bool
}

func parseVocabulary(text string, c config) (*Tokenizer, error) {
	if class := strings.TrimSuffix(c.Class, "Fast"); class != "" && class != "BertTokenizer" &&
		class != "DistilBertTokenizer" {
		return nil, fmt.Errorf("%s: the tokenizer_class %q is not supported", configFile, c.Class)
	}
	if !*cmp.Or(c.Basic, new(true)) || len(c.NeverSplit) > 0 {
		return nil, fmt.Errorf("%s: never_split, and do_basic_tokenize set to false, are not supported", configFile)
	}
	lower := *cmp.Or(c.Lower, new(true))
	t := &Tokenizer{
		normalizer: normalizer{true, *cmp.Or(c.Ideographs, new(true)), *cmp.Or(c.StripAccents, new(lower)), lower},
		pieces:     map[string]int32{}, prefix: "##", longestWord: 100,
	}
	id := int32(0)
	for line := range strings.Lines(text) {
		t.pieces[strings.TrimRightFunc(line, unicode.IsSpace)] = id
		id++
	}
	delete(t.pieces, "")

	var added []addedSpec
	for key, spec := range c.Added {
		id, err := strconv.ParseInt(key, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%s: the added token %q has the id %q", configFile, spec.Content, key)
		}
		spec.ID = int32(id)
		added = append(added, spec)
	}
	for _, name := range []tokenName{c.Unknown, c.First, c.Last, c.Pad, c.Mask} {
		id, known := t.pieces[string(name)]
		if known && !slices.ContainsFunc(added, func(spec addedSpec) bool { return spec.Content == string(name) }) {
			added = append(added, addedSpec{ID: id, Content: string(name)})
		}
	}
	if err := t.finish(added, c); err != nil {
		return nil, fmt.Errorf("%s: %w", vocabularyFile, err)
	}
	return t, nil
}

// finish takes in the added tokens, and finds the special ones that c names.
func (t *Tokenizer) finish(added []addedSpec, c config) error {
	ids := maps.Clone(t.pieces)
	slices.SortFunc(added, func(a, b addedSpec) int { return cmp.Compare(a.ID, b.ID) })
	for _, spec := range added {
		if spec.SingleWord {
			return fmt.Errorf("the added token %q is single_word, which is not supported", spec.Content)
		}
		if id, ok := ids[spec.Content]; ok && id != spec.ID {
			return fmt.Errorf("the token %q has both the ids %d and %d", spec.Content, id, spec.ID)
		}
		ids[spec.Content] = spec.ID
		if spec.Normalized {
			t.normalized = append(t.normalized, addedToken{t.normalizer.apply(spec.Content), spec.ID})
		} else {
			t.verbatim = append(t.verbatim, addedToken{spec.Content, spec.ID})
		}
	}
	t.verbatimFinder, t.normalizedFinder = finderOf(t.verbatim), finderOf(t.normalized)
	for token, id := range ids {
		if id < 0 || id >= maxID {
			return fmt.Errorf("the token %q has the id %d", token, id)
		}
		t.Size = max(t.Size, int(id)+1)
	}
	for _, special := range []struct {
		name tokenName
		id   *int32
	}{{c.Unknown, &t.unknown}, {c.First, &t.First}, {c.Last, &t.Last}, {c.Pad, &t.Pad}} {
		var ok bool
		*special.id, ok = ids[string(special.name)]
		if !ok {
			return fmt.Errorf("there is no token %s", special.name)
		}
	}
	return nil
}
