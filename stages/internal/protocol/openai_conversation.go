package protocol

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

// follow gives the turn after one that said an input and got a reply, or nil if that was the last.
func (t Turn) follow(said workload.Input, reply *openai.Reply) *Continuation {
	if said.Next == nil {
		return nil
	}
	next := *said.Next
	answer := inHistory(string(reply.Answer()), reply.ToolCalls(), t.Number())
	next.Messages = slices.Concat(said.Messages, []workload.Message{answer}, next.Messages)
	next.InputTokens = record.Unknown // the answer's length was nobody's choice
	if next.Columns == nil {
		next.Columns = said.Columns
	}
	return &Continuation{id: t.ID + record.TurnStride, n: t.N, number: t.Number() + 1, input: next}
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
