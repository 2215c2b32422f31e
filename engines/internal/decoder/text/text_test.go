package text

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestAStreamGivesTheWholeTextUpToItsFirstStop(t *testing.T) {
	parts := rapid.SampledFrom([]string{"a", "b", "ab", "é", "😀", "\xf0\x9f", "\xff", "\xa9"})
	stop := rapid.StringMatching("[abé😀]{1,3}")
	rapid.Check(t, func(t *rapid.T) {
		raw := strings.Join(rapid.SliceOfN(parts, 0, 20).Draw(t, "parts"), "")
		stream := Stream{Stops: rapid.SliceOfN(stop, 0, 2).Draw(t, "stops")}
		var got, want string
		stopped := false
		for taken := 0; taken < len(raw) && !stopped; {
			length := rapid.IntRange(1, min(4, len(raw)-taken)).Draw(t, "length")
			var text string
			text, stopped = stream.Add(raw[taken:taken+length], true)
			if !utf8.ValidString(text) {
				t.Fatalf("%+q is not whole", text)
			}
			got, taken = got+text, taken+length
			want, _ = unicode.UTF8.NewDecoder().String(raw[:taken])
			end := len(want)
			for _, stop := range stream.Stops {
				if at := strings.Index(want, stop); at >= 0 {
					end = min(end, at)
				}
			}
			if stopped != (end < len(want)) {
				t.Fatalf("stopped is %v at %+q", stopped, want)
			}
			want = want[:end]
		}
		got += stream.Rest()
		if got != want {
			t.Fatalf("got %+q, want %+q", got, want)
		}
	})
}

func TestAStreamHoldsBackOnlyWhatIsUncertain(t *testing.T) {
	stream := Stream{Stops: []string{"END"}}
	for _, c := range []struct {
		piece, text      string
		mayStop, stopped bool
	}{
		{"a\xc3", "a", true, false}, {"\xa9E", "é", true, false}, {"ND E", "END ", false, false},
		{"xEN", "Ex", true, false}, {"D!", "", true, true},
	} {
		if text, stopped := stream.Add(c.piece, c.mayStop); text != c.text || stopped != c.stopped {
			t.Errorf("%+v gave %q, %v", c, text, stopped)
		}
	}
}

func TestSyntheticTokensAreReversibleAndAllShow(t *testing.T) {
	for _, vocabulary := range []int{512, 49152} {
		language, seen := Synthetic(vocabulary), map[string]bool{"": true}
		for id := range vocabulary {
			piece := language.Piece(id)
			if seen[piece] || !utf8.ValidString(piece) ||
				id >= firstMarker && !slices.Equal(language.Encode(piece), []int{id}) {
				t.Fatalf("token %d shows as %+q, which reads as %v", id, piece, language.Encode(piece))
			}
			seen[piece] = true
		}
		rapid.Check(t, func(t *rapid.T) {
			text := rapid.StringMatching(`( ?[a-z]{1,20}|<\|user\|>|<0x00>|.|\n){0,12}`).Draw(t, "text")
			if ids := language.Encode(text); language.Decode(ids) != text || slices.Max(append(ids, 0)) >= vocabulary {
				t.Fatalf("%v comes back as %+q", ids, language.Decode(ids))
			}
		})
	}
}

func folderOf(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	files["tokenizer.json"] = `{"added_tokens": [{"id": 5, "content": "</s>", "special": true}],
		"decoder": {"type": "Sequence", "decoders": [{"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
			{"type": "ByteFallback"}, {"type": "Fuse"}, {"type": "Strip", "content": " ", "start": 1, "stop": 0}]},
		"model": {"type": "BPE", "vocab": {"a": 0, "▁a": 1, "<0xC3>": 2}, "merges": []}}`
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestEndsComeFromEveryFileThatNamesOne(t *testing.T) {
	language, err := Load(folderOf(t, map[string]string{
		"tokenizer_config.json":  "\ufeff" + `{"eos_token": {"content": "</s>"}}`,
		"config.json":            `{"eos_token_id": null, "text_config": {"eos_token_id": 1}}`,
		"generation_config.json": `{"eos_token_id": [106, 1]}`,
	}))
	if err != nil || !slices.Equal(language.EOS, []int{1, 5, 106}) {
		t.Fatal(language, err)
	}
	if got := language.Piece(1) + language.Piece(2) + language.Piece(99); got != " a\xc3" {
		t.Errorf("the pieces are %+q", got)
	}
	_, err = Load(folderOf(t, map[string]string{"generation_config.json": `{"eos_token_id": "x"}`}))
	if err == nil || !strings.Contains(err.Error(), "generation_config.json: eos_token_id must be") {
		t.Error(err)
	}
}

func TestATemplateIsFoundWhereTransformersLooks(t *testing.T) {
	for _, c := range [][3]string{
		{"config.json", `{}`, "has no chat template"},
		{"chat_template.jinja", "{{ messages[0].role }}", "user"},
		{"chat_template.json", `{"chat_template": "{{ messages[-1].content }}"}`, "question"},
		{"tokenizer_config.json", `{"eos_token": {"content": "</s>"}, "chat_template": [{"name": ` +
			`"default", "template": "x{{ eos_token }}"}]}`, "x</s>"},
		{"chat_template.jinja", "{% if %}", "/v1/completions needs none"},
	} {
		language, err := Load(folderOf(t, map[string]string{c[0]: c[1]}))
		if err != nil {
			t.Fatal(err)
		}
		got, err := language.Render(Chat{Messages: []Message{{Role: User, Content: "question"}}})
		if got != c[2] && (err == nil || !strings.Contains(err.Error(), c[2])) {
			t.Errorf("%s: %q, %v", c[0], got, err)
		}
	}
}

func TestATemplateIsGivenTheChatAndItsVariables(t *testing.T) {
	const source = `{{ bos_token }}{% for m in messages %}{{ m.role }}:{{ m.content }}:{{ m.reasoning_content is ` +
		`defined }} {% endfor %}` +
		`{{ add_generation_prompt }} {{ enable_thinking is false }} {{ documents is none }} {{ tools | tojson }}`
	got, err := loadTemplate(t.TempDir(), tokenizerConfig{"chat_template": source, "bos_token": "^"})(Chat{
		Messages: []Message{
			{Role: User, Content: "<q>"}, {Role: Assistant, Content: "a", Reasoning: new("")},
		},
		AddGenerationPrompt: true,
		Variables: map[string]json.RawMessage{
			"enable_thinking": []byte("false"), "tools": []byte(`[{"b":1,"a":2}]`), "messages": []byte("[]"),
		},
	})
	if want := `^user:<q>:False assistant:a:True True True True [{"b": 1, "a": 2}]`; got != want || err != nil {
		t.Errorf("got %+q, %v; want %+q", got, err, want)
	}
}
