package protocol

import (
	"assay/internal/record"
	"assay/stages/internal/measure/workload"
)

// Turn is what a request is to say: a new input, or the next turn of a conversation.
type Turn struct {
	ID        int64
	Source    workload.Source // nil if requests differ by their ids alone
	N         int64           // the input's place in its source
	continues *Continuation
}

// Continuation is a later turn of a conversation.
type Continuation struct {
	id, n  int64
	number int32
	input  workload.Input // its messages begin with the history
}

// Turn gives the turn that goes on with the conversation.
func (c *Continuation) Turn() Turn { return Turn{ID: c.id, N: c.n, continues: c} }

// Number gives the turn's place in its conversation, from 0.
func (t Turn) Number() int32 {
	if t.continues != nil {
		return t.continues.number
	}
	return 0
}

// open makes the turn's input, and an exchange that says where it is from.
func (t Turn) open() (workload.Input, *record.Exchange) {
	input := workload.Input{Row: record.Unknown}
	if t.continues != nil {
		input = t.continues.input
	} else if t.Source != nil {
		input = t.Source.Input(t.N)
	}
	exchange := record.NewExchange()
	exchange.Row, exchange.Turn, exchange.Expected = input.Row, t.Number(), input.Expected
	exchange.OtherRows = input.OtherRows
	if text := input.Text; text != nil {
		exchange.InputTokens, exchange.InputEstimated = text.Tokens, text.Synthetic
	}
	return input, exchange
}
