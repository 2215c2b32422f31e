package workload

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"assay/internal/plan"
)

func campaignOf(t *testing.T, requests int64, request plan.Request) *plan.Plan {
	p := campaign(t, closed(requests), plan.OpenAI{})
	for i := range p.Cells {
		p.Cells[i].Request = request
	}
	return p
}

func corpusCampaign(t *testing.T, requests int64, dataset string, corpus plan.Corpus) *plan.Plan {
	corpus.Column = "text"
	return campaignOf(t, requests, plan.Request{
		Kind: plan.RequestJob, HTTPCall: plan.HTTPCall{Body: plan.NewText(plan.RowColumn("text"))}, Dataset: dataset,
		Corpus: &corpus,
	})
}

func withoutNonce(input Input) (string, rune) {
	text := input.Columns["text"]
	nonce, size := utf8.DecodeLastRuneInString(text)
	return text[:len(text)-size], nonce
}

func TestASyntheticCorpusHasExactlyItsSizeAndANonceForEachRepetition(t *testing.T) {
	for _, size := range []plan.Corpus{
		{Texts: 14774, Tokens: 2939871}, {Texts: 500, Tokens: 500 * plan.ShortestText}, {Texts: 1, Tokens: 77},
	} {
		_, source, _ := inputsOf(t, corpusCampaign(t, 3*size.Texts, "", size), 0, 1, 1, nil)
		seen, total := map[string]bool{}, int64(0)
		for n := range size.Texts {
			input := source.Input(n)
			text, nonce := withoutNonce(input)
			again, next := withoutNonce(source.Input(n + size.Texts))
			if seen[text] || again != text || nonce == next || !unicode.Is(unicode.Co, nonce) ||
				int64(len(strings.Fields(text))) != input.Text.Tokens {
				t.Fatalf("text %d is %q with %U and %d tokens, and then %q with %U", n, text, nonce,
					input.Text.Tokens, again, next)
			}
			seen[text], total = true, total+input.Text.Tokens
		}
		if total != size.Tokens {
			t.Errorf("%d tokens, want %d", total, size.Tokens)
		}
	}
}

func TestNoncesAreTheSameInEveryRowOrNewInEach(t *testing.T) {
	for inputs, want := range map[string]int{plan.InputsSame: 3, plan.InputsFresh: 3 * 2 * 3 * 2} {
		p := corpusCampaign(t, 6, "", plan.Corpus{Texts: 2, Tokens: 100})
		p.Measures[0].Inputs = inputs
		measured, warming := map[rune]bool{}, map[rune]bool{}
		for _, trial := range p.Schedule() {
			for try := 1; try <= 2; try++ {
				warmup, measure, _ := inputsOf(t, p, trial.Cell, trial.Repeat, try, nil)
				for n := range int64(6) {
					_, nonce := withoutNonce(measure.Input(n))
					_, other := withoutNonce(warmup.Input(n))
					measured[nonce], warming[other] = true, true
				}
			}
		}
		if len(measured) != want {
			t.Errorf("%s: %d nonces, want %d", inputs, len(measured), want)
		}
		for nonce := range warming {
			if measured[nonce] {
				t.Errorf("%s: a warm-up and a window share %U", inputs, nonce)
			}
		}
	}
}

func TestACorpusFromAFileKeepsItsOrderAndItsCounts(t *testing.T) {
	with := func(content string, texts int64) *plan.Plan {
		p := corpusCampaign(t, 4, "texts.csv", plan.Corpus{Texts: texts, TokensColumn: "tokens"})
		p.Measures[0].Inputs = plan.InputsSame
		addFile(t, p, "texts.csv", content)
		return p
	}
	_, source, _ := inputsOf(t, with("Tokens,Text\n3E+00,one\n\"1,200\",two\n9,left out\n", 2), 0, 1, 1, nil)
	for n, want := range []string{"one\uE000 3", "two\uE000 1200", "one\uE001 3", "two\uE001 1200"} {
		if input := source.Input(int64(n)); fmt.Sprint(input.Columns["text"], " ", input.Text.Tokens) != want {
			t.Errorf("input %d is %+q of %d tokens, want %+q", n, input.Columns, input.Text.Tokens, want)
		}
	}
	_, err := prepare(t, with("tokens,text\n3,one\n", 2), 0, nil)
	refused(t, err, "has only 1")
	_, err = prepare(t, with("tokens,text\n3,one\nmany,two\n", 2), 0, nil)
	refused(t, err, `texts.csv:3: tokens: "many" is not`)
}

func TestTensorsFollowTheModelsMetadata(t *testing.T) {
	server := serving(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"name": "m", "inputs": [{"name": "input_ids", "datatype": "INT64", "shape": `+
			`[-1, -1]}, {"name": "attention_mask", "datatype": "INT32", "shape": [-1, -1]}]}`)
	}))
	with := func(inputs ...plan.Tensor) *plan.Plan {
		return campaignOf(t, 2, plan.Request{
			Kind: plan.RequestKServe, KServe: &plan.KServe{Model: "m", Batch: 2, Length: 3, Inputs: inputs},
		})
	}
	spelt := func(source Source, n int64) (all []string) {
		for _, tensor := range source.Input(n).Tensors {
			values, _ := tensor.Ints()
			all = append(all, fmt.Sprint(tensor.Type, " ", tensor.Shape, values))
		}
		return all
	}
	_, source, _ := inputsOf(t, with(), 0, 1, 1, server)
	if a, b := spelt(source, 0), spelt(source, 1); a[0] == b[0] || a[0] != spelt(source, 0)[0] ||
		a[1] != "INT32 [2 3] [1 1 1 1 1 1]" {
		t.Errorf("got %q and then %q", a, b)
	}
	_, source, _ = inputsOf(t, with(plan.Tensor{Name: "attention_mask"},
		plan.Tensor{Name: "input_ids", Data: plan.NewText("[5, 6, 7, 8]")}), 0, 1, 1, server)
	if got := fmt.Sprint(spelt(source, 0)); got != "[INT32 [2 2] [1 1 1 1] INT64 [2 2] [5 6 7 8]]" {
		t.Errorf("the mask does not follow the data: %s", got)
	}
	_, err := prepare(t, with(plan.Tensor{Name: "ids"}), 0, server)
	refused(t, err, `has no input "ids"`)
	_, err = prepare(t, with(plan.Tensor{Name: "input_ids", Data: plan.NewText("[1, 2, 3]")}), 0, server)
	refused(t, err, `input "input_ids"`)
}
