package wordpiece

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/unicode/rangetable"
)

// Hugging Face's library takes categories from Unicode 8, decompositions from Unicode 9 and cases from
// Unicode 17. Go's tables are of another age, so they are cut down or added to.
var (
	unicode8 = rangetable.Assigned("8.0.0")
	unicode9 = rangetable.Assigned("9.0.0")

	newCases = unicode.SpecialCase{
		lowers(0x1C89, 0x1C89, 0x1C8A), lowers(0xA7CB, 0xA7CB, 0x264), lowers(0xA7CC, 0xA7CC, 0xA7CD),
		lowers(0xA7CE, 0xA7CE, 0xA7CF),
		lowers(0xA7D2, 0xA7D2, 0xA7D3), lowers(0xA7D4, 0xA7D4, 0xA7D5), lowers(0xA7DA, 0xA7DA, 0xA7DB),
		lowers(0xA7DC, 0xA7DC, 0x19B),
		lowers(0x10D50, 0x10D65, 0x10D70), lowers(0x16EA0, 0x16EB8, 0x16EBB),
	}
)

func lowers(first, last, to rune) unicode.CaseRange {
	r := unicode.CaseRange{Lo: uint32(first), Hi: uint32(last)}
	r.Delta[unicode.LowerCase] = to - first
	return r
}

type class uint8

const (
	letter class = iota
	space
	punctuation
)

var asciiClasses = func() (classes [utf8.RuneSelf]class) {
	for r := range rune(utf8.RuneSelf) {
		if unicode.IsSpace(r) {
			classes[r] = space
		} else if unicode.IsPunct(r) || unicode.IsSymbol(r) {
			classes[r] = punctuation
		}
	}
	return classes
}()

func classOf(r rune) class {
	switch {
	case r < utf8.RuneSelf:
		return asciiClasses[r]
	case unicode.IsSpace(r):
		return space
	case r == 0x166D || r == 0x111C9 || unicode.IsPunct(r) && unicode.Is(unicode8, r):
		return punctuation
	}
	return letter
}

func isAccent(r rune) bool {
	switch r {
	case 0x1734, 0x1171E:
		return true
	case 0x1885, 0x1886, 0xA9BD, 0x111C9:
		return false
	}
	return r >= 0x300 && unicode.Is(unicode.Mn, r) && unicode.Is(unicode8, r)
}

// ideographs are words by themselves.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

// normalizer has the steps of BERT's, in their order.
type normalizer struct {
	clean, spaceIdeographs, stripAccents, lower bool
}

func (n normalizer) apply(text string) string {
	text = strings.ToValidUTF8(text, "\ufffd")
	if n.clean {
		text = strings.Map(cleaned, text)
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		if n.spaceIdeographs {
			text = spaceIdeographs(text)
		}
		if n.stripAccents {
			text = stripAccents(text)
		}
		if n.lower {
			return strings.ToLowerSpecial(newCases, strings.ReplaceAll(text, "İ", "i\u0307"))
		}
	}
	if n.lower {
		return strings.ToLower(text)
	}
	return text
}

// cleaned drops control, format and private-use characters, and makes all white space one kind.
func cleaned(r rune) rune {
	switch {
	case r >= ' ' && r <= '~':
		return r
	case r == '\t' || r == '\n' || r == '\r':
		return ' '
	case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co) && unicode.Is(unicode8, r):
		return -1
	case unicode.IsSpace(r):
		return ' '
	}
	return r
}

func spaceIdeographs(text string) string {
	var spaced strings.Builder
	for _, r := range text {
		if unicode.Is(ideographs, r) {
			spaced.WriteString(" " + string(r) + " ")
		} else {
			spaced.WriteRune(r)
		}
	}
	return spaced.String()
}

func stripAccents(text string) string {
	var decomposed []byte
	start := 0
	for at, r := range text {
		if r >= utf8.RuneSelf && !unicode.Is(unicode9, r) {
			decomposed = utf8.AppendRune(append(decomposed, norm.NFD.String(text[start:at])...), r)
			start = at + utf8.RuneLen(r)
		}
	}
	return strings.Map(func(r rune) rune {
		if isAccent(r) {
			return -1
		}
		return r
	}, string(decomposed)+norm.NFD.String(text[start:]))
}
