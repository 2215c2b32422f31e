package figures

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/expr"
	"assay/internal/plan"
	"assay/internal/record"
)

// batching is a second in which the run sent four inferences, the last of which ended a second after it.
func batching() *stored {
	s := &stored{windowMs: 1000, cell: plan.Cell{
		Target:  "it",
		Request: plan.Request{Kind: plan.RequestKServe, KServe: &plan.KServe{Model: "m"}},
		Scrapes: []plan.Scrape{{Name: "s", From: "it", Triton: &plan.Triton{Model: "m"}}},
	}}
	for _, end := range []int64{500, 600, 700, 2000} {
		s.request(end-500, end-500, end, record.OK).Extracted = []record.Named{{Name: "chunks", Value: 1}}
	}
	return s
}

// served adds readings of the model m, which has by then served so many requests: two before the window,
// two after it, and the rest in it. Each waited 10 ms and shared a run of 100 ms with three others.
// -1 is a failed reading.
func (s *stored) served(counts ...float64) *stored {
	for i, n := range counts {
		row := record.Counter{Time: int64(i), Scrape: "s", Moment: record.MomentDuring}
		if i < 2 {
			row.Moment = record.MomentBefore
		} else if i >= len(counts)-2 {
			row.Moment = record.MomentAfter
		}
		if n < 0 {
			row.Missing = "status 400"
			s.counters = append(s.counters, row)
			continue
		}
		for field, each := range map[string]float64{
			record.TritonInferences: 1, record.TritonExecutions: 0.25, record.TritonSuccesses: 1,
			record.TritonSuccessNs: 120e6,
			record.TritonQueued:    1, record.TritonQueueNs: 10e6, record.TritonComputed: 1,
			record.TritonComputeNs: 100e6,
			record.TritonBatches:   0.25, record.TritonBatchComputeNs: 25e6,
		} {
			row.Series, row.Value = "m/1/"+field, n*each
			s.counters = append(s.counters, row)
		}
	}
	return s
}

func TestTritonsFigures(t *testing.T) {
	c := batching().served(8, 8, 10, 12, 12).compute(t)
	for name, want := range map[string]float64{
		"batch_mean": 4, "triton_requests": 4, "triton_executions": 1, "triton_failures": 0,
		"triton_foreign_requests": 0,
		"triton_queue_mean_ms":    10, "triton_compute_mean_ms": 100, "triton_execution_mean_ms": 100,
		"triton_request_mean_ms": 120,
		"triton_busy_s":          0.1, "triton_busy_share": 0.05, "triton_inferences_per_s": 2,
		"triton_concurrency_inferred": 0.24,
	} {
		c.is(name, want)
	}
	c.says("batch_mean", "")
	c.says("triton_concurrency_inferred", "inferred by Little's law")
}

func TestTritonsCountersThatAreNotTheRunsGiveNoNumber(t *testing.T) {
	for _, c := range []struct {
		counts []float64
		reason string
	}{
		{[]float64{8, 8, 4, 4}, "as after a reload"},
		{[]float64{1, 1, 0, 5, 5}, "as after a reload"}, // it climbed back to just the right count
		{[]float64{1, 1, 3, 3}, "counted less"},
		{[]float64{8, 8, 13, 13}, "not the window's"},
		{[]float64{7, 8, 12, 12}, "not the window's"},
		{[]float64{8, 8, 12, 13}, "not the window's"},
		{[]float64{8, 8, -1, -1}, "status 400"},
	} {
		computed := batching().served(c.counts...).compute(t)
		for _, name := range []string{"batch_mean", "triton_failures", "triton_queue_mean_ms", "triton_busy_s"} {
			computed.isNull(name, c.reason)
		}
		if _, null := computed.Scope["scrape"].(map[string]any)["s"].(map[string]any)["delta"].(expr.Null); !null {
			t.Errorf("%v: delta has a value", c.counts)
		}
	}
	s := batching().served(8, 8, 16, 17)
	s.cell.Scrapes[0].Triton.AllowForeign = true
	c := s.compute(t)
	c.is("triton_foreign_requests", 5)
	c.says("batch_mean", "not the run's")
}

func TestTritonBehindAnotherServer(t *testing.T) {
	behind := func(from string, counts ...float64) computed {
		s := batching().served(counts...)
		s.cell.Request, s.cell.Scrapes[0].Triton = plan.Request{Kind: plan.RequestJob}, &plan.Triton{
			InferencesFrom: from,
		}
		return s.compute(t)
	}
	behind("chunks", 0, 0, -1, 4, 4).is("triton_foreign_requests", 0)
	behind("chunks", 0, 0, 6, 6).is("triton_foreign_requests", 2)
	behind("", 0, 0, 6, 6).says("batch_mean", "could not be checked")
	behind("", 0, 0, 6, 6).isNull("triton_foreign_requests", "not known")
	behind("", 0, 0, -1, 6, 6).isNull("batch_mean", "cannot be ruled out")

	rise := modelCounts{"ensemble": {record.TritonSuccesses: 1}, "part": {record.TritonSuccesses: 1}, "unused": {}}
	if _, whyNot := rise.onlyUsed(); whyNot != `the models ["ensemble" "part"] were all used; give the scrape a model` {
		t.Error(whyNot)
	}
}

func TestTritonsTimesAreHeldAgainstTheClients(t *testing.T) {
	s := batching().served(0, 0, 4, 4)
	for i := range s.counters {
		if s.counters[i].Series == "m/1/"+record.TritonQueueNs {
			s.counters[i].Value *= 1e6
		}
	}
	c := s.compute(t)
	c.isNull("triton_queue_mean_ms", "cannot be true")
	c.is("batch_mean", 4)
}

func TestAProbeSpeaksForAllReplicas(t *testing.T) {
	s := stored{windowMs: 1, cell: plan.Cell{Probes: []plan.Probe{{Name: "p"}}}}
	for replica, status := range []float64{401, 200, 401} {
		ok := record.Counter{Scrape: record.ProbeScrape("p"), Replica: int32(replica), Series: record.ProbeOK}
		if status == 401 {
			ok.Value = 1
		}
		s.counters = append(s.counters, ok,
			record.Counter{Scrape: ok.Scrape, Replica: ok.Replica, Series: record.ProbeStatus, Value: status})
	}
	want := map[string]any{
		"p": map[string]any{
			"ok": false, "failed": 1.0, "replicas": 3.0,
			"status": expr.Null{Reason: "replica 1 answered 200, and another 401"},
		},
	}
	if diff := cmp.Diff(want, s.compute(t).Scope["probe"]); diff != "" {
		t.Error(diff)
	}
}

func TestACorpusCountsTheTokensOfSuccessesInTheWindow(t *testing.T) {
	s := stored{windowMs: 2000, cell: plan.Cell{Request: plan.Request{Corpus: &plan.Corpus{}}}}
	s.request(0, 0, 10, record.OK).Exchange = &record.Exchange{InputTokens: 100}
	s.request(0, 0, 20, record.Failed).Exchange = &record.Exchange{InputTokens: 7}
	s.request(0, 0, 2500, record.OK).Exchange = &record.Exchange{InputTokens: 40}
	c := s.compute(t)
	c.is("input_tokens_total", 140)
	c.is("input_tokens_mean", 70)
	c.is("input_tokens_per_s", 50)
	s.request(0, 0, 30, record.OK).Exchange = record.NewExchange()
	s.compute(t).isNull("input_tokens_per_s", "tokens_column")
}
