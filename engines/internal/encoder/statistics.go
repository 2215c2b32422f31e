package encoder

import (
	"fmt"
	"net/http"

	"assay/engines/internal/encoder/batcher"
	"assay/engines/internal/reply"
	"assay/internal/kserve"
)

func sum(tallies ...batcher.Tally) (total kserve.StatisticDuration) {
	for _, tally := range tallies {
		total.Count += tally.Count
		total.NS += uint64(tally.Time)
	}
	return total
}

func (e *Engine) statistics() kserve.Statistics {
	s := e.batcher.Stats()
	entry := kserve.ModelStatistics{
		Name: e.name, Version: modelVersion, Inferences: s.Rows, Executions: s.Runs(),
		Requests: kserve.RequestStatistics{
			Success: sum(s.Succeeded), Fail: sum(s.Rejected, s.Cancelled, s.Failed), Queue: sum(s.Queue),
			ComputeInput: sum(s.Compute.Input), ComputeInfer: sum(s.Compute.Infer),
			ComputeOutput: sum(s.Compute.Output),
		},
		Batches: []kserve.BatchStatistics{},
	}
	if !s.Last.IsZero() {
		entry.LastInference = uint64(s.Last.UnixMilli())
	}
	for size, runs := range s.Batches {
		if runs.Infer.Count > 0 {
			entry.Batches = append(entry.Batches, kserve.BatchStatistics{
				Size: uint64(size), ComputeInput: sum(runs.Input), ComputeInfer: sum(runs.Infer),
				ComputeOutput: sum(runs.Output),
			})
		}
	}
	return kserve.Statistics{Models: []kserve.ModelStatistics{entry}}
}

// metrics has Triton's names.
func (e *Engine) metrics(w http.ResponseWriter, _ *http.Request) {
	s := e.batcher.Stats()
	labels := fmt.Sprintf("model=%q,version=%q", e.name, modelVersion)
	var page reply.Metrics
	page.Family("nv_inference_request_success", "counter", "Requests that succeeded")(labels,
		float64(s.Succeeded.Count))
	failures := page.Family("nv_inference_request_failure", "counter", "Requests that failed")
	failures(labels+`,reason="REJECTED"`, float64(s.Rejected.Count))
	failures(labels+`,reason="CANCELED"`, float64(s.Cancelled.Count))
	failures(labels+`,reason="BACKEND"`, float64(s.Failed.Count))
	page.Family("nv_inference_count", "counter", "Rows of the requests that succeeded")(labels, float64(s.Rows))
	page.Family("nv_inference_exec_count", "counter", "Batches that ran")(labels, float64(s.Runs()))
	page.Family("nv_inference_pending_request_count", "gauge", "Requests in the queue")(labels, float64(s.Waiting))
	for _, stage := range []struct {
		name  string
		tally batcher.Tally
	}{
		{"request", s.Succeeded}, {"queue", s.Queue},
		{"compute_input", s.Compute.Input}, {"compute_infer", s.Compute.Infer}, {"compute_output", s.Compute.Output},
	} {
		add := page.Family("nv_inference_"+stage.name+"_duration_us", "counter",
			"Microseconds, added up over the requests that succeeded")
		add(labels, float64(stage.tally.Time.Microseconds()))
	}
	page.Send(w)
}
