package text

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/samber/lo"

	"assay/engines/internal/jinja"
	"assay/internal/textfile"
)

// renderTimeout is thousands of times what a publisher's template takes.
const renderTimeout = 10 * time.Second

// loadTemplate gives the model's chat template the variables that transformers gives it.
func loadTemplate(folder string, config tokenizerConfig) func(Chat) (string, error) {
	var template *jinja.Template
	source, err := findTemplate(folder, config)
	if err == nil {
		template, err = jinja.Compile(source)
	}
	if err != nil {
		return func(Chat) (string, error) { return "", fmt.Errorf("%w; /v1/completions needs none", err) }
	}
	return func(chat Chat) (string, error) {
		variables := map[string]any{"tools": nil, "documents": nil}
		for name := range config {
			if strings.HasSuffix(name, "_token") && config.token(name) != "" {
				variables[name] = config.token(name)
			}
		}
		for name, value := range chat.Variables {
			variables[name] = value
		}
		type aliased struct {
			Message
			Thinking *string `json:"thinking,omitempty"` // some templates' name for the reasoning
		}
		messages := lo.Map(chat.Messages, func(message Message, _ int) aliased {
			return aliased{message, message.Reasoning}
		})
		variables["messages"] = messages
		variables["add_generation_prompt"] = chat.AddGenerationPrompt
		encoded, err := json.Marshal(variables)
		if err != nil {
			return "", err
		}
		return template.Render(encoded, renderTimeout)
	}
}

// findTemplate looks where transformers does, in its order.
func findTemplate(folder string, config tokenizerConfig) (string, error) {
	text, err := textfile.Read(filepath.Join(folder, "chat_template.jinja"), textfile.MaxModelBytes)
	if err == nil {
		return string(text), nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("chat_template.jinja: %w", err)
	}
	if config["chat_template"] == nil {
		config = nil
		if err := readIfPresent(folder, "chat_template.json", &config); err != nil {
			return "", err
		}
	}
	source := config["chat_template"]
	named, _ := source.([]any)
	for _, entry := range named {
		if entry, ok := entry.(map[string]any); ok && entry["name"] == "default" {
			source = entry["template"]
		}
	}
	if text, ok := source.(string); ok {
		return text, nil
	}
	return "", errors.New("the model has no chat template")
}
