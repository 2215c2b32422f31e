package tokenizer

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// step has the members of every normalizer, pre-tokenizer, post-processor and decoder that is known.
type step struct {
	Type string

	Normalizers, Pretokenizers, Processors, Decoders []*step // of a Sequence

	Pattern struct{ String, Regex *string }
	Content string
	Prepend string

	Behavior         string
	Invert           bool
	AddPrefixSpace   *bool `json:"add_prefix_space"`
	UseRegex         *bool `json:"use_regex"`
	IndividualDigits bool  `json:"individual_digits"`

	Replacement   string
	PrependScheme string `json:"prepend_scheme"`
	Split         *bool

	Start, Stop int

	Single []struct {
		SpecialToken, Sequence *struct{ ID string }
	}
	SpecialTokens map[string]struct{ IDs []int } `json:"special_tokens"`
}

func unlessFalse(setting *bool) bool { return setting == nil || *setting }

func unknown(role, kind string) error { return fmt.Errorf("the %s %.40q is not supported", role, kind) }

// chain makes one step of a Sequence.
func chain[T any, F ~func(T) T](steps []*step, build func(*step) (F, error)) (F, error) {
	built := make([]F, len(steps))
	for i, s := range steps {
		var err error
		built[i], err = build(s)
		if err != nil {
			return nil, err
		}
	}
	return func(value T) T {
		for _, apply := range built {
			value = apply(value)
		}
		return value
	}, nil
}

type normalizer func(string) string

var forms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func newNormalizer(s *step) (normalizer, error) {
	if s == nil {
		return func(text string) string { return text }, nil
	}
	if form, ok := forms[s.Type]; ok {
		return form.String, nil
	}
	switch s.Type {
	case "Sequence":
		return chain(s.Normalizers, newNormalizer)
	case "Replace":
		return newReplacer(s)
	case "Prepend":
		return func(text string) string {
			if text == "" {
				return ""
			}
			return s.Prepend + text
		}, nil
	}
	return nil, unknown("normalizer", s.Type)
}

func newReplacer(s *step) (normalizer, error) {
	find, err := newFinder(s)
	return func(text string) string {
		var replaced strings.Builder
		for _, piece := range find(text) {
			if piece.matched {
				replaced.WriteString(s.Content)
			} else {
				replaced.WriteString(text[piece.start:piece.end])
			}
		}
		return replaced.String()
	}, err
}

// frame is what a post-processor puts around a single text.
type frame struct{ before, after []int }

func newFrame(s *step) (f frame, err error) {
	switch {
	case s == nil || s.Type == "ByteLevel": // which only moves offsets
		return f, nil
	case s.Type == "TemplateProcessing":
		return templateFrame(s)
	case s.Type != "Sequence":
		return f, unknown("post-processor", s.Type)
	}
	for _, inner := range s.Processors {
		outer, err := newFrame(inner)
		if err != nil {
			return f, err
		}
		f = frame{append(outer.before, f.before...), append(f.after, outer.after...)}
	}
	return f, nil
}

func templateFrame(s *step) (f frame, err error) {
	side, texts := &f.before, 0
	for _, item := range s.Single {
		if item.SpecialToken == nil {
			side, texts = &f.after, texts+1
			continue
		}
		token, ok := s.SpecialTokens[item.SpecialToken.ID]
		if !ok {
			return f, fmt.Errorf("the post-processor does not define %.40q", item.SpecialToken.ID)
		}
		*side = append(*side, token.IDs...)
	}
	if texts != 1 {
		return f, errors.New("the post-processor's template must hold the text once")
	}
	return f, nil
}
