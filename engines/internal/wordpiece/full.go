package wordpiece

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
)

// fullTokenizer is a tokenizer.json.
type fullTokenizer struct {
	Added      []addedSpec `json:"added_tokens"`
	Normalizer struct {
		Type         string
		Clean        bool  `json:"clean_text"`
		Ideographs   bool  `json:"handle_chinese_chars"`
		StripAccents *bool `json:"strip_accents"`
		Lowercase    bool
	}
	PreTokenizer  struct{ Type string } `json:"pre_tokenizer"`
	PostProcessor postProcessor         `json:"post_processor"`
	Model         struct {
		Type        string
		Unknown     tokenName `json:"unk_token"`
		Prefix      string    `json:"continuing_subword_prefix"`
		LongestWord int       `json:"max_input_chars_per_word"`
		Vocab       json.RawMessage
	}
}

type postProcessor struct {
	Type     string
	Cls, Sep []any // a token and its id
	Single   []struct {
		SpecialToken, Sequence *struct {
			ID      string
			Segment int `json:"type_id"`
		}
	}
	Special map[string]struct{ Tokens []tokenName } `json:"special_tokens"`
}

func parseFull(data []byte, c config) (*Tokenizer, error) {
	var file fullTokenizer
	err := json.Unmarshal(data, &file)
	if err != nil {
		return nil, err
	}
	model, steps := file.Model, file.Normalizer
	if model.Type == "" && model.LongestWord > 0 {
		model.Type = "WordPiece" // early files do not name it
	}
	for _, step := range [][3]string{
		{"model", model.Type, "WordPiece"}, {"normalizer", steps.Type, "BertNormalizer"},
		{"pre_tokenizer", file.PreTokenizer.Type, "BertPreTokenizer"},
	} {
		if step[1] != step[2] {
			return nil, fmt.Errorf("its %s is %q, and only %s is supported", step[0], step[1], step[2])
		}
	}
	if *cmp.Or(c.Lower, new(steps.Lowercase)) != steps.Lowercase {
		return nil, fmt.Errorf("its lowercase is %t, and do_lower_case in %s is not", steps.Lowercase, configFile)
	}
	t := &Tokenizer{
		normalizer: normalizer{
			steps.Clean, steps.Ideographs, *cmp.Or(steps.StripAccents, new(steps.Lowercase)), steps.Lowercase,
		},
		prefix: model.Prefix, longestWord: model.LongestWord,
	}
	if json.Unmarshal(model.Vocab, &t.pieces) != nil || len(t.pieces) == 0 || t.longestWord < 1 {
		return nil, errors.New("its model needs max_input_chars_per_word, and a vocab of tokens with their ids")
	}
	c.Unknown = model.Unknown
	c.First, c.Last, err = file.PostProcessor.frame()
	if err != nil {
		return nil, err
	}
	if err := t.finish(file.Added, c); err != nil {
		return nil, err
	}
	return t, nil
}

// frame names the tokens that go before and after a text.
func (p postProcessor) frame() (first, last tokenName, err error) {
	if p.Type == "BertProcessing" && len(p.Cls) == 2 && len(p.Sep) == 2 {
		return tokenName(fmt.Sprint(p.Cls[0])), tokenName(fmt.Sprint(p.Sep[0])), nil
	}
	if p.Type == "TemplateProcessing" && len(p.Single) == 3 {
		before, text, after := p.Single[0].SpecialToken, p.Single[1].Sequence, p.Single[2].SpecialToken
		if before != nil && text != nil && after != nil && before.Segment|text.Segment|after.Segment == 0 {
			if first, last := p.Special[before.ID].Tokens, p.Special[after.ID].Tokens; len(first) == 1 &&
				len(last) == 1 {
				return first[0], last[0], nil
			}
		}
	}
	return "", "", fmt.Errorf("its post_processor %q does not put one token before a text and one after it", p.Type)
}
