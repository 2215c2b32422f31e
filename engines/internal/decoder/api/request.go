package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/samber/lo"

	"assay/engines/internal/decoder/schedule"
	"assay/engines/internal/decoder/text"
)

const (
	maxBodyBytes = 32 << 20
	// defaultCompletion is OpenAI's max_tokens for a completion. A chat may fill the context.
	defaultCompletion = 16
	maxStops          = 16
	maxStopBytes      = 1024
)

// request is the body of any POST.
type request struct {
	Model string

	Prompt           json.RawMessage
	AddSpecialTokens *bool `json:"add_special_tokens"`
	Messages         []struct {
		Role      string
		Content   json.RawMessage
		Reasoning *string `json:"reasoning_content"`
		ToolCalls []any   `json:"tool_calls"`
	}
	AddGenerationPrompt *bool                      `json:"add_generation_prompt"`
	Variables           map[string]json.RawMessage `json:"chat_template_kwargs"`
	Tokens              json.RawMessage

	MaxTokens           *int `json:"max_tokens"`
	MaxCompletionTokens *int `json:"max_completion_tokens"`
	MinTokens           int  `json:"min_tokens"`
	IgnoreEOS           bool `json:"ignore_eos"`
	Stop                json.RawMessage
	StopTokenIDs        json.RawMessage `json:"stop_token_ids"`
	CacheSalt           string          `json:"cache_salt"`

	Stream        bool
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
		Continuous   bool `json:"continuous_usage_stats"`
	} `json:"stream_options"`
	SkipSpecialTokens *bool `json:"skip_special_tokens"`
	ReturnTokenIDs    bool  `json:"return_token_ids"`
}

// unsupported lists the members that would change a reply if the engine had them, each with the values that
// ask for nothing. Members that cannot change a greedy reply, such as top_p and seed, are passed over.
var unsupported = []struct {
	names   string
	neutral any
}{
	{"temperature frequency_penalty presence_penalty top_logprobs", 0.0},
	{"n best_of repetition_penalty", 1.0},
	{"logprobs echo use_beam_search continue_final_message include_stop_str_in_output", false},
	{"tools functions bad_words", []any{}},
	{"logit_bias", map[string]any{}},
	{"suffix", ""},
	{"response_format", map[string]any{"type": "text"}},
	{"chat_template prompt_logprobs truncate_prompt_tokens allowed_token_ids reasoning_effort structured_outputs " +
		"grammar json_schema " +
		"guided_json guided_regex guided_choice guided_grammar", nil},
}

func (s *Service) read(w http.ResponseWriter, from *http.Request) (*request, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, from.Body, maxBodyBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, &apiError{
			status:  http.StatusRequestEntityTooLarge,
			message: fmt.Sprintf("a body may have at most %d MiB", maxBodyBytes>>20),
		}
	}
	var members map[string]json.RawMessage
	err = cmp.Or(err, json.Unmarshal(body, &members))
	if err != nil {
		return nil, refuse("", "the body is not a JSON object: %v", err)
	}
	for _, group := range unsupported {
		for name := range strings.FieldsSeq(group.names) {
			var value any
			if given(members[name]) &&
				(json.Unmarshal(members[name], &value) != nil || !reflect.DeepEqual(value, group.neutral)) {
				neutral, _ := json.Marshal(group.neutral) // these all encode
				return nil, refuse(name,
					"this engine gives one greedy reply in plain text: leave %s out, or set it to %s", name, neutral)
			}
		}
	}
	r := new(request)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(body, r)); ok {
		name := strings.ToLower(wrong.Field)
		return nil, refuse(name, "%s cannot be a JSON %s", name, wrong.Value)
	}
	if r.Model != "" && r.Model != s.Model && !slices.Contains(s.Aliases, r.Model) {
		return nil, &apiError{
			http.StatusNotFound, "model", "model_not_found",
			fmt.Sprintf("there is no model %.200q here, only %q", r.Model, s.Model),
		}
	}
	return r, nil
}

func given(member json.RawMessage) bool { return member != nil && !bytes.Equal(member, []byte("null")) }

// tokenIDs reads a list of tokens that the model has.
func (s *Service) tokenIDs(name string, member json.RawMessage) ([]int, error) {
	var ids []int
	if json.Unmarshal(member, &ids) != nil || bytes.Contains(member, []byte("null")) {
		return nil, refuse(name, "%s must be a list of token ids", name)
	}
	return ids, s.checkIDs(name, ids)
}

func (s *Service) checkIDs(name string, ids []int) error {
	if at := slices.IndexFunc(ids, func(id int) bool { return id < 0 || id >= s.Vocabulary }); at >= 0 {
		return refuse(name, "%s has the token %d, and the model's are 0 to %d", name, ids[at], s.Vocabulary-1)
	}
	return nil
}

// promptTokens reads a text or a list of tokens, or a batch of one of them.
func (s *Service) promptTokens(r *request) ([]int, error) {
	prompt := r.Prompt
	if inside, isList := bytes.CutPrefix(prompt, []byte("[")); isList && bytes.ContainsAny(inside, `["`) {
		var batch []json.RawMessage
		if json.Unmarshal(prompt, &batch) != nil || len(batch) != 1 {
			return nil, refuse("prompt", "send one prompt in each request: a text, or a list of token ids")
		}
		prompt = batch[0]
	}
	if bytes.HasPrefix(prompt, []byte("[")) {
		return s.tokenIDs("prompt", prompt)
	}
	var words string
	if !given(prompt) || json.Unmarshal(prompt, &words) != nil {
		return nil, refuse("prompt", "prompt must be a text or a list of token ids")
	}
	return s.encode(words, *cmp.Or(r.AddSpecialTokens, new(true))), nil
}

func (s *Service) encode(words string, framed bool) []int {
	if framed {
		return s.Language.Frame(s.Language.Encode(words))
	}
	return s.Language.Encode(words)
}

func (s *Service) chatTokens(r *request) ([]int, error) {
	if len(r.Messages) == 0 {
		return nil, refuse("messages", "messages must list at least one message")
	}
	chat := text.Chat{AddGenerationPrompt: *cmp.Or(r.AddGenerationPrompt, new(true)), Variables: r.Variables}
	for i, message := range r.Messages {
		if message.Role == "developer" {
			message.Role = text.System
		}
		if !slices.Contains([]string{text.System, text.User, text.Assistant}, message.Role) ||
			len(message.ToolCalls) > 0 {
			return nil, refuse("messages",
				"messages[%d] must have the role system, user or assistant, and no tool calls", i)
		}
		content, ok := contentOf(message.Content)
		if !ok {
			return nil, refuse("messages",
				"the content of messages[%d] must be a text, or a list of parts of the type text", i)
		}
		chat.Messages = append(chat.Messages,
			text.Message{Role: message.Role, Content: content, Reasoning: message.Reasoning})
	}
	prompt, err := s.Language.Render(chat)
	if err != nil {
		return nil, refuse("messages", "%v", err)
	}
	return s.encode(prompt, *cmp.Or(r.AddSpecialTokens, new(false))), nil
}

// contentOf puts each part on a line of its own, as vLLM does.
func contentOf(member json.RawMessage) (content string, ok bool) {
	if json.Unmarshal(member, &content) == nil {
		return content, given(member)
	}
	var parts []struct {
		Type string
		Text *string
	}
	ok = json.Unmarshal(member, &parts) == nil
	var lines []string
	for _, part := range parts {
		ok = ok && part.Type == "text" && part.Text != nil
		lines = append(lines, *cmp.Or(part.Text, new("")))
	}
	return strings.Join(lines, "\n"), ok
}

func (r *request) stops() ([]string, error) {
	stops := []string{""}
	if !given(r.Stop) {
		return nil, nil
	}
	if json.Unmarshal(r.Stop, &stops[0]) != nil && json.Unmarshal(r.Stop, &stops) != nil || len(stops) > maxStops ||
		slices.ContainsFunc(stops, func(stop string) bool { return stop == "" || len(stop) > maxStopBytes }) {
		return nil, refuse("stop", "stop must be a text of 1 to %d bytes, or a list of at most %d of them",
			maxStopBytes, maxStops)
	}
	return stops, nil
}

// work checks what is asked against the engine's limits. A reply is never cut short to make it fit.
func (s *Service) work(r *request, chat bool) (work schedule.Request, err error) {
	name, tokens, longest := "prompt", s.promptTokens, defaultCompletion
	if chat {
		name, tokens, longest = "messages", s.chatTokens, s.Context
	}
	prompt, err := tokens(r)
	err = cmp.Or(err, s.checkIDs(name, prompt))
	if err != nil {
		return work, err
	}
	room := s.Context - len(prompt)
	longest = *cmp.Or(r.MaxCompletionTokens, r.MaxTokens, new(max(1, min(room, longest))))
	switch {
	case len(prompt) == 0:
		return work, refuse(name, "the prompt has no tokens")
	case longest < 1:
		return work, refuse("max_tokens", "max_tokens must be at least 1, not %d", longest)
	case longest > room:
		return work, &apiError{http.StatusBadRequest, name, "context_length_exceeded",
			fmt.Sprintf("a prompt of %d tokens and a reply of %d do not fit the context of %d", len(prompt),
				longest, s.Context)}
	case r.MinTokens < 0 || r.MinTokens > longest:
		return work, refuse("min_tokens", "min_tokens must be from 0 to max_tokens, which is %d, not %d",
			longest, r.MinTokens)
	}
	var ends []int
	if given(r.StopTokenIDs) {
		ends, err = s.tokenIDs("stop_token_ids", r.StopTokenIDs)
		if err != nil {
			return work, err
		}
		if len(ends) > maxStops {
			return work, refuse("stop_token_ids", "stop_token_ids may list at most %d tokens", maxStops)
		}
	}
	if !r.IgnoreEOS {
		ends = append(ends, s.Language.EOS...)
	}
	return schedule.Request{
		Prompt: narrow(prompt), MaxTokens: longest, MinTokens: r.MinTokens, StopTokens: narrow(ends), Salt: r.CacheSalt,
	}, nil
}

func narrow(ids []int) []int32 {
	return lo.Map(ids, func(id int, _ int) int32 { return int32(id) })
}
