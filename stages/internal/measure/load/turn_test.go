package load

import (
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"github.com/tidwall/gjson"

	"assay/internal/plan"
	"assay/stages/internal/measure/workload"
)

func TestTheServersToolCallsGoIntoTheHistory(t *testing.T) {
	const stream = `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a",` +
		`"function":{"name":"tide","arguments":"{\"day\""}}]}}]}

data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":1}"}},` +
		`{"index":1,"function":{"name":"now"}}]}}]}

data: {"choices":[{"delta":{"tool_calls":[{"index":2,"id":"c",` +
		`"function":{"name":"cut","arguments":"{\"da"}}]},"finish_reason":"length"}]}

`
	bodies := make(chan []byte, 2)
	m := serve(t, "http", func(x visit) bool {
		bodies <- must(io.ReadAll(x.Body))
		return x.say(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(stream), stream))
	})
	withTools := func(n int64) workload.Input {
		input := conversations(n)
		input.Next.Members = map[string]json.RawMessage{"tools": []byte(`[1]`), "temperature": []byte(`0.5`)}
		return input
	}
	aim(t, asOpenAI(closedCell(1), plan.APIChat), m.url).ask(2, inputs(withTools)).want(tally{"ok": 2})
	<-bodies
	second := gjson.ParseBytes(<-bodies)
	equal(t, "the row's members", second.Get("[tools,temperature]").Raw, "[[1],0.5]")
	equal(t, "the reply", second.Get("messages.1").Raw, `{"content":"cut{\"da","role":"assistant","tool_calls":[`+
		`{"function":{"arguments":"{\"day\":1}","name":"tide"},"id":"a","type":"function"},`+
		`{"function":{"arguments":"{}","name":"now"},"id":"call_0_1","type":"function"}]}`)
}
