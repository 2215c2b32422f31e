package protocol

import (
	"context"
	"maps"
	"regexp"
	"strings"
	"time"

	"assay/internal/record"
	"assay/stages/internal/protocol/http1"
)

// The error classes of a job.
const (
	classNoPath     = "poll: the submission's reply gives no path"
	classElsewhere  = "poll: the path is not on this server"
	classNoVerdict  = "until is neither true nor false"
	classUnfinished = "job: not finished within the timeout"
)

// jobProtocol submits a job and polls for its end. The last poll's reply is the one that is judged.
type jobProtocol struct {
	submit      httpProtocol
	urls        []string
	path, until *condition
	interval    time.Duration
	// headers are the submission's, without its Content-Type.
	headers []map[string]string
}

func newJob(config Config) (Protocol, error) {
	settings, spec := config.Cell.Request.Poll, httpSpec(config)
	routes, err := newJudgedRoutes(config, spec)
	if err != nil {
		return nil, err
	}
	p := &jobProtocol{submit: httpProtocol{routes}, urls: config.URLs, interval: settings.Interval.Std()}
	p.path, err = newCondition(config.Cell, settings.Path, "poll path")
	if err != nil {
		return nil, err
	}
	p.until, err = newCondition(config.Cell, settings.Until, "until condition")
	if err != nil {
		return nil, err
	}
	routes.rules.needs = routes.rules.needs.and(p.path.reads).and(p.until.reads)
	for _, layer := range spec.Headers {
		layer = maps.Clone(layer)
		maps.DeleteFunc(layer, func(name, _ string) bool { return strings.EqualFold(name, "Content-Type") })
		p.headers = append(p.headers, layer)
	}
	return p, nil
}

func (p *jobProtocol) NewCaller(replica int) Caller {
	return &jobCaller{p.submit.newCaller(replica), p, p.urls[replica]}
}

type jobCaller struct {
	*httpCaller
	*jobProtocol
	base string // the replica's address
}

func (j *jobCaller) Call(ctx context.Context, row *record.Request, deadline int64) {
	j.httpCaller.Call(ctx, row, deadline)
	if row.Outcome != record.OK {
		return
	}
	submission := j.next
	defer func() { j.next = submission }()
	j.next = j.pollFor(row)
	if j.next == nil {
		return
	}
	for j.poll(ctx, row, deadline); row.Outcome == record.OK && !j.finished(row); j.poll(ctx, row, deadline) {
		if !j.pause(ctx, row, deadline) {
			return
		}
	}
}

// pollFor reads the submission's reply. It gives nil once it has failed the row.
func (j *jobCaller) pollFor(row *record.Request) *http1.Request {
	if row.Status/100 != 2 {
		fail(row, statusClasses[row.Status])
		return nil
	}
	var path string
	var err error
	if j.path.json {
		j.judge.body.quoteLongIntegers()
	}
	j.refusal = j.judge.withRoom(row, j.path, func() {
		reply, _ := j.judge.reply(row.Status, j.path.reads)
		path, err = j.path.Text(j.path.on(reply))
	})
	if j.refusal != nil {
		return nil
	}
	// A Location header may hold the whole address. No other server is ever asked.
	path = strings.TrimPrefix(path, j.base)
	if hasScheme.MatchString(path) {
		fail(row, classElsewhere)
		return nil
	}
	if err != nil || path == "" {
		fail(row, classNoPath)
		return nil
	}
	headers, _ := fillHeaders(j.headers, row.InputID, j.columns) // the submission had the same
	request, err := http1.NewRequest(j.server, http1.Spec{Path: "/" + strings.TrimPrefix(path, "/"), Headers: headers})
	if err != nil {
		fail(row, classNoPath)
	}
	return request
}

var hasScheme = regexp.MustCompile(`^\w+://`)

// poll makes the row end with one more exchange.
func (j *jobCaller) poll(ctx context.Context, row *record.Request, deadline int64) {
	j.client.Tidy()
	j.judge.body.reset()
	if j.output != nil {
		j.output.reset()
	}
	step := record.Request{InputID: row.InputID, Sent: j.clock.Now()}
	j.httpCaller.Call(ctx, &step, deadline)
	row.End, row.Status, row.Outcome, row.Error = step.End, step.Status, step.Outcome, step.Error
	row.ReplyBytes, row.NewConnection = row.ReplyBytes+step.ReplyBytes, row.NewConnection || step.NewConnection
}

// finished reports whether polling is over, for better or worse.
func (j *jobCaller) finished(row *record.Request) bool {
	var holds, badJSON bool
	var err error
	j.refusal = j.judge.withRoom(row, j.until, func() {
		var reply map[string]any
		reply, badJSON = j.judge.reply(row.Status, j.until.reads)
		holds, err = j.until.Bool(j.until.on(reply))
	})
	switch {
	case j.refusal != nil || holds:
	case row.Status >= 400:
		fail(row, statusClasses[row.Status])
	case err != nil && badJSON:
		fail(row, classNotJSON)
	case err != nil:
		fail(row, classNoVerdict)
	default:
		return false
	}
	return true
}

// pause waits out the interval, and reports whether there is time for another poll.
func (j *jobCaller) pause(ctx context.Context, row *record.Request, deadline int64) bool {
	if wait := min(j.interval, time.Duration(deadline-j.clock.Now())); wait > 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	switch now := j.clock.Now(); {
	case ctx.Err() != nil:
		row.End, row.Outcome, row.Error = now, record.Cancelled, ClassCancelled
	case now >= deadline:
		row.End, row.Outcome, row.Error = now, record.TimedOut, classUnfinished
	}
	return row.Outcome == record.OK
}
