package kserve

import "net/url"

// ModelPath is the route of a model's metadata. Add /infer, /ready, /config or /stats for the others.
// The version may be empty.
func ModelPath(model, version string) string {
	path := "/v2/models/" + url.PathEscape(model)
	if version != "" {
		path += "/versions/" + url.PathEscape(version)
	}
	return path
}

// Failure is the body of a reply whose status is not 200.
type Failure struct {
	Error string `json:"error"`
}

// Metadata describes a model.
type Metadata struct {
	Name     string           `json:"name"`
	Versions []string         `json:"versions,omitempty"`
	Platform string           `json:"platform"`
	Inputs   []TensorMetadata `json:"inputs"`
	Outputs  []TensorMetadata `json:"outputs"`
}

// TensorMetadata describes an input or an output. A size of -1 may vary.
type TensorMetadata struct {
	Name  string  `json:"name"`
	Type  Type    `json:"datatype"`
	Shape []int64 `json:"shape"`
}

// Statistics is the reply of Triton's statistics extension.
type Statistics struct {
	Models []ModelStatistics `json:"model_stats"`
}

// ModelStatistics counts what one version of a model has done since it was loaded.
type ModelStatistics struct {
	Name          string `json:"name"`
	Version       string `json:"version"`
	LastInference uint64 `json:"last_inference"`  // milliseconds since the epoch
	Inferences    uint64 `json:"inference_count"` // rows of batches
	Executions    uint64 `json:"execution_count"` // runs of the model

	Requests RequestStatistics `json:"inference_stats"`
	Batches  []BatchStatistics `json:"batch_stats"`
}

// RequestStatistics adds to each tally once for each request, so a run that requests share counts several times.
type RequestStatistics struct {
	Success       StatisticDuration `json:"success"`
	Fail          StatisticDuration `json:"fail"`
	Queue         StatisticDuration `json:"queue"`
	ComputeInput  StatisticDuration `json:"compute_input"`
	ComputeInfer  StatisticDuration `json:"compute_infer"`
	ComputeOutput StatisticDuration `json:"compute_output"`
	CacheHit      StatisticDuration `json:"cache_hit"`
	CacheMiss     StatisticDuration `json:"cache_miss"`
}

// BatchStatistics adds to each tally once for each run of its size.
type BatchStatistics struct {
	Size          uint64            `json:"batch_size"`
	ComputeInput  StatisticDuration `json:"compute_input"`
	ComputeInfer  StatisticDuration `json:"compute_infer"`
	ComputeOutput StatisticDuration `json:"compute_output"`
}

// StatisticDuration is how often something happened, and the total time that it took.
type StatisticDuration struct {
	Count uint64 `json:"count"`
	NS    uint64 `json:"ns"`
}
