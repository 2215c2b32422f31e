package export

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/samber/lo"

	"assay/artifacts/internal/course"
	"assay/internal/record"
)

// Observations gives what an attempt observed beside its requests.
type Observations interface {
	Samples(attempt int) ([]record.Sample, error)
	Gauges(attempt int) ([]record.Gauge, error)
}

// traceEvent is one of the Trace Event format. Its times are whole microseconds, so that no rounding can make a part
// of a request stick out of the whole.
type traceEvent struct {
	Name     string         `json:"name"`
	Phase    string         `json:"ph"`
	Process  int            `json:"pid"`
	Thread   int            `json:"tid"`
	Time     int64          `json:"ts"`
	Duration *int64         `json:"dur,omitempty"`
	Args     map[string]any `json:"args,omitempty"`
}

// The phases of an event.
const (
	complete = "X"
	counter  = "C"
	metadata = "M"
)

// tracer writes each attempt as a process. The slices of a thread must nest, so requests that overlap go on
// different threads, called lanes.
type tracer struct {
	out     *bufio.Writer
	err     error
	started bool

	lastID, process int   // processes and threads share their numbers
	origin          int64 // the moment on the attempt's clock that is the trace's zero
	lanes           []int64
}

// WriteTrace writes the attempts in the Trace Event format, which Perfetto opens.
func (r Results) WriteTrace(w io.Writer, attempts []*record.Attempt, timed Timed, observed Observations) error {
	t := &tracer{out: bufio.NewWriter(w)}
	var length int64
	t.write(`{"displayTimeUnit":"ms","traceEvents":[`)
	for i, attempt := range attempts {
		// The time between two clocks is unknown, so the parts of a resumed run lie end to end.
		if i == 0 || attempt.Clock != attempts[i-1].Clock {
			t.origin = attempt.Started - length
		}
		length = max(length, attempt.Ended-t.origin)
		t.begin(attempt, r.Lock.Plan.Cells[attempt.Cell].Label())
		if err := cmp.Or(timed(attempt, t.request), t.counters(attempt.ID, observed)); err != nil {
			return err
		}
	}
	t.write("\n]}\n")
	return cmp.Or(t.err, t.out.Flush())
}

func (t *tracer) write(text string) {
	if t.err == nil {
		_, t.err = t.out.WriteString(text)
	}
}

func (t *tracer) add(event traceEvent) {
	event.Process = t.process
	encoded, err := json.Marshal(event)
	t.err = cmp.Or(t.err, err)
	t.write(lo.Ternary(t.started, ",\n", "\n") + escapeControls(string(encoded)))
	t.started = true
}

func (t *tracer) at(time int64) int64 { return (time - t.origin) / 1000 }

func (t *tracer) slice(thread int, name string, from, to int64, args map[string]any) {
	t.add(traceEvent{
		Name: name, Phase: complete, Thread: thread, Time: t.at(from), Duration: new(t.at(to) - t.at(from)), Args: args,
	})
}

func (t *tracer) name(kind string, thread int, name string) {
	t.add(traceEvent{Name: kind, Phase: metadata, Thread: thread, Args: map[string]any{"name": name}})
}

func (t *tracer) begin(attempt *record.Attempt, cell string) {
	t.lastID++
	t.process, t.lanes = t.lastID, nil
	t.name("process_name", t.process,
		fmt.Sprintf("%s, attempt %d%s", cell, attempt.ID, lo.Ternary(record.IsSetAside(attempt), " (set aside)", "")))
	t.name("thread_name", t.process, "window")
	if attempt.Window == nil {
		return
	}
	start := attempt.Window.Start
	t.slice(t.process, "window", start, attempt.Window.End, nil)
	if attempt.Course != nil && attempt.Course.Stalls != nil {
		for _, stall := range attempt.Course.Stalls.First {
			t.slice(t.process, "stall", start+stall.Start, start+stall.End, nil)
		}
	}
}

// lane takes a thread from one time to another. Requests come in the order of their ends, so the one that was freed
// last leaves the fewest threads in use.
func (t *tracer) lane(from, to int64) (thread int) {
	lane := -1
	for i, busyUntil := range t.lanes {
		if busyUntil <= from && (lane < 0 || busyUntil > t.lanes[lane]) {
			lane = i
		}
	}
	if lane < 0 {
		t.lastID++
		lane, t.lanes = len(t.lanes), append(t.lanes, 0)
		t.name("thread_name", t.lastID, "requests")
	}
	t.lanes[lane] = to
	return t.process + 1 + lane
}

func (t *tracer) request(r *course.Request) error {
	if r.Due == record.Never {
		return nil
	}
	end := max(r.End, r.Due)
	thread, name := t.lane(r.Due, end), "request"
	if r.Outcome != record.OK {
		name = r.Outcome.String()
	} else if r.Phase == record.PhaseWarmup {
		name = "warm-up"
	}
	t.slice(thread, name, r.Due, end, argsOf(r))
	part := func(name string, from, to int64) {
		if r.Due <= from && from < to && to <= end && t.at(from) < t.at(to) {
			t.slice(thread, name, from, to, nil)
		}
	}
	part("unsent", r.Due, r.Sent)
	if len(r.Tokens) > 0 {
		part("to first token", r.Sent, r.Tokens[0])
		part("tokens", r.Tokens[0], r.Tokens[len(r.Tokens)-1])
	} else {
		part("to first byte", r.Sent, r.FirstByte)
	}
	return t.err
}

func argsOf(r *course.Request) map[string]any {
	args := map[string]any{"input_id": r.InputID, "phase": record.PhaseNames[r.Phase]}
	put := func(name string, value any, known bool) {
		if known {
			args[name] = value
		}
	}
	put("error", r.Error, r.Error != "")
	_, ttft, tpot := timesOf(r)
	put("ttft_ms", ttft.Float, ttft.Set)
	put("tpot_ms", tpot.Float, tpot.Set)
	if x := r.Exchange; x != nil {
		put("request_id", x.RequestID, x.RequestID != "")
		put("input_tokens", x.InputTokens, x.InputTokens != record.Unknown)
		put("output_tokens", x.OutputTokens, x.OutputTokens != record.Unknown)
	}
	return args
}

var tracedFields = []string{record.FieldSMMHz, record.FieldTempC, record.FieldPowerW}

func (t *tracer) counters(attempt int, observed Observations) error {
	count := func(name, of string, time int64, value float64) {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			t.add(traceEvent{
				Name: name, Phase: counter, Thread: t.process, Time: t.at(time), Args: map[string]any{of: value},
			})
		}
	}
	samples, err := observed.Samples(attempt)
	if err != nil {
		return err
	}
	for _, sample := range samples {
		if sample.Missing == "" && slices.Contains(tracedFields, sample.Field) {
			count(sample.Field, sample.Device, sample.Time, sample.Value)
		}
	}
	gauges, err := observed.Gauges(attempt)
	for _, gauge := range gauges {
		for i, time := range gauge.Times {
			count(gauge.Series, fmt.Sprint(gauge.Scrape, " replica ", gauge.Replica), time, gauge.Values[i])
		}
	}
	return err
}
