package figures

import (
	"cmp"
	"fmt"

	"assay/internal/expr"
	"assay/internal/metric"
	"assay/internal/plan"
	"assay/internal/record"
)

// ownTraffic is what the run itself asked of a server, to hold that server's counters against.
type ownTraffic struct {
	onePass
	// span is the window with its drain, which is what the counters cover.
	span      record.Window
	ok, sent  float64
	slowestNs int64
	extracted map[string]struct{ sum, replies float64 }
}

func newOwnTraffic(window record.Window) *ownTraffic {
	return &ownTraffic{span: window, extracted: map[string]struct{ sum, replies float64 }{}}
}

func (o *ownTraffic) add(row *record.Request, _ bool) {
	if row.Sent == record.Never {
		return
	}
	o.span.End, o.slowestNs = max(o.span.End, row.End), max(o.slowestNs, row.End-row.Sent)
	o.sent++
	if row.Outcome == record.OK {
		o.ok++
		for _, item := range row.Extracted {
			total := o.extracted[item.Name]
			total.sum, total.replies = total.sum+item.Value, total.replies+1
			o.extracted[item.Name] = total
		}
	}
}

func (*ownTraffic) report(values) {}

// triton turns one scrape of Triton's statistics into figures, or into the reason why they would be wrong.
type triton struct {
	tritonCounters
	plan.Triton
	own    *ownTraffic
	direct bool // each of the run's requests is one of the model's
}

func newTriton(cell *plan.Cell, scrape plan.Scrape, own *ownTraffic) *triton {
	asked := cell.Request.KServe
	return &triton{
		tritonCounters{}, *scrape.Triton, own,
		asked != nil && scrape.From == cell.Target && asked.Model == scrape.Triton.Model,
	}
}

// tritonVerdict says how far the counters can be trusted.
type tritonVerdict struct {
	rise           map[string]float64
	foreign        record.Value
	whyNot, caveat string
}

func (t *triton) judge() tritonVerdict {
	rise, whyNot := t.rise(t.Model)
	if whyNot != "" {
		return tritonVerdict{foreign: missing(whyNot), whyNot: whyNot}
	}
	lacking, beyond, checked := t.against(rise.window)
	switch {
	case lacking > 0:
		whyNot = "the inference server counted less than the run asked of it, as after a reload; " +
			"or it counts late, and needs a longer settle"
	case rise.unwatched && !checked:
		whyNot = "a reading of the statistics failed in the window, so a reload cannot be ruled out"
	}
	v := tritonVerdict{rise: rise.window, foreign: number(beyond + rise.idle), whyNot: whyNot}
	switch foreign := beyond+rise.idle > 0; {
	case whyNot != "":
		v.foreign = missing(whyNot)
	case foreign && t.AllowForeign:
		v.caveat = "The inference server's counters include traffic that was not the run's."
	case foreign:
		v.whyNot = "the inference server counted traffic that was not the window's; " +
			"allow_foreign gives the figures anyway"
	case !checked:
		v.foreign = missing(
			"none was seen while the run was idle, but the run's own share of the window's is not known")
		v.caveat = "The inference server's counters could not be checked against the run's own requests, " +
			"and include any other client's."
	}
	return v
}

// against gives how far the counters are below the least and above the most that the run can have caused.
func (t *triton) against(rise map[string]float64) (lacking, beyond float64, checked bool) {
	caused := t.own.extracted[t.InferencesFrom]
	switch {
	case t.InferencesFrom != "":
		// The response cache answers without an inference, and a failed request says nothing of what it caused.
		if rise[record.TritonCacheHits] > 0 {
			return 0, 0, false
		}
		lacking = max(0, caused.sum-rise[record.TritonInferences])
		checked = caused.replies == t.own.sent
		if checked {
			beyond = max(0, rise[record.TritonInferences]-caused.sum)
		}
	case t.direct:
		answered := rise[record.TritonSuccesses] + rise[record.TritonFailures]
		lacking, beyond, checked = max(0, t.own.ok-answered), max(0, answered-t.own.sent), true
	}
	return lacking, beyond, checked
}

func (t *triton) scope() map[string]any {
	noGauges := expr.Null{Reason: "Triton's statistics are all counters; read delta"}
	scope := map[string]any{"mean": noGauges, "after": noGauges}
	v := t.judge()
	scope["delta"] = (expr.Null{Reason: v.whyNot})
	if v.whyNot == "" {
		delta := map[string]any{}
		for field, rise := range v.rise {
			delta[field] = rise
		}
		scope["delta"] = delta
	}
	return scope
}

func (t *triton) report(all values) {
	v := t.judge()
	rise, spanS := v.rise, seconds(t.own.span)
	meanMs := func(ns, count string) record.Value {
		return share(rise[ns]/1e6, rise[count], "the inference server timed none")
	}
	busyS := number(rise[record.TritonBatchComputeNs] / 1e9)
	if rise[record.TritonBatches] == 0 && rise[record.TritonExecutions] > 0 {
		busyS = missing("the inference server gives no batch_stats")
	}
	counts := values{
		metric.BatchMean: share(rise[record.TritonInferences], rise[record.TritonExecutions],
			"the model did not run"),
		metric.TritonRequests:       number(rise[record.TritonSuccesses]),
		metric.TritonFailures:       number(rise[record.TritonFailures]),
		metric.TritonInferences:     number(rise[record.TritonInferences]),
		metric.TritonInferencesPerS: share(rise[record.TritonInferences], spanS, noLength),
		metric.TritonExecutions:     number(rise[record.TritonExecutions]),
	}
	times := values{
		metric.TritonRequestMean:   meanMs(record.TritonSuccessNs, record.TritonSuccesses),
		metric.TritonQueueMean:     meanMs(record.TritonQueueNs, record.TritonQueued),
		metric.TritonComputeMean:   meanMs(record.TritonComputeNs, record.TritonComputed),
		metric.TritonExecutionMean: meanMs(record.TritonBatchComputeNs, record.TritonBatches),
		metric.TritonBusy:          busyS,
		metric.TritonBusyShare:     quotient(busyS, number(spanS*float64(len(t.tritonCounters))), noLength),
		metric.TritonConcurrency: with(share(rise[record.TritonSuccessNs]/1e9, spanS, noLength),
			"Requests inside the inference server are inferred by Little's law, and were not observed."),
	}
	put := func(figures values, whyNot string) {
		for name, value := range figures {
			all[name] = with(value, v.caveat)
			if whyNot != "" {
				all[name] = missing(whyNot)
			}
		}
	}
	put(counts, v.whyNot)
	if v.caveat == "" {
		v.whyNot = cmp.Or(v.whyNot, t.absurd(times))
	}
	put(times, v.whyNot)
	all[metric.TritonForeign] = v.foreign
}

// absurd says why the server's times cannot be true, if a mean of them is far above the slowest request
// that it is part of. The allowance is for a server that stops its clock after it has replied.
func (t *triton) absurd(times values) string {
	const allowance = 2
	for _, name := range []string{
		metric.TritonRequestMean, metric.TritonQueueMean, metric.TritonComputeMean, metric.TritonExecutionMean,
	} {
		if mean := times[name].Number; mean != nil && t.own.ok == t.own.sent &&
			*mean > allowance*milliseconds(t.own.slowestNs) {
			return fmt.Sprintf("the inference server's times cannot be true: its %s is far above the slowest request",
				name)
		}
	}
	return ""
}
