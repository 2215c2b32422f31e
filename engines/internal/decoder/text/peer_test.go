//go:build peers

package text

import (
	"cmp"
	"encoding/json"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"assay/internal/engine"
	"assay/internal/hub"
	"assay/internal/tokenizer/tokenizertest"
)

func awkward(random *rand.Rand) string {
	parts := []string{
		" ", "   ", "\n", "\n\n", "\r\n", "\t", "\x04", "\x1c", "\u0085", "\u00a0", "\u3000", "\ufeff", "Hello", "I'm",
		"WE'LL", "2024", "3.14", "٣٤", "e\u0301", "é",
		"日本語", "👩‍👩‍👧", `"`, "'", `\n`, "{{ x }}", "{% raw %}", "&<b>", "<think>", "</think>", "<tool_response>",
		"</tool_response>", "<|im_end|>", "None",
	}
	return tokenizertest.Jumble(random, parts, random.IntN(7))
}

func randomChat(random *rand.Rand) Chat {
	chat := Chat{AddGenerationPrompt: random.IntN(4) > 0, Variables: map[string]json.RawMessage{}}
	roles := []string{"system", "user", "assistant", "user", "assistant", "user"}[random.IntN(2):]
	for _, role := range roles[:1+random.IntN(len(roles))] {
		if random.IntN(8) == 0 {
			role = roles[random.IntN(len(roles))]
		}
		message := Message{Role: role, Content: awkward(random)}
		if role == "assistant" && random.IntN(4) == 0 {
			message.Reasoning = new(awkward(random))
		}
		chat.Messages = append(chat.Messages, message)
	}
	if random.IntN(2) == 0 {
		chat.Variables["enable_thinking"] = strconv.AppendBool(nil, random.IntN(2) == 0)
	}
	if random.IntN(2) == 0 {
		chat.Variables["date_string"] = []byte(`"1 May 2025"`)
	}
	if random.IntN(3) == 0 {
		description, _ := json.Marshal(awkward(random))
		chat.Variables["tools"] = []byte(`[{"type": "function", "function": {"name": "weather", "description": ` +
			string(description) + `,
			"parameters": {"type": "object", "required": [], "additionalProperties": false, "properties": {
				"place": {"type": "string", "description": "a town", "enum": ["Köln", "<b>"]},
				"days": {"type": "number", "description": "how many", "default": 1.0, "minimum": 1e-7,
				"maximum": 2500000.5}}}}}]`)
	}
	return chat
}

func TestPeerPromptsAndTokensEqualThoseOfTransformers(t *testing.T) {
	model, err := hub.Resolve(t.Context(),
		engine.ModelSource{Repository: "HuggingFaceTB/SmolLM2-135M-Instruct", Revision: "main"}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	given := struct {
		Folder           string
		Templates, Texts []string
		Chats            []Chat
		Replies          [][]int
	}{Folder: model.Folder, Templates: []string{
		"", "qwen3", "qwen3_v2", "qwen3_instruct_2507", "qwen3_instruct_2507_v2", "qwen3_thinking_2507", "gemma3",
		"llama3", "llama3_1", "llama3_2",
		// Other families, whose templates fine-tuned models borrow.
		"qwen2_5", "qwen3_coder", "qwen3_5_think", "deepseek_r1_distill", "gemma4", "mistral", "phi4", "glm5_2",
		"gptoss", "lfm2_2_5", "nemotron_3_nano", "olmo3_think",
	}}
	random := rand.New(rand.NewPCG(6, 6))
	for range 600 {
		given.Chats = append(given.Chats, randomChat(random))
		given.Texts = append(given.Texts, awkward(random), awkward(random)+awkward(random))
		var reply []int
		for range 12 { // the first few hundred tokens are single bytes
			reply = append(reply, random.IntN([]int{300, 49152}[random.IntN(2)]))
		}
		given.Replies = append(given.Replies, reply)
	}
	var theirs struct {
		Sources map[string]string
		Prompts map[string][]*string
		Tokens  [][]int
		Decoded []string
	}
	tokenizertest.Ask(t, "TORCH_PYTHON", given, &theirs)

	language, err := Load(model.Folder)
	if err != nil || !slices.Equal(language.EOS, []int{2}) {
		t.Fatal(language, err)
	}
	for i, text := range given.Texts {
		if ids := language.Frame(language.Encode(text)); !slices.Equal(ids, theirs.Tokens[i]) {
			t.Fatalf("%+q gives %v, want %v", text, ids, theirs.Tokens[i])
		}
	}
	for i, reply := range given.Replies {
		var stream Stream
		var text strings.Builder
		for _, id := range reply {
			part, _ := stream.Add(language.Piece(id), true)
			text.WriteString(part)
		}
		if got := text.String() + stream.Rest(); got != theirs.Decoded[i] {
			t.Fatalf("%v streams as %+q, want %+q", reply, got, theirs.Decoded[i])
		}
	}
	for _, name := range given.Templates {
		render := language.Render
		if name != "" {
			render = loadTemplate(t.TempDir(), tokenizerConfig{
				"chat_template": theirs.Sources[name], "bos_token": "<|im_start|>", "eos_token": "<|im_end|>",
				"pad_token": "<|im_end|>", "unk_token": "<|endoftext|>",
			})
		}
		for i, chat := range given.Chats {
			got, err := render(chat)
			if want := theirs.Prompts[name][i]; (want == nil) != (err != nil) || want != nil && got != *want {
				t.Errorf("template %q with %#v\ngives %+q, %v\nwant  %+q", name, chat.Messages, got, err,
					*cmp.Or(want, new("a refusal")))
				break
			}
		}
	}
}
