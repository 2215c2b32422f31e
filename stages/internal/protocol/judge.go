package protocol

import (
	"encoding/json"
	"maps"
	"math"
	"strconv"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/gjson"

	"assay/internal/expr"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/stages/internal/protocol/http1"
	"assay/stages/internal/protocol/jsontext"
)

// The error classes of a whole reply that is not a success, besides its status.
const (
	classNotOK     = "ok is false"
	classUndecided = "ok is neither true nor false"
	classNotJSON   = "reply: not JSON"
	classTooLarge  = "reply: too large to keep"
)

// Decoded JSON can take a hundred times its text's memory, so few long replies are decoded at once.
const (
	shortJSON     = 8 << 10
	decodesAtOnce = 4
)

var statusClasses = func() (classes [1000]string) {
	for status := range classes {
		classes[status] = "status " + strconv.Itoa(status)
	}
	return classes
}()

// rules say what makes a reply a success and what to take from it. All slots share them.
type rules struct {
	ok *condition // nil for any 2xx
	// needs is what the slots must keep of a reply.
	needs     reads
	extracts  []plan.Extract
	keptBytes atomic.Int64
	decoding  chan struct{} // holds a token for each long reply being decoded
}

// reads says which parts of a reply are read, besides its status.
type reads struct{ headers, body, json bool }

func (r reads) and(other reads) reads {
	return reads{r.headers || other.headers, r.body || other.body, r.json || other.json}
}

// condition is an expression on a reply.
type condition struct {
	*expr.Program
	reads
	scope expr.Scope
}

func newCondition(cell *plan.Cell, source plan.Expr, what string) (*condition, error) {
	p, err := expr.Compile(source)
	if err != nil {
		return nil, fault.BadInputf("the request's %s: %w", what, err)
	}
	return &condition{
		p, reads{p.Reads("reply", "headers"), p.Reads("reply", "body"), p.Reads("reply", "json")}, expr.CellScope(cell),
	}, nil
}

func (c *condition) on(reply map[string]any) expr.Scope {
	scope := maps.Clone(c.scope)
	scope["reply"] = reply
	return scope
}

func newRules(cell *plan.Cell) (r *rules, err error) {
	r = &rules{extracts: cell.Request.Extract, decoding: make(chan struct{}, decodesAtOnce)}
	r.needs.body = len(r.extracts) > 0
	if cell.Request.OK != nil {
		r.ok, err = newCondition(cell, *cell.Request.OK, "ok condition")
		if err != nil {
			return nil, err
		}
		r.needs = r.needs.and(r.ok.reads)
	}
	return r, nil
}

// judge applies the rules to one slot's replies, keeping only the parts that they read.
type judge struct {
	*rules
	keep http1.Keep
	body keptBody

	// A condition on the status alone is evaluated only when the status changes.
	lastStatus int16
	lastClass  string
}

func newJudge(r *rules) *judge {
	j := &judge{rules: r, body: keptBody{total: &r.keptBytes}}
	if r.needs.headers {
		j.keep.Headers = map[string]string{}
	}
	if r.needs.body || r.needs.json {
		j.keep.Body = &j.body
	}
	return j
}

// decide completes the row of a reply that arrived whole. Its error ends the phase.
func (j *judge) decide(row *record.Request) error {
	if row.Status != j.lastStatus || (j.ok != nil && j.ok.reads != reads{}) {
		if err := j.withRoom(row, j.ok,
			func() { j.lastStatus, j.lastClass = row.Status, j.objection(row.Status) }); err != nil {
			return err
		}
	}
	if j.lastClass != "" {
		row.Outcome, row.Error = record.Failed, j.lastClass
	} else if len(j.extracts) > 0 {
		row.Extracted = j.extract(row.Extracted)
	}
	return nil
}

// withRoom evaluates a condition, which may be nil, once there is room to decode the reply. Its error ends the phase.
func (j *judge) withRoom(row *record.Request, c *condition, evaluate func()) error {
	if c != nil && c.json && len(j.body.bytes) > shortJSON {
		if err := j.body.checkDecodable(); err != nil {
			row.Outcome, row.Error = record.Failed, classTooLarge
			return err
		}
		j.decoding <- struct{}{}
		defer func() { <-j.decoding }()
	}
	evaluate()
	return nil
}

// objection gives the error class of a reply, or nothing for a success.
func (j *judge) objection(status int16) string {
	is2xx := status/100 == 2
	if j.ok == nil && is2xx {
		return ""
	}
	if j.ok == nil {
		return statusClasses[status]
	}
	reply, badJSON := j.reply(status, j.ok.reads)
	holds, err := j.ok.Bool(j.ok.on(reply)) // the error may quote the reply, so it is not recorded
	switch {
	case holds:
		return ""
	case !is2xx:
		return statusClasses[status]
	case err == nil:
		return classNotOK
	case badJSON:
		return classNotJSON
	}
	return classUndecided
}

func (j *judge) reply(status int16, parts reads) (reply map[string]any, badJSON bool) {
	reply = map[string]any{"status": float64(status)}
	if parts.headers {
		headers := make(map[string]any, len(j.keep.Headers))
		for name, value := range j.keep.Headers {
			headers[name] = value
		}
		reply["headers"] = headers
	}
	if parts.body {
		reply["body"] = string(j.body.bytes)
	}
	if parts.json {
		var document any
		badJSON = json.Unmarshal(j.body.text(), &document) != nil
		if badJSON {
			document = expr.Null{Reason: "the reply is not JSON"}
		}
		reply["json"] = document
	}
	return reply, badJSON
}

func (j *judge) extract(to []record.Named) []record.Named {
	text := j.body.text()
	if !jsontext.Valid(text) {
		return to
	}
	document := unsafe.String(unsafe.SliceData(text), len(text)) // only numbers outlive the call
	for _, extract := range j.extracts {
		if value, ok := number(gjson.Get(document, extract.Path)); ok {
			to = append(to, record.Named{Name: extract.Name, Value: value})
		}
	}
	return to
}

// number also takes a number in a string, which is how Protocol Buffers spell 64-bit integers in JSON.
func number(found gjson.Result) (float64, bool) {
	value, ok := found.Num, found.Type == gjson.Number
	if found.Type == gjson.String {
		parsed, err := strconv.ParseFloat(found.Str, 64)
		value, ok = parsed, err == nil
	}
	return value, ok && !math.IsNaN(value) && !math.IsInf(value, 0)
}
