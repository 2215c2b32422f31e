package pipelines_test

import (
	"strings"
	"testing"

	"assay/pipelines"
)

func tracing(t *testing.T, settings, request, rows string) string {
	t.Helper()
	return measuring(t, "load \"trace\" {\nfile = \"t.jsonl\"\n"+settings+"\n}\nrequest \"openai\" {\n"+request+"\n}",
		"t.jsonl", rows)
}

func TestATraceIsCheckedWithItsUnitAndItsRequest(t *testing.T) {
	const rows = `{"timestamp":0,"text_input":"A","top_k":1}{"timestamp":0.5,"payload":{"messages":[{"role":"user",` +
		`"content":"B"}]}}`
	refusal(t, tracing(t, "", "", rows), pipelines.Options{}, "time_unit")
	refusal(t, tracing(t, `time_unit = "s"`, `api = "completions"`, rows), pipelines.Options{}, "chat API")
	p := load(t, tracing(t, `time_unit = "s"`, "", rows), pipelines.Options{})
	equal(t, "load", []any{p.Cells[0].Load.TimeUnit, p.Cells[0].Load.OwnPrompts}, []any{"s", true})
	for _, gate := range p.Gates {
		if strings.Contains(gate.Condition.Source, "input_length_gap") {
			t.Errorf("no length of a prompt was asked for, but a gate has %s", gate.Condition.Source)
		}
	}
}
