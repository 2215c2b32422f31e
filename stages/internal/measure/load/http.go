package load

import (
	"context"
	"io"

	"assay/internal/fault"
	"assay/internal/record"
	"assay/stages/internal/protocol/http1"
)

// httpCaller makes a plain HTTP request and judges its reply.
type httpCaller struct {
	line
	judge   *judge
	keep    http1.Keep
	output  *output // nil unless replies are compared
	columns map[string]string
	refusal error // why the last reply was too large to judge
}

func newHTTPCallers(config Config) (func(replica int) caller, error) {
	rules, err := newRules(config.Cell)
	if err != nil {
		return nil, err
	}
	routes, err := newRoutes(config, httpSpec(config))
	if err != nil {
		return nil, err
	}
	return func(replica int) caller { return newHTTPCaller(config, &routes[replica], rules) }, nil
}

func newHTTPCaller(config Config, route *route, rules *rules) *httpCaller {
	h := &httpCaller{line: newLine(route, config.Clock), judge: newJudge(rules)}
	h.keep = h.judge.keep
	if config.Compare {
		h.output = newOutput()
		h.keep.Body = h.output
		if h.judge.keep.Body != nil {
			h.keep.Body = io.MultiWriter(h.judge.keep.Body, h.output)
		}
	}
	return h
}

func (h *httpCaller) prepare(t turn) {
	input, exchange := t.open()
	h.exchange, h.columns = exchange, input.Columns
	h.next, h.unfit = h.request(t.id, input.Columns)
	if h.output != nil {
		h.output.reset()
	}
}

func (h *httpCaller) call(ctx context.Context, row *record.Request, deadline int64) {
	h.refusal = nil
	if err := h.do(ctx, row, h.keep, deadline); err != nil && fault.IsBadInput(err) {
		row.Outcome, row.Error, h.refusal = record.Failed, classTooLarge, err
	}
}

func (h *httpCaller) settle(row *record.Request) (*continuation, error) {
	h.client.Tidy()
	if row.Outcome == record.OK {
		h.refusal = h.judge.decide(row)
	}
	h.judge.body.reset()
	if row.Exchange != nil && h.unfit == nil {
		body, _ := fill(h.spec.Body, row.InputID, h.columns) // it was filled before it was sent
		row.Exchange.InputSHA256 = digest([]byte(body))
	}
	if h.output != nil && row.Outcome == record.OK {
		h.output.fill(row.Exchange)
	}
	return nil, h.refusal
}
