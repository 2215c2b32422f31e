package metric

// The metrics of a scrape of Triton's statistics.
const (
	BatchMean            = "batch_mean"
	TritonRequests       = "triton_requests"
	TritonFailures       = "triton_failures"
	TritonForeign        = "triton_foreign_requests"
	TritonInferences     = "triton_inferences"
	TritonInferencesPerS = "triton_inferences_per_s"
	TritonExecutions     = "triton_executions"
	TritonRequestMean    = "triton_request_mean_ms"
	TritonQueueMean      = "triton_queue_mean_ms"
	TritonComputeMean    = "triton_compute_mean_ms"
	TritonExecutionMean  = "triton_execution_mean_ms"
	TritonBusy           = "triton_busy_s"
	TritonBusyShare      = "triton_busy_share"
	TritonConcurrency    = "triton_concurrency_inferred"
)

var tritonMetrics = where(scrapesTriton, []Metric{
	{Name: BatchMean, Definition: "the inference server's inferences over its executions: the mean rows in a batch"},
	{Name: TritonRequests, Definition: "requests that the inference server counts as successful"},
	{Name: TritonFailures, Better: Lower, Definition: "requests that the inference server counts as failed"},
	{
		Name: TritonForeign, Definition: "what the inference server counted beyond the run's own requests (or " +
			"inferences, with inferences_from), and while the run was idle",
	},
	{Name: TritonInferences, Definition: "rows that the inference server computed"},
	{
		Name: TritonInferencesPerS, Unit: "rows/s", Better: Higher, Definition: "rows that the inference server " +
			"computed, over the time from the window's start to the end of its last request",
	},
	{Name: TritonExecutions, Definition: "runs of the model, each on one batch"},
	{
		Name: TritonRequestMean, Unit: "ms", Better: Lower,
		Definition: "mean time that a successful request spent in the inference server",
	},
	{
		Name: TritonQueueMean, Unit: "ms", Better: Lower,
		Definition: "mean time that a request waited there for its batch to fill and for a free instance",
	},
	{
		Name: TritonComputeMean, Unit: "ms", Better: Lower, Definition: "mean time of the execution that a request " +
			"was part of; a large batch counts once for each of its requests",
	},
	{Name: TritonExecutionMean, Unit: "ms", Definition: "mean time of an execution, each counted once"},
	{Name: TritonBusy, Unit: "s", Definition: "time of all executions, each counted once"},
	{
		Name: TritonBusyShare, Definition: "time of all executions, over the time from the window's start to the end " +
			"of its last request, for each replica; several instances can take it above 1",
	},
	{
		Name: TritonConcurrency, Definition: "mean requests inside the inference server, " +
			"inferred by Little's law from their rate and their mean time there",
	},
}...)
