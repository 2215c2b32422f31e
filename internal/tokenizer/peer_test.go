//go:build peers

package tokenizer

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"assay/internal/tokenizer/tokenizertest"
)

func awkwardTexts() []string {
	parts := []string{
		" ", " ", "  ", "     ", "\n", "\n\n", "\r\n", "\t", "\v", "\x00", "\x04", "\x1c", "\u0085", "\u00a0", "\u2003",
		"\u2028", "\u3000", "\u200b", "\ufeff",
		"Hello", "world", "the", "see", "tokenization", "aaaaaaa", "I'm", "WE'LL", "it's", "'ſ", "’s", "'", "_", "...",
		"!?", "x=1;", "$",
		"7", "2024", "3.14159", "٣٤", "½", "Ⅷ", "é", "e\u0301", "cafés", "cafe\u0301s", "ﬁ", "Å", "한국어", "\u1112\u1161",
		"日本語", "привет", "नमस्ते",
		"😀", "👩‍👩‍👧", "🇫🇷", "\ufffd", "▁", "<0x41>", "<bos>", "<left>", "<right>", "most", "solo", "<|im_start|>",
		"<|endoftext|>", "<|im_",
	}
	texts := append([]string{"", strings.Repeat("long text with no end ", 500), strings.Repeat(" ", 300) + "x"},
		parts...)
	random := rand.New(rand.NewPCG(4, 4))
	for range 600 {
		texts = append(texts, tokenizertest.Jumble(random, parts, 2+random.IntN(10)))
	}
	return texts
}

func TestPeerTokensEqualThoseOfHuggingFace(t *testing.T) {
	texts := awkwardTexts()
	var files map[string]struct {
		Path               string
		Plain, Framed, IDs [][]int
		Decoded            []string
	}
	tokenizertest.Ask(t, "PYTHON", texts, &files, t.TempDir())
	if len(files) == 0 {
		t.Fatal("the oracle gave no files")
	}
	for name, theirs := range files {
		t.Run(name, func(t *testing.T) {
			ours, err := Load(theirs.Path)
			if err != nil {
				t.Fatal(err)
			}
			for i, text := range texts {
				if ids := ours.Encode(text); !slices.Equal(ids, theirs.Plain[i]) ||
					!slices.Equal(ours.Frame(ids), theirs.Framed[i]) {
					t.Fatalf("%+q gives %v, want %v", text, ours.Frame(ids), theirs.Framed[i])
				}
			}
			for i, ids := range theirs.IDs {
				if text := ours.Decode(ids); text != theirs.Decoded[i] {
					t.Fatalf("%v gives %+q, want %+q", ids, text, theirs.Decoded[i])
				}
			}
		})
	}
}
