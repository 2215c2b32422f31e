package protocol

import (
	"io"
	"net/http"
	"testing"

	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/measure/workload"
)

func embeddings() plan.Request {
	return plan.Request{
		Kind: plan.RequestEmbeddings, HTTPCall: plan.HTTPCall{Method: http.MethodPost},
		OpenAI: &plan.OpenAI{API: plan.APIEmbeddings, Model: "m", Batch: 2},
	}
}

var twoTexts = workload.Input{Messages: []workload.Message{{Content: "a"}, {Content: `"é"`}}, InputTokens: 6, Lap: 10}

func TestAReplyNeedsOneVectorForEachInput(t *testing.T) {
	second := func(item string) string { return `{"data": [{"index": 0, "embedding": [1, -2e-3]}, ` + item + `]}` }
	for reply, class := range map[string]string{
		second(`{"index": 1, "embedding": [0.5, 1E2]}`):        "",
		second(`{"embedding": "AACAPw=="}`):                    "",
		second(`{"index": 0, "embedding": [1]}`):               classVectorCount,
		second(`{"index": 2, "embedding": [1]}`):               classVectorCount,
		second(`{"embedding": [1]}, {"embedding": [1]}`):       classVectorCount,
		`{"data": [{"embedding": [1]}]}`:                       classVectorCount,
		`{"error": {"message": "no such model"}}`:              classVectorCount,
		second(`{"embedding": []}`):                            classBadVector,
		second(`{"embedding": [1, null]}`):                     classBadVector,
		second(`{"embedding": [[1]]}`):                         classBadVector,
		second(`{"embedding": ""}`):                            classBadVector,
		second(`7`):                                            classBadVector,
		`{"data": [{"embedding": [1]}, {"embedding": [NaN]}]}`: classNotJSON,
		"": classNotJSON,
	} {
		row := drive(t, serve(t, "http", embeddings(), saying(reply))).send(twoTexts)
		equal(t, reply, row.Error, class)
	}
}

func TestTheTokensOfABatchAreTheServersCountOrUnknown(t *testing.T) {
	for usage, want := range map[string]int64{
		`{"prompt_tokens": 7}`: 7, `{"prompt_tokens": 0}`: record.Unknown, `null`: record.Unknown,
	} {
		reply := `{"data": [{"embedding": [1]}, {"embedding": [2]}], "usage": ` + usage + `}`
		x := drive(t, serve(t, "http", embeddings(), saying(reply))).send(twoTexts).Exchange
		equal(t, usage, []int64{x.AskedInput, x.InputTokens}, []int64{6, want})
	}
}

func TestVectorsAreComparedInTheOrderOfTheirInputs(t *testing.T) {
	const reply = `{"data": [{"index": 1, "embedding": [3, 4]}, {"index": 0, "embedding": [1,2]}]}`
	config := serve(t, "http", embeddings(), saying(reply))
	config.Compare = true
	equal(t, "output", drive(t, config).send(twoTexts).Exchange.Output, "[1,2][3,4]")
}

func TestABatchHasASaltOnlyForAServerThatTakesOne(t *testing.T) {
	config := serve(t, "http", embeddings(), func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, string(must(io.ReadAll(r.Body))), http.StatusBadRequest)
	})
	config.CacheSalt, config.SaltsLaps = "salt-", true
	sent := func() string { return drive(t, config).send(twoTexts).Exchange.ServerError }
	equal(t, "by default", sent(), `{"input":["a","\"é\""],"model":"m"}`)

	config.Members = []string{"cache_salt"}
	config.Cell.Request.OpenAI.ExtraBody = plan.NewText(`{"dimensions": 8, "model": null}`)
	equal(t, "with a salt and extra_body", sent(), `{"cache_salt":"salt-a","dimensions":8,"input":["a","\"é\""]}`)
}
