package compare

import (
	"testing"

	"assay/internal/metric"
	"assay/internal/record"
)

func (r Run) with(name string, median float64) Run {
	r.Results.Cells[0].Metrics[name] = record.Figure{Median: &median}
	return r
}

func TestABusierMachineExplainsOnlyWhatItCould(t *testing.T) {
	const busier = "The machine was busier in the "
	quiet := func(ms float64) Run {
		return runOf(around(ms)).with(metric.HostOtherCPU, 1).with(metric.HostStolen, 0).with(metric.HostReference, 2)
	}
	for name, c := range map[string]struct {
		before, after Run
		verdict, says string
	}{
		"a neighbour": {quiet(100), quiet(160).with(metric.HostOtherCPU, 45), Inconclusive,
			busier + "new run"},
		"a neighbour before": {quiet(160).with(metric.HostOtherCPU, 45), quiet(100), Inconclusive,
			busier + "old run"},
		"the opening sentence": {quiet(100), quiet(160).with(metric.HostOtherCPU, 45), Inconclusive,
			"%), but the machine was busier in the new run"},
		"stolen time": {quiet(100), quiet(130).with(metric.HostStolen, 20), Inconclusive, "stolen time of"},
		"a slower core": {quiet(100), quiet(130).with(metric.HostReference, 2.6), Inconclusive,
			"reference work"},
		"too small a neighbour":  {quiet(100), quiet(300).with(metric.HostOtherCPU, 20), Differs, "other processes"},
		"on the other side":      {quiet(100).with(metric.HostOtherCPU, 45), quiet(160), Differs, "worse"},
		"an old run cannot tell": {runOf(around(100)), quiet(160).with(metric.HostOtherCPU, 45), Differs, "worse"},
		"no change":              {quiet(100), quiet(100).with(metric.HostOtherCPU, 45), Reproduced, "other processes"},
		"only pressure": {
			quiet(100).with(metric.HostPressure, 1), quiet(160).with(metric.HostPressure, 90), Differs, "CPU pressure",
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, Runs(c.before, c.after, Options{}), c.verdict, c.says) })
	}
}

func TestATailFromTooFewRequestsBlocksNoVerdict(t *testing.T) {
	const tail = "latency_p99_ms"
	tailed := func(requests, factor float64, judged ...string) Run {
		r := runOf(around(100)).with(tail, 200)
		r.Lock.Judged["serve"] = judged
		for i, value := range []float64{100, 150, 200, 200, 270, 400} {
			r.Results.Attempts[i].Metrics[tail] = record.Value{Number: new(value * factor)}
			r.Results.Attempts[i].Metrics[metric.RequestsOK] = record.Value{Number: &requests}
		}
		return r
	}
	thin, full := tailed(100, 1, latency, tail), tailed(400, 1, latency, tail)
	expect(t, Runs(thin, thin, Options{}), Reproduced, "leaves out 1 figure", "left out", `"left_out":[{`)
	expect(t, Runs(full, full, Options{}), Inconclusive, `"left_out":[]`)
	expect(t, Runs(thin, thin, Options{}), Reproduced, "Apart from 1 tail percentile")
	expect(t, Runs(thin, tailed(100, 1.9), Options{}), Inconclusive, `"left_out":[]`)
	expect(t, Runs(thin, tailed(100, 10), Options{}), Differs)
	expect(t, Runs(tailed(100, 1, tail), thin, Options{}), Inconclusive)
}
