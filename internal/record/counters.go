package record

// ProbeScrape gives the Scrape of the counters that hold a probe's result. No scrape's name has a dot.
func ProbeScrape(probe string) string { return "probe." + probe }

// The series of a probe, one row each for each replica.
const (
	ProbeOK     = "ok"     // 1 or 0
	ProbeStatus = "status" // of the last reply; missing, with the cause, if none came
)

// CacheScrape is the Scrape of the counters of the target's prefix cache, which are read at both edges of a window.
const CacheScrape = "target.cache"

// Its series count tokens: those found in the cache, those looked for, and those of all prompts.
const (
	CacheHits    = "hits"
	CacheQueries = "queries"
	CachePrompts = "prompts"
)

// The series of a Triton scrape are MODEL/VERSION/FIELD. These are the fields; those of
// batch_stats are sums over the batch sizes.
const (
	TritonInferences     = "inference_count"
	TritonExecutions     = "execution_count"
	TritonSuccesses      = "inference_stats.success.count"
	TritonSuccessNs      = "inference_stats.success.ns"
	TritonFailures       = "inference_stats.fail.count"
	TritonQueued         = "inference_stats.queue.count"
	TritonQueueNs        = "inference_stats.queue.ns"
	TritonComputed       = "inference_stats.compute_infer.count"
	TritonComputeNs      = "inference_stats.compute_infer.ns"
	TritonCacheHits      = "inference_stats.cache_hit.count"
	TritonBatches        = "batch_stats.compute_infer.count"
	TritonBatchComputeNs = "batch_stats.compute_infer.ns"
)

// TritonFields lists all that is stored of a model.
var TritonFields = []string{
	TritonInferences, TritonExecutions, TritonSuccesses, TritonSuccessNs, TritonFailures, "inference_stats.fail.ns",
	TritonQueued, TritonQueueNs, "inference_stats.compute_input.ns", TritonComputed, TritonComputeNs,
	"inference_stats.compute_output.ns",
	TritonCacheHits, "batch_stats.compute_input.ns", TritonBatches, TritonBatchComputeNs,
	"batch_stats.compute_output.ns",
}

// Gauge is the readings of one scraped series of one replica. Name is the series without its labels.
type Gauge struct {
	Scrape, Name, Series string
	Replica              int32
	Times                []int64
	Values               []float64
}
