//go:build peers

package cpu

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"assay/engines/internal/decoder/model"
	"assay/engines/internal/weights"
	"assay/internal/engine"
	"assay/internal/hub"
	"assay/internal/textfile"
	"assay/internal/tokenizer"
)

var questions = []string{
	"What is the capital of France?",
	"Write a haiku about rain.",
	"Explain why the sky is blue.",
	"def fibonacci(n):",
	"What is 17 times 23?",
	"Translate 'good morning' into German.",
	"List five animals that live in the sea.",
	"Tell me a story about a lighthouse keeper.",
	"¿Dónde está la estación de tren?",
	"How does a hash table work?",
	"Give me a recipe for pancakes.",
	"Name the planets in order. 🪐",
	"Write an SQL query that counts the orders of each customer.",
	"Hi",
	"Is a median or a mean the better summary of latency?",
	"Summarise this: " +
		strings.Repeat("The card grew hot, its clock fell, and every request took longer than the last. ", 6),
}

const replyTokens = 32

type reply struct {
	Prompt, Tokens []int32
	logits         [][]float32
}

// ranking is the tokens that transformers likes best at each step of a reply.
type ranking struct {
	Best   [][]int32
	Logits [][]float32
}

// One run of the oracle serves all, since importing transformers takes longer than the rest.
func TestPeerTransformersAgrees(t *testing.T) {
	smol, err := hub.Resolve(t.Context(),
		engine.ModelSource{Repository: "HuggingFaceTB/SmolLM2-135M-Instruct", Revision: "main"}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	dir, replies := t.TempDir(), generate(t, load(t, smol.Folder), weights.F16, chats(t, smol.Folder))
	asked, err := json.Marshal(replies)
	if err != nil {
		t.Fatal(err)
	}
	oracle := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("TORCH_PYTHON"), "python3"), "testdata/oracle.py",
		dir, smol.Folder)
	oracle.Stdin = bytes.NewReader(asked)
	if printed, err := oracle.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	var expected struct {
		Checkpoints []struct {
			Name   string
			Tokens []int32
			Logits [][]float32
		}
		Rankings []ranking
	}
	if err := textfile.ReadJSON(filepath.Join(dir, "expected.json"), &expected); err != nil ||
		len(expected.Checkpoints) != 6 || len(expected.Rankings) != 16 {
		t.Fatalf("the oracle gave %d checkpoints and %d rankings: %v", len(expected.Checkpoints),
			len(expected.Rankings), err)
	}

	for _, c := range expected.Checkpoints {
		t.Run(c.Name, func(t *testing.T) {
			m := load(t, filepath.Join(dir, c.Name))
			// Logits are about 1 in size. With f16 weights, only the rounding of keys and values sets the two apart.
			for format, tolerance := range map[weights.Format]float64{weights.F16: 0.02, weights.Int8: 0.5} {
				worst := 0.0
				for position, logits := range oneByOne(t, start(t, m, format, 1), c.Tokens) {
					for id, logit := range logits {
						worst = max(worst, math.Abs(float64(logit-c.Logits[position][id])))
					}
				}
				t.Logf("%s: logits differ by up to %.4f", format, worst)
				if !(worst <= tolerance) {
					t.Errorf("that is more than %g", tolerance)
				}
			}
		})
	}
	t.Run("SmolLM2/f16", func(t *testing.T) {
		const nearTie = 0.02
		if gaps, worst := compare(t, replies, expected.Rankings); slices.Max(append(gaps, 0)) > nearTie ||
			!(worst <= 0.1) {
			t.Error("only a near tie excuses another token, and only rounding another logit")
		}
	})
	t.Run("SmolLM2/int8", func(t *testing.T) {
		narrow := generate(t, load(t, smol.Folder), weights.Int8, replies)
		if gaps, _ := compare(t, narrow, expected.Rankings); len(gaps) > 25 || slices.Max(append(gaps, 0)) > 1 {
			t.Error("int8 weights should change under 5% of tokens, and only close calls")
		}
	})
}

func load(t *testing.T, folder string) *model.Model {
	m, err := model.Load(folder)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func chats(t *testing.T, folder string) []reply {
	words, err := tokenizer.Load(filepath.Join(folder, "tokenizer.json"))
	if err != nil {
		t.Fatal(err)
	}
	replies := make([]reply, len(questions))
	for i, question := range questions {
		for _, id := range words.Encode("<|im_start|>user\n" + question + "<|im_end|>\n<|im_start|>assistant\n") {
			replies[i].Prompt = append(replies[i].Prompt, int32(id))
		}
	}
	return replies
}

// generate decodes in one batch. Where a given reply has tokens it goes on from those, and not from its own.
func generate(t *testing.T, m *model.Model, format weights.Format, given []reply) []reply {
	const pagesEach = 16
	b, err := New(m,
		model.Limits{Format: format, Pages: len(given) * pagesEach, Batch: len(given), Chunk: 4096, Context: 256}, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	spans, made := make([]model.Span, len(given)), make([]reply, len(given))
	for i, r := range given {
		made[i].Prompt = r.Prompt
		spans[i] = model.Span{
			Tokens: r.Prompt, Pages: pagesFrom(i*pagesEach, pagesEach), Sample: true,
			Logits: make([]float32, m.Vocabulary),
		}
	}
	step := model.Step{Prefill: spans}
	for n := range replyTokens {
		for i, next := range run(t, b, step) {
			span := &spans[i]
			made[i].Tokens, made[i].logits = append(made[i].Tokens, next), append(made[i].logits,
				slices.Clone(span.Logits))
			if given[i].Tokens != nil {
				next = given[i].Tokens[n]
			}
			span.Start, span.Tokens = span.Start+len(span.Tokens), []int32{next}
		}
		step = model.Step{Decode: spans}
	}
	return made
}

// compare gives, for each token that is not the reference's, how far that had it behind;
// and the largest difference in a logit.
func compare(t *testing.T, replies []reply, rankings []ranking) (gaps []float64, worst float64) {
	for i, r := range replies {
		for n, chosen := range r.Tokens {
			best, logits := rankings[i].Best[n], rankings[i].Logits[n]
			for rank, id := range best {
				worst = max(worst, math.Abs(float64(r.logits[n][id]-logits[rank])))
			}
			if rank := slices.Index(best, chosen); rank < 0 {
				gaps = append(gaps, math.Inf(1))
			} else if rank > 0 {
				gaps = append(gaps, float64(logits[0]-logits[rank]))
			}
		}
	}
	t.Logf("%d of %d tokens differ, behind by %.3f; the best logits differ by up to %.4f", len(gaps),
		len(replies)*replyTokens, gaps, worst)
	return gaps, worst
}
