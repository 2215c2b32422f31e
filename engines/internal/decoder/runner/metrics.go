package runner

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"assay/engines/internal/decoder/model"
)

var processStart = time.Now()

type metrics struct {
	registry *prometheus.Registry

	finished, cancelled, prompt, cached, generated    prometheus.Counter
	batch, queue, firstToken, decodeStep, prefillStep prometheus.Histogram
}

// Metrics serves the runner's counts in Prometheus's formats.
func (r *Runner) Metrics() http.Handler {
	return promhttp.HandlerFor(r.metrics.registry, promhttp.HandlerOpts{DisableCompression: true})
}

func (r *Runner) load() (waiting, running, pages int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.scheduler.Load()
}

func newMetrics(r *Runner, limits model.Limits) *metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	gauge := func(name, help string, value func(waiting, running, pages int) int) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			return float64(value(r.load()))
		})
	}
	gauge("decoder_requests_waiting", "Requests that wait for admission.", func(waiting, _, _ int) int {
		return waiting
	})
	gauge("decoder_requests_running", "Requests in prefill or decode.", func(_, running, _ int) int { return running })
	gauge("decoder_kv_used_tokens", "The KV cache that running requests hold.", func(_, _, pages int) int {
		return pages * model.PageTokens
	})
	gauge("decoder_kv_capacity_tokens", "The size of the KV cache.", func(_, _, _ int) int {
		return limits.Pages * model.PageTokens
	})
	with.NewGauge(prometheus.GaugeOpts{
		Name: "process_start_time_seconds", Help: "When the process started, since the epoch.",
	}).
		Set(float64(processStart.UnixMicro()) / 1e6)

	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	histogram := func(name, help string, buckets []float64) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets})
	}
	seconds := prometheus.ExponentialBuckets(0.00025, 2, 20)
	return &metrics{
		registry:  registry,
		finished:  counter("decoder_requests_finished_total", "Requests that reached their end."),
		cancelled: counter("decoder_requests_cancelled_total", "Requests whose client left first."),
		prompt:    counter("decoder_prompt_tokens_total", "Tokens of admitted prompts, cached ones included."),
		cached:    counter("decoder_cached_tokens_total", "Prompt tokens that came from the prefix cache."),
		generated: counter("decoder_generated_tokens_total", "Tokens generated."),
		batch: histogram("decoder_batch_size", "Sequences in each step that decodes.",
			prometheus.ExponentialBuckets(1, 2, 9)),
		queue: histogram("decoder_queue_seconds", "From a tokenized request to its admission.", seconds),
		firstToken: histogram("decoder_first_token_seconds",
			"From admission to the first token, without the queue.", seconds),
		decodeStep: histogram("decoder_decode_step_seconds", "Steps that only decode.", seconds),
		prefillStep: histogram("decoder_prefill_step_seconds",
			"Steps with prompt tokens, which may also decode.", seconds),
	}
}

func (m *metrics) step(step model.Step, took time.Duration) {
	if len(step.Decode) > 0 {
		m.batch.Observe(float64(len(step.Decode)))
	}
	if len(step.Prefill) > 0 {
		m.prefillStep.Observe(took.Seconds())
	} else {
		m.decodeStep.Observe(took.Seconds())
	}
}
