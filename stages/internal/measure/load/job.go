package load

import (
	"context"
	"errors"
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

// polling is what all the slots of a job share.
type polling struct {
	path, until *condition
	interval    time.Duration
}

// jobCaller submits a job and polls for its end. The last poll's reply is the one that is judged.
type jobCaller struct {
	*httpCaller
	*polling
	base string // the replica's address
	// headers are the submission's, without its Content-Type.
	headers []map[string]string
}

func newJobCallers(config Config) (func(replica int) caller, error) {
	settings := config.Cell.Request.Poll
	if settings == nil {
		return nil, errors.New("a job has no poll block")
	}
	rules, err := newRules(config.Cell)
	if err != nil {
		return nil, err
	}
	shared := &polling{interval: settings.Interval.Std()}
	shared.path, err = newCondition(config.Cell, settings.Path, "poll path")
	if err != nil {
		return nil, err
	}
	shared.until, err = newCondition(config.Cell, settings.Until, "until condition")
	if err != nil {
		return nil, err
	}
	rules.needs = rules.needs.and(shared.path.reads).and(shared.until.reads)
	spec := httpSpec(config)
	routes, err := newRoutes(config, spec)
	if err != nil {
		return nil, err
	}
	var headers []map[string]string
	for _, layer := range spec.Headers {
		layer = maps.Clone(layer)
		maps.DeleteFunc(layer, func(name, _ string) bool { return strings.EqualFold(name, "Content-Type") })
		headers = append(headers, layer)
	}
	return func(replica int) caller {
		return &jobCaller{newHTTPCaller(config, &routes[replica], rules), shared, config.URLs[replica], headers}
	}, nil
}

func (j *jobCaller) call(ctx context.Context, row *record.Request, deadline int64) {
	j.httpCaller.call(ctx, row, deadline)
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

func fail(row *record.Request, class string) { row.Outcome, row.Error = record.Failed, class }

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
	j.httpCaller.call(ctx, &step, deadline)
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
		row.End, row.Outcome, row.Error = now, record.Cancelled, classCancelled
	case now >= deadline:
		row.End, row.Outcome, row.Error = now, record.TimedOut, classUnfinished
	}
	return row.Outcome == record.OK
}
