package workload

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"assay/internal/llmtest"
	"assay/internal/plan"
	"assay/internal/record"
)

var varied = plan.Length{Min: 20, Max: 300}

func checkLengths(t *testing.T, p *plan.Plan, server Server, countedBy string, count func(text string) int) {
	t.Helper()
	warmup, measure, described := inputsOf(t, p, 0, 1, 1, server)
	if described.Lengths != countedBy || described.Format != "synthetic" {
		t.Errorf("described as %+v, want lengths by %s", described, countedBy)
	}
	for n := range int64(50) {
		for _, source := range []Source{warmup, measure} {
			if got, want := count(textOf(source, n)), source.Input(n).InputTokens; int64(got) != want {
				t.Fatalf("%d tokens, want %d: %q", got, want, textOf(source, n))
			}
		}
	}
}

func TestPromptsAreAsLongAsAskedByEachServersCount(t *testing.T) {
	for _, dialect := range llmtest.Dialects {
		server := llmtest.New(llmtest.Config{Dialect: dialect})
		for api, count := range map[string]func(string) int{
			plan.APICompletions: func(text string) int { return len(llmtest.Tokenize(text)) },
			plan.APIChat: func(text string) int {
				return len(llmtest.Tokenize(llmtest.Template([]llmtest.Message{{Role: "user", Content: text}})))
			},
		} {
			p := campaign(t, closed(5), plan.OpenAI{API: api, InputTokens: varied, SharedPrefixTokens: 9})
			checkLengths(t, p, serving(server), record.LengthsByServer, count)
		}
		if sent := server.Requests(); len(sent) > 0 {
			t.Errorf("%s was sent %d completions", dialect, len(sent))
		}
	}
}

// counting is a server whose only route counts a prompt or a message so.
func counting(count func(text string) int) Server {
	return func(_ context.Context, _, _ string, body []byte) ([]byte, error) {
		total := count(gjson.GetBytes(body, "prompt").Str + gjson.GetBytes(body, "messages.0.content").Str)
		if gjson.GetBytes(body, "chat_template_kwargs.enable_thinking").Type == gjson.False {
			total += 4
		}
		return json.Marshal(object{"tokens": make([]int, total)})
	}
}

func TestLengthsAreExactInAwkwardVocabularies(t *testing.T) {
	for name, count := range map[string]func(string) int{
		"long words split, and more so at the start": func(text string) (total int) {
			for i, word := range strings.Fields(text) {
				total++
				if len(word) > 6 || i == 0 && len(word) > 4 {
					total++
				}
			}
			return total + 1
		},
		"bytes, with a few merges": func(text string) int {
			return 2 + len(strings.NewReplacer("th", ".", "e1", ".", "77", ".").Replace(text))
		},
	} {
		t.Run(name, func(t *testing.T) {
			checkLengths(t, campaign(t, closed(5), plan.OpenAI{InputTokens: varied}), counting(count),
				record.LengthsByServer, count)
		})
	}
}

func TestTheTemplatesOptionsAreCounted(t *testing.T) {
	count := func(text string) int { return len(strings.Fields(text)) }
	p := campaign(t, closed(5),
		plan.OpenAI{InputTokens: varied, ExtraBody: plan.NewText(`{"chat_template_kwargs":{"enable_thinking":false}}`)})
	checkLengths(t, p, counting(count), record.LengthsByServer, func(text string) int { return count(text) + 4 })
}

func TestLengthsThatNothingCountedAreCalledEstimates(t *testing.T) {
	mute := llmtest.New(llmtest.Config{NoTokenizer: true})
	for _, server := range []Server{nil, serving(mute), counting(func(text string) int { return len(text)/4 + 1 })} {
		checkLengths(t, campaign(t, closed(5), plan.OpenAI{InputTokens: varied}), server, record.LengthsEstimated,
			func(text string) int { return len(strings.Fields(text)) + usualTemplate })
	}
	if sent := mute.Requests(); len(sent) > 0 {
		t.Errorf("%d completions were sent", len(sent))
	}
}

func TestATokenizerFileCountsAndOneCompletionTellsTheTemplate(t *testing.T) {
	const digits = `{"model":{"vocab":{"0":0,"1":1,"2":2,"3":3,"4":4,"5":5,"6":6,"7":7,"8":8,"9":9},"merges":[]},
		"post_processor":{"type":"TemplateProcessing","single":[{"SpecialToken":{"id":"s"}},{"Sequence":{}}],
		"special_tokens":{"s":{"ids":[10]}}}}`
	with := func(api string) *plan.Plan {
		p := campaign(t, closed(5), plan.OpenAI{API: api, InputTokens: varied, Tokenizer: "tokenizer.json"})
		addFile(t, p, "tokenizer.json", digits)
		return p
	}
	plus := func(overhead int) func(string) int { return func(text string) int { return len(text) + overhead } }
	completions := 0
	routeless := func(_ context.Context, _, path string, body []byte) ([]byte, error) {
		if path != "/v1/chat/completions" {
			return nil, errors.New("status 404")
		}
		completions++
		return json.Marshal(object{
			"usage": object{"prompt_tokens": plus(13)(gjson.GetBytes(body, "messages.0.content").Str)},
		})
	}
	counted := with(plan.APIChat)
	library, err := NewLibrary(counted)
	if err != nil {
		t.Fatal(err)
	}
	reply := &record.Exchange{
		Uncounted: "4711", Chunks: []record.Chunk{{Kind: record.ChunkEmpty}, {Tokens: record.Unknown}},
	}
	library.CountFirstEvent(&counted.Cells[0], reply)
	if reply.Chunks[1].Tokens != 4 {
		t.Errorf("a reply's first event holds %d tokens, want 4", reply.Chunks[1].Tokens)
	}
	checkLengths(t, with(plan.APICompletions), routeless, record.LengthsByTokenizer, plus(1))
	checkLengths(t, with(plan.APIChat), routeless, record.LengthsByTokenizer, plus(13))
	checkLengths(t, with(plan.APIChat), nil, record.LengthsEstimated, plus(usualTemplate))
	if completions != 1 {
		t.Errorf("%d completions, want 1", completions)
	}
	_, err = prepare(t, with(plan.APIChat), 0, serving(llmtest.New(llmtest.Config{})))
	refused(t, err, "is tokenizer.json the tokenizer of the server's model?")
}

func TestALengthBelowTheTemplatesIsRefused(t *testing.T) {
	p := campaign(t, closed(5), plan.OpenAI{InputTokens: tokens(7), SharedPrefixTokens: 5})
	_, err := prepare(t, p, 0, serving(llmtest.New(llmtest.Config{})))
	refused(t, err, "must be at least 8: the server adds 2 tokens")
}

func TestATargetIsAskedOnceAndAnInterruptionIsNoAnswer(t *testing.T) {
	p := campaign(t, closed(5), plan.OpenAI{InputTokens: varied})
	library, _ := NewLibrary(p)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := library.Prepare(ctx, &p.Cells[0], "", func(context.Context, string, string, []byte) ([]byte, error) {
		cancel()
		return nil, ctx.Err()
	}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	for _, step := range []struct {
		cell   int
		server Server
		want   string
	}{
		{0, nil, record.LengthsEstimated},
		{0, serving(llmtest.New(llmtest.Config{})), record.LengthsByServer},
		{2, nil, record.LengthsByServer},
		{1, nil, record.LengthsEstimated},
	} {
		if w, err := library.Prepare(t.Context(), &p.Cells[step.cell], "", step.server); err != nil ||
			w.alphabet.countedBy != step.want {
			t.Fatalf("%+v: %v", step, err)
		}
	}
}
