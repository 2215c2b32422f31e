package credential

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
	"gonum.org/v1/gonum/stat"
)

// rule is the shape of one issuer's keys, as gitleaks's configuration gives it.
type rule struct {
	ID, Regex, Path string
	Keywords        []string
	SecretGroup     int
	Entropy         float64 // the least, in bits a character

	pattern func() *regexp.Regexp
}

// rules are read when a text first has a word that could be a key, and each is compiled when its keyword first occurs.
var rules = sync.OnceValue(func() []rule {
	var config struct{ Rules []rule }
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &config); err != nil {
		panic(err) // the text is part of the program
	}
	// The generic rule takes any name with "token" or "key" in it. Here roleOf judges names.
	kept := slices.DeleteFunc(config.Rules, func(r rule) bool { return r.ID == "generic-api-key" || r.Path != "" })
	// Gateways and hosts of models issue keys with these prefixes, at lengths of their own.
	kept = append(kept, rule{
		ID: "api-key", Regex: `(?:^|[^\w/.-])((?:sk-|hf_|nvapi-|gsk_|xai-)[\w-]{20,})`,
		Keywords: []string{"sk-", "hf_", "nvapi-", "gsk_", "xai-"},
	})
	for i, r := range kept {
		kept[i].pattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Regex) })
	}
	return kept
})

type keyword struct {
	text string
	rule *rule
}

// keywords has the rules' keywords by their first two letters.
var keywords = sync.OnceValue(func() map[string][]keyword {
	index := map[string][]keyword{}
	for i, r := range rules() {
		for _, text := range r.Keywords {
			start := text[:min(2, len(text))]
			index[start] = append(index[start], keyword{text, &rules()[i]})
		}
	}
	return index
})

func inShapes(text string) (found []Found) {
	lower := strings.ToLower(text)
	var matching []*rule
	for i := range len(lower) - 1 {
		for _, k := range keywords()[lower[i:i+2]] {
			if strings.HasPrefix(lower[i:], k.text) && !slices.Contains(matching, k.rule) {
				matching = append(matching, k.rule)
			}
		}
	}
	for _, r := range matching {
		for _, match := range r.pattern().FindAllStringSubmatch(text, -1) {
			value := cmp.Or(cmp.Or(match[max(1, r.SecretGroup):]...), match[0])
			if Random(value) && bitsPerCharacter(value) > r.Entropy && !strings.ContainsAny(value, "$<{") {
				found = append(found, Found{value, r.ID})
			}
		}
	}
	return found
}

func bitsPerCharacter(text string) float64 {
	shares := make([]float64, 256)
	for _, b := range []byte(text) {
		shares[b] += 1 / float64(len(text))
	}
	return stat.Entropy(shares) / math.Ln2
}

var privateKey = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\[nr])*([\w+/]{16,})`)

// Keys finds only what leaves no doubt: a random value in a credential's place, or one of an issuer's shape.
// It looks only around random words, so it suits logs and data sets.
func Keys(text string) (found []Found) {
	const before, longest = 80, 4096 // a longer word is an image, or the like
	for _, match := range privateKey.FindAllStringSubmatch(text, -1) {
		found = append(found, Found{match[1], "private-key"})
	}
	for start := 0; start < len(text); {
		end, promising := wordAt(text, start)
		if promising && end-start <= longest && Random(text[start:end]) {
			around := text[max(0, start-before):min(len(text), end+2)]
			for _, f := range append(inPlaces(around, false), inShapes(around)...) {
				if Random(f.Value) && strings.Contains(text[start:end], f.Value) {
					found = append(found, f)
				}
			}
		}
		start = end + 1
	}
	return found
}

// wordAt gives the end of a word, and whether it has the length and the digits or capitals that a random one needs.
func wordAt(text string, start int) (end int, promising bool) {
	unusual := 0
	for end = start; end < len(text) && text[end] > ' ' && text[end] != '"' && text[end] != '\''; end++ {
		if b := text[end]; '0' <= b && b <= '9' || 'A' <= b && b <= 'Z' {
			unusual++
		}
	}
	return end, end-start >= 12 && unusual > 0
}
