package workload

import (
	"strings"
	"testing"

	"assay/internal/plan"
)

func TestMostTokensErrsOnTheHighSide(t *testing.T) {
	for text, want := range map[string]int{"": 0, "The river runs.": 5, "2026, 17": 8, "翻译成英": 6} {
		if got := mostTokens(text); got != want {
			t.Errorf("%q has at most %d tokens, want %d", text, got, want)
		}
	}
}

func TestATracesOwnPromptsHaveALongest(t *testing.T) {
	p := campaign(t, plan.Load{Kind: plan.LoadTrace, File: "trace", TimeUnit: "s", OwnPrompts: true}, plan.OpenAI{})
	addFile(t, p, "trace",
		`{"timestamp":0,"text_input":"one"}{"timestamp":1,"text_input":"`+strings.Repeat("7", 900)+`"}`)
	w, err := prepare(t, p, 0, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := w.LongestPrompt(); got != 900 {
		t.Errorf("it has %d tokens", got)
	}
}
