//go:build peers

package wordpiece

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"assay/internal/tokenizer/tokenizertest"
)

// awkwardTexts mixes hard cases at random, and then puts each character of the planes in use inside a word.
func awkwardTexts() []string {
	parts := strings.Split(
		" | |\t|\r\n|\x00|\x1c|\u0085|\u00a0|\u2028|\u200d|\u00ad|\ufeff|\ufffd|\ue000|\U000f0000|##|#|don't|"+
			"U.S.A.|$3.50|x=1|"+
			"unaffable|Tokenization|ΟΔΟΣ|İstanbul|STRASSE|ß|ﬁn|naïve|e\u0301\u0323|\u0301|\U0001d16d\U0001d165|"+
			"\u302e\u1b44|\u1df6\u1dfb|\U0001e94a|"+
			"東京|ひらがな|한국어|привет|हिन्दी|😀|«|—|¿|`|[CLS]|[SEP]|[sep]|[MASK]|[UNK]|[PAD|<left>|<LEFT>", "|")
	texts := append([]string{
		"", strings.Repeat("a", 100), strings.Repeat("a", 101), strings.Repeat("я", 100),
		"a" + strings.Repeat("\u0301", 70),
	}, parts...)
	random := rand.New(rand.NewPCG(7, 7))
	for range 2000 {
		texts = append(texts, tokenizertest.Jumble(random, parts, 2+random.IntN(8)))
	}
	for _, span := range [][2]rune{
		{0, 0x20100}, {0x2A600, 0x2A800}, {0x2B700, 0x2BA00}, {0x2CE00, 0x2CF00}, {0x2F700, 0x30100},
		{0xE0000, 0xE0200}, {0xFFFC0, 0x100040},
	} {
		for first := span[0]; first < span[1]; first += 32 {
			text := ""
			for r := first; r < first+32 && utf8.ValidRune(r); r++ {
				text += "a" + string(r) + "b "
			}
			texts = append(texts, text)
		}
	}
	return texts
}

func TestPeerWordPiecesEqualThoseOfHuggingFace(t *testing.T) {
	texts := awkwardTexts()
	var variants map[string]struct {
		Folder string
		IDs    [][]int32
		Normal []string
	}
	tokenizertest.Ask(t, "TORCH_PYTHON", texts, &variants, t.TempDir())
	if len(variants) != 4 {
		t.Fatalf("the oracle gave %d variants", len(variants))
	}
	digests := map[string]string{}
	for name, theirs := range variants {
		ours, err := Load(theirs.Folder)
		if err != nil {
			t.Fatal(err)
		}
		digests[name] = ours.SHA256()
		for i, text := range texts {
			if ids := slices.Concat([]int32{ours.First}, ours.Encode(text), []int32{ours.Last}); !slices.Equal(ids,
				theirs.IDs[i]) {
				t.Fatalf("%s: %+q gives\n%v, want\n%v", name, text, ids, theirs.IDs[i])
			}
			if normal := ours.normalizer.apply(text); theirs.Normal != nil && normal != theirs.Normal[i] {
				t.Fatalf("%s: %+q becomes\n%+q, want\n%+q", name, text, normal, theirs.Normal[i])
			}
		}
	}
	if digests["published"] != digests["saved"] || digests["published"] == digests["cased"] {
		t.Errorf("only vocab.txt and the tokenizer.json made from it should have one digest: %v", digests)
	}
}
