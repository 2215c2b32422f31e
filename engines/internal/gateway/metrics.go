package gateway

import (
	"net/http"
	"sync"

	"assay/engines/internal/reply"
)

// totals adds up the jobs that have finished.
type totals struct {
	mu sync.Mutex
	sums
}

type sums struct {
	good, degraded, failed              int64
	tokens, chunks, promoted, cacheHits int64
	admissionWait, firstStage, encoder  millis
}

func (t *totals) add(r *result, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case err != nil:
		t.failed++
		return
	case r.Degraded:
		t.degraded++
	default:
		t.good++
	}
	t.tokens += int64(r.Tokens)
	t.chunks += int64(r.Chunks)
	t.promoted += int64(r.Promoted)
	t.cacheHits += int64(r.CacheHits)
	t.admissionWait += r.AdmissionWait
	t.firstStage += r.FirstStage
	if r.Encoder != nil {
		t.encoder += *r.Encoder
	}
}

func (e *Engine) metrics(w http.ResponseWriter, _ *http.Request) {
	counts, queued := e.jobs.count()
	e.totals.mu.Lock()
	t := e.totals.sums
	e.totals.mu.Unlock()

	var page reply.Metrics
	for _, counter := range []struct {
		name, help string
		value      float64
	}{
		{"jobs_submitted", "Jobs that were accepted", float64(counts.submitted)},
		{"jobs_rejected", "Jobs that found the queue full", float64(counts.rejected)},
		{"jobs_done", "Jobs that are done, degraded or not", float64(t.good + t.degraded)},
		{"jobs_degraded", "Jobs that are done without the encoder's answer", float64(t.degraded)},
		{"jobs_failed", "Jobs that failed", float64(t.failed)},
		{"jobs_unfetched", "Jobs that were forgotten before they were fetched", float64(counts.lost)},
		{"tokens", "Tokens of the jobs that are done", float64(t.tokens)},
		{"chunks", "Chunks of the jobs that are done", float64(t.chunks)},
		{"promoted_chunks", "Chunks that were meant for the encoder", float64(t.promoted)},
		{"cache_hits", "Jobs that the cache answered", float64(t.cacheHits)},
		{"admission_wait_seconds", "Time that the jobs that are done waited for a worker",
			float64(t.admissionWait) / 1000},
		{"first_stage_seconds", "Their time in the cache, the tokenizer and the first stage",
			float64(t.firstStage) / 1000},
		{"encoder_seconds", "Their time waiting for the encoder", float64(t.encoder) / 1000},
	} {
		page.Family("gateway_"+counter.name+"_total", "counter", counter.help)("", counter.value)
	}
	page.Family("gateway_jobs_queued", "gauge", "Jobs that wait for a worker")("", float64(queued))
	page.Family("gateway_jobs_running", "gauge", "Jobs that workers have open")("", float64(counts.running))
	page.Send(w)
}
