// Package text is the way between a model's tokens and its users' words:
// the tokenizer, the chat template and the end tokens.
package text

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"assay/internal/textfile"
	"assay/internal/tokenizer"
)

// Tokenizer has the methods of tokenizer.Tokenizer.
type Tokenizer interface {
	Encode(text string) []int
	Frame(ids []int) []int
	Decode(ids []int) string
	Piece(id int) string
	Special(id int) bool
}

// Language is safe for concurrent use.
type Language struct {
	Tokenizer
	// EOS are the tokens that end a reply.
	EOS []int
	// Render gives the prompt for a chat, start token and all.
	Render func(Chat) (string, error)
}

// Chat is what a template is given.
type Chat struct {
	// Messages is not empty.
	Messages []Message
	// AddGenerationPrompt opens the assistant's turn.
	AddGenerationPrompt bool
	// Variables are for a model's own switches, such as enable_thinking.
	// As JSON, an object keeps the order of its keys.
	Variables map[string]json.RawMessage
}

// The roles of a message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)

// Message is one turn of a chat.
type Message struct {
	Role      string  `json:"role"`
	Content   string  `json:"content"`
	Reasoning *string `json:"reasoning_content,omitempty"`
}

// Load reads a model's folder. A chat template that is missing or does not compile is an error only of Render.
func Load(folder string) (*Language, error) {
	loaded, err := tokenizer.Load(filepath.Join(folder, "tokenizer.json"))
	if err != nil {
		return nil, err
	}
	var config tokenizerConfig
	for _, name := range []string{"special_tokens_map.json", "tokenizer_config.json"} {
		if err := readIfPresent(folder, name, &config); err != nil {
			return nil, err
		}
	}
	language := &Language{Tokenizer: loaded, Render: loadTemplate(folder, config)}
	if end := loaded.Encode(config.token("eos_token")); len(end) == 1 {
		language.EOS = end
	}
	for _, name := range []string{"config.json", "generation_config.json"} {
		var file struct {
			EOS   ids `json:"eos_token_id"`
			Inner struct {
				EOS ids `json:"eos_token_id"`
			} `json:"text_config"`
		}
		if err := readIfPresent(folder, name, &file); err != nil {
			return nil, err
		}
		language.EOS = slices.Concat(language.EOS, file.EOS, file.Inner.EOS)
	}
	slices.Sort(language.EOS)
	language.EOS = slices.Compact(language.EOS)
	return language, nil
}

func readIfPresent(folder, name string, into any) error {
	if err := textfile.ReadJSON(filepath.Join(folder, name), into); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

type tokenizerConfig map[string]any

// token reads a special token, which is a string or an object with content.
func (c tokenizerConfig) token(name string) string {
	value := c[name]
	if object, ok := value.(map[string]any); ok {
		value = object["content"]
	}
	text, _ := value.(string)
	return text
}

// ids is one token id, or a list.
type ids []int

func (i *ids) UnmarshalJSON(text []byte) error {
	if json.Unmarshal(text, (*[]int)(i)) == nil {
		return nil
	}
	*i = ids{0}
	if json.Unmarshal(text, &(*i)[0]) != nil {
		return fmt.Errorf("eos_token_id must be a token id or a list of them, not %.40s", text)
	}
	return nil
}
