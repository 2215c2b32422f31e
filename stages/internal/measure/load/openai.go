package load

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"assay/internal/record"
	"assay/stages/internal/measure/workload"
	"assay/stages/internal/protocol/http1"
	"assay/stages/internal/protocol/openai"
)

// maxStreamBytes bounds the memory of all the streams in flight.
const maxStreamBytes = 1 << 30

// The error classes of an openai request that are not the reply's own.
var (
	errStreamsTooLarge = errors.New("stream: those in flight hold over 1 GiB")
	errBreaksBody      = errors.New("input: a column breaks extra_body")
)

// asking is what all the slots of an openai request share.
type asking struct {
	ask openai.Ask // without an input
	// extra is the text of extra_body, if it differs from one input to the next.
	extra     string
	compare   bool
	saltsLaps bool
	heldBytes atomic.Int64
	maxHeld   int64
}

// openAICaller asks for generated text, and times each event of the stream.
type openAICaller struct {
	line
	*asking
	turn  turn
	input workload.Input
	body  bytes.Buffer
	reply openai.Reply
	held  int // its part of heldBytes
}

func newOpenAICallers(config Config) (func(replica int) caller, error) {
	settings := config.Cell.Request.OpenAI
	if settings == nil {
		return nil, errors.New("an openai request has no settings")
	}
	shared := &asking{
		ask: openai.Ask{
			API: settings.API, Model: cmp.Or(config.Model, settings.Model), Members: config.Members,
			Salt: config.CacheSalt,
		},
		compare: config.Compare, saltsLaps: config.SaltsLaps, maxHeld: maxStreamBytes,
	}
	if config.Members == nil {
		shared.ask.Members = openai.Wanted(settings.IgnoreEOS, false)
	}
	var err error
	if extra := expander(config)(settings.ExtraBody.Reveal()); strings.Contains(extra, "${") {
		shared.extra = extra
	} else {
		shared.ask.Extra, err = openai.ParseExtra(extra)
		if err != nil {
			return nil, err
		}
	}
	spec := httpSpec(config)
	spec.Method, spec.Path, spec.Body = http.MethodPost, cmp.Or(spec.Path, openai.Path(settings.API)), ""
	spec.Headers = slices.Insert(spec.Headers, 0,
		map[string]string{"Content-Type": "application/json", "Accept": "text/event-stream"})
	routes, err := newRoutes(config, spec)
	if err != nil {
		return nil, err
	}
	return func(replica int) caller {
		return &openAICaller{line: newLine(&routes[replica], config.Clock), asking: shared}
	}, nil
}

func (o *openAICaller) prepare(t turn) {
	o.turn = t
	o.input, o.exchange = t.open()
	// A data set gives the right answer, not the reasoning that leads to it.
	expects := o.input.Expected != ""
	o.reply.Reset(openai.Keep{Answer: o.input.Next != nil || (o.compare && expects), Generated: o.compare && !expects})
	o.next, o.unfit = o.compose()
}

func (o *openAICaller) compose() (*http1.Request, error) {
	ask := o.ask
	ask.Messages, ask.OutputTokens, ask.Continues = o.input.Messages, o.input.OutputTokens, o.turn.number() > 0
	if o.extra != "" {
		text, err := fill(o.extra, o.turn.id, o.input.Columns)
		if err != nil {
			return nil, err
		}
		ask.Extra, err = openai.ParseExtra(text)
		if err != nil {
			return nil, errBreaksBody
		}
	}
	if o.saltsLaps && ask.Salt != "" && o.input.Lap != 0 {
		ask.Salt += strconv.FormatUint(o.input.Lap, 16)
	}
	ask.Extra = ask.Extra.Over(saltedBy(ask.Salt, o.input.Members))
	o.exchange.AskedInput, o.exchange.AskedOutput = o.input.InputTokens, ask.Length()
	o.body.Reset()
	if ask.Write(&o.body) != nil {
		return nil, errBreaksBody
	}
	request, err := o.request(o.turn.id, o.input.Columns)
	if err != nil {
		return nil, err
	}
	return request.WithBody(o.body.Bytes()), nil
}

func (o *openAICaller) call(ctx context.Context, row *record.Request, deadline int64) {
	_ = o.do(ctx, row, http1.Keep{Body: o}, deadline) // the row has it
}

// Write takes the reply's body as it comes.
func (o *openAICaller) Write(piece []byte) (int, error) {
	if err := o.reply.Feed(piece, openai.Arrival(o.client.Arrival())); err != nil {
		return 0, err
	}
	if held := o.reply.Held(); held != o.held && o.hold(held) > o.maxHeld {
		return 0, errStreamsTooLarge
	}
	return len(piece), nil
}

// hold changes this slot's part of the streams' memory, and gives the whole.
func (o *openAICaller) hold(size int) int64 {
	change := size - o.held
	o.held = size
	return o.heldBytes.Add(int64(change))
}

func (o *openAICaller) settle(row *record.Request) (next *continuation, err error) {
	o.client.Tidy()
	if o.unfit != nil {
		return nil, nil //nolint:nilerr // it fails the row, not the phase
	}
	o.decide(row)
	o.reply.Fill(row.Exchange)
	row.Exchange.InputSHA256 = digest(o.body.Bytes())
	if row.Outcome == record.OK {
		if o.compare {
			o.fillOutput(row.Exchange)
		}
		next = o.turn.follow(o.input, &o.reply)
	}
	o.reply.Reset(openai.Keep{})
	o.hold(0)
	o.next, o.turn, o.input = nil, (turn{}), (workload.Input{})
	if o.body.Cap() > maxIdleBuffer {
		o.body = bytes.Buffer{}
	}
	return next, nil
}

// decide gives the row its outcome. What the server says went wrong is the cause of whatever followed.
func (o *openAICaller) decide(row *record.Request) {
	failure := o.reply.Failure()
	if row.Outcome == record.OK {
		failure = o.reply.Verdict(row.Exchange.AskedOutput, o.ask.Members.Has(openai.IgnoreEOS))
	}
	switch {
	case row.Status >= 300:
		row.Outcome, row.Error = record.Failed, statusClasses[row.Status]
	case failure != nil:
		row.Outcome, row.Error = record.Failed, failure.Error()
	}
}

func (o *openAICaller) fillOutput(x *record.Exchange) {
	text := o.reply.Generated()
	if x.Expected != "" {
		text = o.reply.Answer()
	}
	kept := newOutput()
	_, _ = kept.Write(text) // a hash takes everything
	kept.fill(x)
}
