package workload

import (
	"strings"
	"testing"

	"assay/internal/llmtest"
	"assay/internal/plan"
)

const mooncake = `{"timestamp":1000,"input_length":1500,"output_length":5,"hash_ids":[0,1,2]}
{"timestamp":1001,"input_length":1200,"output_length":6,"hash_ids":[0,1,4294967298]}
{"timestamp":3000,"input_length":1100,"output_length":7,"hash_ids":[0,5,2]}
{"timestamp":3000,"input_length":1024,"output_length":8,"hash_ids":[6,1]}
{"timestamp":3000,"input_length":1,"output_length":9}
`

func TestATraceKeepsItsTimesLengthsAndSharedBlocks(t *testing.T) {
	p := campaign(t, plan.Load{Kind: plan.LoadTrace, File: "trace", Speed: 2}, plan.OpenAI{})
	addFile(t, p, "trace", mooncake)
	server := serving(llmtest.New(llmtest.Config{}))
	warmup, measure, described := inputsOf(t, p, 0, 1, 1, server)
	_, next, _ := inputsOf(t, p, 0, 2, 1, server)
	trace := measure.(Trace)
	if trace.Len() != 5 || warmup.(Trace).Len() != 5 || described.Format != "mooncake" || described.Used != 5 {
		t.Fatalf("%d requests, described as %+v", trace.Len(), described)
	}
	for i, want := range []struct {
		offset, asked int64
		words, shared int // the template adds two
	}{{0, 1500, 1498, 1498}, {5e5, 1200, 1198, 1024}, {1e9, 1100, 1098, 512}, {1e9, 1024, 1022, 0}, {1e9, 1, 1, 0}} {
		n := int64(i)
		input, text := trace.Input(n), textOf(trace, n)
		if trace.Offset(n) != want.offset || input.Row != n || input.InputTokens != want.asked ||
			input.OutputTokens != 5+n {
			t.Errorf("request %d is row %d at %d, with %d and %d tokens", n, input.Row, trace.Offset(n),
				input.InputTokens, input.OutputTokens)
		}
		if words, shared := len(strings.Fields(text)), sharedWords(text, textOf(trace, 0)); words != want.words ||
			shared != want.shared {
			t.Errorf("request %d has %d words and shares %d, want %+v", n, words, shared, want)
		}
		if sharedWords(text, textOf(warmup, n))+sharedWords(text, textOf(next, n)) > 0 {
			t.Errorf("request %d starts like one of another phase", n)
		}
	}
}

func TestATraceCanPaceHTTPRequests(t *testing.T) {
	p := withDataset(t, campaign(t, plan.Load{Kind: plan.LoadTrace, File: "trace"}, plan.OpenAI{}), "city\nOslo\n")
	addFile(t, p, "trace", mooncake)
	p.Cells[0].Request.OpenAI, p.Cells[0].Request.Body = nil, plan.NewText(plan.RowColumn("city"))
	_, measure, _ := inputsOf(t, p, 0, 1, 1, nil)
	if input := measure.Input(1); input.Row != 1 || input.Columns["city"] != "Oslo" || input.Messages != nil ||
		!Overran(measure) {
		t.Errorf("%+v", input)
	}
}

func TestMoreRequestsThanATraceHasAreRefused(t *testing.T) {
	p := campaign(t, plan.Load{Kind: plan.LoadTrace, File: "trace", Requests: 6}, plan.OpenAI{})
	addFile(t, p, "trace", mooncake)
	_, err := NewLibrary(p)
	refused(t, err, "6 requests are asked for, but trace has only 5")
}

func TestATracesOwnPromptsAreSentOnlyInWindows(t *testing.T) {
	p := campaign(t, plan.Load{Kind: plan.LoadTrace, File: "trace", TimeUnit: "s", OwnPrompts: true}, plan.OpenAI{})
	p.Cells = p.Cells[:1]
	addFile(t, p, "trace",
		`{"timestamp":0,"text_input":"one"}{"timestamp":0.5,"text_input":"two","output_length":3,"top_k":1}`)
	warmup, measure, described := inputsOf(t, p, 0, 1, 1, nil)
	input := measure.Input(1)
	if textOf(measure, 1) != "two" || input.OutputTokens != 3 || input.InputTokens >= 0 ||
		string(input.Members["top_k"]) != "1" {
		t.Errorf("%+v", input)
	}
	if measure.(Trace).Offset(1) != 5e8 || measure.Input(0).OutputTokens != plan.DefaultOutputTokens ||
		textOf(warmup, 1) == "two" {
		t.Errorf("the window starts with %+v, and the warm-up has %+v", measure.Input(0), warmup.Input(1))
	}
	if _, _, second := inputsOf(t, p, 0, 2, 1, nil); described.Repeated || !second.Repeated {
		t.Errorf("the first round is %+v, and the second %+v", described, second)
	}
}
