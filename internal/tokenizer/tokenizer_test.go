package tokenizer

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/fault"
)

const (
	byteLevel = `"pre_tokenizer":{"type":"ByteLevel","add_prefix_space":false},"decoder":{"type":"ByteLevel"},
		"added_tokens":[{"id":900,"content":"<é>","special":true},{"id":901,"content":"<é>>"},{"id":902,
		"content":"<m>","lstrip":true,"rstrip":true}]`
	sentencePiece = `"normalizer":{"type":"Sequence","normalizers":[{"type":"Prepend","prepend":"▁"},{"type":"Replace",
	"pattern":{"String":" "},"content":"▁"}]},
		"post_processor":{"type":"TemplateProcessing","single":[{"SpecialToken":{"id":"<s>"}},{"Sequence":{"id":"A"}}],
		"special_tokens":{"<s>":{"ids":[900]}}},
		"decoder":{"type":"Sequence","decoders":[{"type":"Replace","pattern":{"String":"▁"},
		"content":" "},{"type":"ByteFallback"},{"type":"Fuse"},{"type":"Strip","content":" ","start":1}]},
		"added_tokens":[{"id":900,"content":"<s>","special":true}]`
)

// file makes a tokenizer.json with a token for each byte, and one for each side and result of a merge.
func file(steps string, merges ...string) []byte {
	vocabulary := map[string]int{}
	for b := range 256 {
		if steps == sentencePiece {
			vocabulary[fmt.Sprintf("<0x%02X>", b)] = b
		} else {
			vocabulary[string(byteRunes[b])] = b
		}
	}
	for _, merge := range merges {
		for _, token := range append(strings.Fields(merge), strings.ReplaceAll(merge, " ", "")) {
			if _, known := vocabulary[token]; !known {
				vocabulary[token] = len(vocabulary)
			}
		}
	}
	model, _ := json.Marshal(map[string]any{
		"type": "BPE", "vocab": vocabulary, "merges": append([]string{}, merges...), "byte_fallback": true,
	})
	return fmt.Appendf(nil, `{%s,"model":%s}`, steps, model)
}

func build(t *testing.T, steps string, merges ...string) *Tokenizer {
	t.Helper()
	built, err := parse(file(steps, merges...))
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func spelled(t *Tokenizer, ids []int) string {
	var tokens []string
	for _, id := range ids {
		tokens = append(tokens, t.tokens[id])
	}
	return strings.Join(tokens, " ")
}

func TestMergesGoByRankThenFromTheLeftAndStayWithinAWord(t *testing.T) {
	built := build(t, byteLevel, "b c", "a b", "a a", "Ġ a", "c Ġ")
	for text, want := range map[string]string{"abc": "a bc", "aaaaa": "aa aa a", "c a": "c Ġa", "é": "Ã ©", "": ""} {
		if got := spelled(built, built.Encode(text)); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestARunOfSpacesLeavesItsLastToTheNextWord(t *testing.T) {
	split, err := isolate(gpt2Pattern)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"a|  | b", "a|   ", "a|\n|\n|b", "a|\u00a0|\u00a0|b", "I|'m| 42|!?"} {
		if got := strings.Join(split(strings.ReplaceAll(want, "|", ""), true), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAddedTokensAreFoundLongestFirst(t *testing.T) {
	built := build(t, byteLevel)
	got := built.Encode("<é>><é>a \t<m> b")
	if !slices.Equal(got, []int{901, 900, 'a', 902, 'b'}) || !built.Special(900) || built.Special(901) ||
		built.Decode(got) != "<é>><é>a<m>b" {
		t.Errorf("%v, which is %q", got, built.Decode(got))
	}
}

func TestAnUnknownCharacterFallsBackOnItsBytes(t *testing.T) {
	built := build(t, sentencePiece, "▁ a")
	if got := spelled(built, built.Frame(built.Encode("a é"))); got != "<s> ▁a ▁ <0xC3> <0xA9>" {
		t.Error(got)
	}
	if got := built.Decode([]int{0xe2, 0x82}); got != "\ufffd\ufffd" {
		t.Errorf("a cut character gives %+q", got)
	}
}

func TestDecodingUndoesEncoding(t *testing.T) {
	for _, built := range []*Tokenizer{
		build(t, byteLevel, "a a", "Ġ aa", "Ã ©"), build(t, sentencePiece, "a a", "▁ aa", "▁ ▁"),
	} {
		rapid.Check(t, func(r *rapid.T) {
			text := rapid.StringOf(rapid.SampledFrom([]rune("aa  b1'\n\x00é\u00a0日😀"))).Draw(r, "text")
			if got := built.Decode(built.Encode(text)); got != text {
				r.Fatalf("got %q", got)
			}
		})
	}
}

func TestAnUnknownStepIsRefused(t *testing.T) {
	files := map[string]string{
		`the model "Unigram"`:   `{"model":{"type":"Unigram","vocab":[["a",0]]}}`,
		"is not BPE":            `{"model":{"vocab":{"a":0}}}`,
		"dropout":               `{"model":{"vocab":{"a":0},"merges":[],"dropout":0.1}}`,
		"not in the vocabulary": `{"model":{"vocab":{"a":0},"merges":[["a","a"]]}}`,
		`it has no "model"`:     `{"chat_template":""}`,
	}
	steps := map[string]string{
		`the normalizer "Precompiled"`:    `"normalizer":{"type":"Sequence","normalizers":[{"type":"Precompiled"}]}`,
		`the pre-tokenizer "Punctuation"`: `"pre_tokenizer":{"type":"Punctuation"}`,
		`the post-processor "Bert"`:       `"post_processor":{"type":"Bert"}`,
		`the decoder "CTC"`:               `"decoder":{"type":"CTC"}`,
		`the pattern "a(?=b)"`:            `"pre_tokenizer":{"type":"Split","pattern":{"Regex":"a(?=b)"}}`,
		`it uses \w`:                      `"pre_tokenizer":{"type":"Split","pattern":{"Regex":"\\w+"}}`,
	}
	for want, step := range steps {
		files[want] = string(file(step))
	}
	for want, content := range files {
		path := filepath.Join(t.TempDir(), "tokenizer.json")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); !fault.IsBadInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzTokenizer(f *testing.F) {
	const model = `,"model":{"vocab":{"a":0,"b":1,"ab":2,"▁":3},"merges":["a b"],"unk_token":"a"}}`
	f.Add("{"+byteLevel+model, "ab <m>  é\xff")
	f.Add("{"+sentencePiece+model, "<s> ab")
	f.Add(`{"pre_tokenizer":{"type":"Metaspace","replacement":"▁"}`+model, "a b")
	f.Fuzz(func(t *testing.T, content, text string) {
		built, err := parse([]byte(content))
		if err != nil {
			return
		}
		ids := built.Encode(text)
		for _, id := range ids {
			if _, known := built.tokens[id]; !known {
				t.Errorf("%d is not a token", id)
			}
		}
		built.Decode(built.Frame(ids))
	})
}

func TestRememberedWordsAreBounded(t *testing.T) {
	var w words
	for i := range mostWords + 1 {
		w.keep(strconv.Itoa(i), []int{i})
	}
	w.keep(strings.Repeat("a", longestWord+1), nil)
	if tokens, _ := w.recall(strconv.Itoa(mostWords)); len(w.tokens) != 1 || !slices.Equal(tokens, []int{mostWords}) {
		t.Errorf("%d words are kept, the last as %v", len(w.tokens), tokens)
	}
}
