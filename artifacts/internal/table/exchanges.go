package table

import (
	"slices"

	"github.com/apache/arrow/go/v17/arrow"

	"assay/internal/plan"
	"assay/internal/record"
)

// RequestsOf gives the requests table of a plan's run. Only a run that can fill the columns of an
// exchange has them, so that plain HTTP at full speed does not pay for them.
func RequestsOf(p *plan.Plan) Table[record.Request] {
	if slices.ContainsFunc(p.Cells, func(c plan.Cell) bool { return len(c.Classes) > 0 }) {
		return requestsOfMixes
	}
	if slices.ContainsFunc(p.Measures, func(m plan.Measure) bool { return m.Match != nil }) ||
		slices.ContainsFunc(p.Cells, func(c plan.Cell) bool { return c.HasInputs() }) {
		return requestsWithExchanges
	}
	return Requests
}

var requestsWithExchanges = func() Table[record.Request] {
	type row = *record.Exchange
	count := func(name string, at func(*row) *int64) column[row] {
		return nullable(name, int64Type, record.Unknown, at)
	}
	text := func(name string, at func(*row) *string) column[row] { return nullable(name, stringType, "", at) }
	columns := append(slices.Clone(Requests.columns), turn())
	for _, c := range []column[row]{
		count("row", func(r *row) *int64 { return &(*r).Row }),
		count("asked_input_tokens", func(r *row) *int64 { return &(*r).AskedInput }),
		count("asked_output_tokens", func(r *row) *int64 { return &(*r).AskedOutput }),
		count("input_tokens", func(r *row) *int64 { return &(*r).InputTokens }),
		count("output_tokens", func(r *row) *int64 { return &(*r).OutputTokens }),
		count("cached_tokens", func(r *row) *int64 { return &(*r).CachedTokens }),
		count("reasoning_tokens", func(r *row) *int64 { return &(*r).ReasoningTokens }),
		required("input_estimated", boolType, func(r *row) *bool { return &(*r).InputEstimated }),
		required("output_estimated", boolType, func(r *row) *bool { return &(*r).OutputEstimated }),
		text("finish_reason", func(r *row) *string { return &(*r).FinishReason }),
		text("server_error", func(r *row) *string { return &(*r).ServerError }),
		text("input_sha256", func(r *row) *string { return &(*r).InputSHA256 }),
		text("output_sha256", func(r *row) *string { return &(*r).OutputSHA256 }),
		text("output", func(r *row) *string { return &(*r).Output }),
		text("expected", func(r *row) *string { return &(*r).Expected }),
		optional(required("impatient", boolType, func(r *row) *bool { return &(*r).Impatient })),
		optional(text("request_id", func(r *row) *string { return &(*r).RequestID })),
		optional(count("session", func(r *row) *int64 { return &(*r).Session })),
		optional(nullable("session_turns", int64Type, 0, func(r *row) *int64 { return &(*r).SessionTurns })),
		optional(count("follows", func(r *row) *int64 { return &(*r).Follows })),
		optional(nullable("pause_ns", int64Type, 0, func(r *row) *int64 { return &(*r).Pause })),
		optional(nullable("prefix_group", int32Type, 0, func(r *row) *int32 { return &(*r).PrefixGroup })),
	} {
		columns = append(columns, column[record.Request]{
			field: c.field, optional: c.optional,
			encode: func(rows []record.Request) arrow.Array { return c.encode(exchanges(rows)) },
			decode: func(stored arrow.Array) func(piece[record.Request]) {
				fillPiece := c.decode(stored)
				return func(p piece[record.Request]) { fillPiece(with(p, exchanges(p.rows))) }
			},
		})
	}
	return newTable(Requests.Name, columns...).hosted(Requests.host)
}()

var requestsOfMixes = newTable(Requests.Name, append(slices.Clone(requestsWithExchanges.columns),
	nullable("class", stringType, "", func(r *record.Request) *string { return &r.Class }))...).hosted(Requests.host)

// exchanges gives a blank one for each row that has none.
func exchanges(rows []record.Request) []*record.Exchange {
	all, blank := make([]*record.Exchange, len(rows)), record.NewExchange()
	for i := range rows {
		all[i] = rows[i].Exchange
		if all[i] == nil {
			all[i] = blank
		}
	}
	return all
}

// turn is null in the rows that have no exchange.
// Reading it makes those of the others, so it comes before their columns.
func turn() column[record.Request] {
	c := nullable("turn", int32Type, record.Unknown, func(turn *int32) *int32 { return turn })
	return column[record.Request]{
		field: c.field,
		encode: func(rows []record.Request) arrow.Array {
			turns := slices.Repeat([]int32{record.Unknown}, len(rows))
			for i := range rows {
				if rows[i].Exchange != nil {
					turns[i] = rows[i].Exchange.Turn
				}
			}
			return c.encode(turns)
		},
		decode: func(stored arrow.Array) func(piece[record.Request]) {
			fillTurns := c.decode(stored)
			return func(p piece[record.Request]) {
				turns := make([]int32, len(p.rows))
				fillTurns(with(p, turns))
				for i, turn := range turns {
					row := &p.rows[i]
					row.Exchange = nil
					if turn != record.Unknown {
						row.Exchange = &record.Exchange{Turn: turn, Session: record.Unknown, Follows: record.Unknown}
					}
				}
			}
		},
	}
}
