package workload

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
)

func batchesOfThree(t *testing.T, load plan.Load, openai plan.OpenAI, dataset string) *plan.Plan {
	openai.API, openai.Batch = plan.APIEmbeddings, 3
	p := campaign(t, load, openai)
	p.Cells, p.Measures[0].Repeats = p.Cells[:1], 1
	p.Cells[0].Request.Kind, p.Cells[0].Request.Dataset, p.Cells[0].Warmup = plan.RequestEmbeddings, dataset, nil
	return p
}

func TestWithNoTokenizerRouteOneRequestTellsTheSpecialTokens(t *testing.T) {
	for usage, words := range map[string]int{`{"prompt_tokens": 6}`: 8, `null`: 10} {
		server := http.NewServeMux()
		server.HandleFunc("/v1/embeddings", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"usage": %s}`, usage)
		})
		p := batchesOfThree(t, closed(1), plan.OpenAI{InputTokens: tokens(10)}, "")
		_, measure, described := inputsOf(t, p, 0, 1, 1, serving(server))
		batch := measure.Input(0)
		got := len(strings.Fields(batch.Messages[2].Content))
		if got != words || batch.InputTokens != 30 || described.Lengths != record.LengthsEstimated {
			t.Errorf("with usage %s: %d words in %+v, by %s", usage, got, batch, described.Lengths)
		}
	}
}

func TestABatchThatRepeatsARowIsALapOfItsOwn(t *testing.T) {
	timed := plan.Load{Kind: plan.LoadClosed, Clients: 1, Duration: 1e9}
	p := batchesOfThree(t, timed, plan.OpenAI{Prompt: plan.NewText(plan.RowColumn("text"))}, "rows.csv")
	addFile(t, p, "rows.csv", "text\na\nb\nc\nd\ne\nf\ng\n")
	_, measure, _ := inputsOf(t, p, 0, 1, 1, nil)
	type cached struct {
		text string
		lap  uint64
	}
	seen := map[cached]bool{}
	for n := range int64(20) {
		batch := measure.Input(n)
		for _, message := range batch.Messages {
			seen[cached{message.Content, batch.Lap}] = true
		}
		if Overran(measure) != (n >= 2) {
			t.Errorf("after batch %d, overran is %v", n, Overran(measure))
		}
	}
	if len(seen) != 60 {
		t.Errorf("only %d of 60 inputs are new to a salted cache", len(seen))
	}
}
