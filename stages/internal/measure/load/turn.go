package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"assay/internal/record"
	"assay/stages/internal/measure/workload"
	"assay/stages/internal/protocol/openai"
)

// turn is what a request is to say: a new input, or the next turn of a conversation.
type turn struct {
	id        int64
	source    workload.Source // nil if requests differ by their ids alone
	n         int64
	continues *continuation
}

// continuation is a later turn of a conversation.
type continuation struct {
	id, n  int64
	number int32
	input  workload.Input // its messages begin with the history
}

// input gives the place of the turn's input in its source.
func (t turn) input() int64 {
	if t.continues != nil {
		return t.continues.n
	}
	return t.n
}

func (t turn) number() int32 {
	if t.continues != nil {
		return t.continues.number
	}
	return 0
}

// open makes the turn's input, and an exchange that says where it is from.
func (t turn) open() (workload.Input, *record.Exchange) {
	input := workload.Input{Row: record.Unknown}
	if t.continues != nil {
		input = t.continues.input
	} else if t.source != nil {
		input = t.source.Input(t.n)
	}
	exchange := record.NewExchange()
	exchange.Row, exchange.Turn, exchange.Expected = input.Row, t.number(), input.Expected
	if text := input.Text; text != nil {
		exchange.InputTokens, exchange.InputEstimated = text.Tokens, text.Synthetic
	}
	return input, exchange
}

// follow gives the turn after one that said an input and got a reply, or nil if that was the last.
func (t turn) follow(said workload.Input, reply *openai.Reply) *continuation {
	if said.Next == nil {
		return nil
	}
	next := *said.Next
	answer := inHistory(string(reply.Answer()), reply.ToolCalls(), t.number())
	next.Messages = slices.Concat(said.Messages, []workload.Message{answer}, next.Messages)
	next.InputTokens = record.Unknown // the answer's length was nobody's choice
	if next.Columns == nil {
		next.Columns = said.Columns
	}
	return &continuation{id: t.id + record.TurnStride, n: t.input(), number: t.number() + 1, input: next}
}

// inHistory gives the message that stands for a reply in later turns. Servers parse the arguments
// of earlier calls, so a call that the length cut short goes back as the text that it was.
func inHistory(answer string, calls []openai.ToolCall, turn int32) workload.Message {
	type object = map[string]any
	message := workload.Message{Role: "assistant", Content: answer}
	var whole []object
	for i, call := range calls {
		arguments := cmp.Or(call.Arguments, "{}")
		if !json.Valid([]byte(arguments)) {
			message.Content += call.Name + arguments
			continue
		}
		id := cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", turn, i))
		function := object{"name": call.Name, "arguments": arguments}
		whole = append(whole, object{"id": id, "type": "function", "function": function})
	}
	if whole != nil {
		sent := object{"role": message.Role, "content": message.Content, "tool_calls": whole}
		encoded, _ := json.Marshal(sent) // strings always encode
		message.JSON = string(encoded)
	}
	return message
}

// saltedBy joins a row's own cache salt to the attempt's. Alone, it would let in what an earlier run cached.
func saltedBy(salt string, members map[string]json.RawMessage) map[string]json.RawMessage {
	var own string
	if salt == "" || members[openai.CacheSalt] == nil || json.Unmarshal(members[openai.CacheSalt], &own) != nil {
		return members
	}
	members = maps.Clone(members)
	members[openai.CacheSalt], _ = json.Marshal(salt + own) // a string always encodes
	return members
}
