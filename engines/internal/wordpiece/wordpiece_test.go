package wordpiece

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/fault"
	"assay/internal/hub"
)

const (
	vocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\nun\n##aff\n##able\n##a\ncafe\n,\n東\nUn\n"
	full       = `{"added_tokens": [{"id": 3, "content": "[SEP]"}],
	"normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null,
	"lowercase": true},
	"pre_tokenizer": {"type": "BertPreTokenizer"},
	"post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
	"model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100,
		"vocab": {"[PAD]": 0, "[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "un": 4, "##aff": 5, "##able": 6, "##a": 7,
		"cafe": 8, ",": 9, "東": 10, "Un": 11}}}`
)

type files map[string]string

func (f files) write(t *testing.T) string {
	folder := t.TempDir()
	for name, content := range f {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func (f files) load(t *testing.T) (*Tokenizer, error) { return Load(f.write(t)) }

// A file that the hub passed over would change the tokens of a folder,
// and neither those of its download nor a run's lock.
func TestEveryFileThatIsReadIsDownloadedAndHashed(t *testing.T) {
	given := files{"config.json": "", "model.safetensors": ""}
	for _, name := range Files() {
		given[name] = ""
	}
	if model, err := hub.List(given.write(t)); err != nil || len(model.Files) != len(given) {
		t.Errorf("of %v the hub lists %v, %v", Files(), model.Files, err)
	}
}

func TestEachKindOfFileGivesTheSameTokens(t *testing.T) {
	for _, given := range []files{
		{vocabularyFile: vocabulary}, {fullFile: full},
		{
			vocabularyFile: "\ufeff" + strings.ReplaceAll(vocabulary, "\n", "\r\n"),
			configFile:     `{"unk_token": {"content": "[UNK]"}, "strip_accents": null}`,
		},
	} {
		tokenizer, err := given.load(t)
		if err != nil {
			t.Fatal(err)
		}
		if got := []int32{tokenizer.Pad, tokenizer.First, tokenizer.Last, int32(tokenizer.Size)}; !slices.Equal(got,
			[]int32{0, 2, 3, 12}) {
			t.Errorf("pad, first, last and size are %v", got)
		}
		for text, want := range map[string][]int32{
			"":                             {},
			"Unaffable,CAFÉ":               {4, 5, 6, 9, 8},
			"unaffx un":                    {1, 4},
			"un東un[SEP]un":                 {4, 10, 4, 3, 4},
			"un\ue000a\xff\u00a0un\x00":    {4, 7, 4},
			"un" + strings.Repeat("a", 99): {1},
		} {
			if got := tokenizer.Encode(text); !slices.Equal(got, want) {
				t.Errorf("%q gives %v, want %v", text, got, want)
			}
		}
	}
}

func TestWhatIsNotKnownIsRefused(t *testing.T) {
	edited := func(old, replacement string) files {
		return files{fullFile: strings.Replace(full, old, replacement, 1)}
	}
	for want, given := range map[string]files{
		"neither":           {},
		"not valid UTF-8":   {vocabularyFile: "caf\xe9\n"},
		"no token [CLS]":    {vocabularyFile: "[PAD]\n[UNK]\n"},
		"never_split":       {vocabularyFile: vocabulary, configFile: `{"never_split": ["x"]}`},
		"JapaneseTokenizer": {vocabularyFile: vocabulary, configFile: `{"tokenizer_class": "BertJapaneseTokenizer"}`},
		addedFile:           {vocabularyFile: vocabulary, addedFile: `{"new": 12}`},
		"do_lower_case":     {fullFile: full, configFile: `{"do_lower_case": false}`},
		`model is "BPE"`:    edited(`"unk_token"`, `"type": "BPE", "unk_token"`),
		`"NFKC"`:            edited("BertNormalizer", "NFKC"),
		`"Whitespace"`:      edited("BertPreTokenizer", "Whitespace"),
		`"ByteLevel"`:       edited("BertProcessing", "ByteLevel"),
		"single_word":       edited(`"id": 3`, `"id": 3, "single_word": true`),
		"ids 3 and 4":       edited(`"id": 3`, `"id": 4`),
		"id -1":             edited(`"un": 4`, `"un": -1`),
	} {
		if _, err := given.load(t); !fault.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestAPrivateUseCharacterChangesNoToken(t *testing.T) {
	listed, err := files{vocabularyFile: vocabulary}.load(t)
	if err != nil {
		t.Fatal(err)
	}
	part := rapid.OneOf(rapid.SampledFrom([]string{"un", "aff", "able", " ", ",", "É"}), rapid.StringN(0, 3, -1))
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(part).Draw(t, "parts")
		marked := slices.Insert(slices.Clone(parts), rapid.IntRange(0, len(parts)).Draw(t, "at"),
			string(rapid.Int32Range(0xE000, 0xF8FF).Draw(t, "nonce")))
		for _, tokenizer := range []*Tokenizer{listed, Hashed(2000)} {
			ids := tokenizer.Encode(strings.Join(parts, ""))
			if !slices.Equal(ids, tokenizer.Encode(strings.Join(marked, ""))) ||
				len(ids) > 0 && int(slices.Max(ids)) >= tokenizer.Size {
				t.Fatalf("%q gives %v", parts, ids)
			}
		}
	})
}

func TestAHashedWordIsOneToken(t *testing.T) {
	ids := Hashed(30522).Encode("Unaffable, unaffable words")
	if len(ids) != 4 || ids[0] != ids[2] || ids[0] == ids[3] || slices.Min(ids) < hashedWords {
		t.Errorf("got %v", ids)
	}
}
