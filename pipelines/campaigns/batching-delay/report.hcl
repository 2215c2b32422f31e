locals {
  first = { delay_ms = var.delays_ms[0] }
}

report "batching-delay" {
  title = "The batching delay"

  choice "delay" {
    measures = [measure.fleet]
    maximize = "requests_per_s"
  }

  text "answer" {
    headline = true
    body     = length(var.delays_ms) == 1 ? "" : <<-EOT
      At that delay a batch holds ${figure("batch_mean", "delay", "short")} chunks.
      At ${local.first.delay_ms} ms, which the ratios are to, it holds ${figure("batch_mean", merge(local.first, { measure = "fleet" }), "short")}.
    EOT
  }

  table "fleet" {
    title    = "The fleet at ${var.clients} clients"
    measures = [measure.fleet]
    metrics  = ["requests_per_s", "input_tokens_per_s", "latency_p50_ms", "latency_p95_ms"]
    baseline = length(var.delays_ms) > 1 ? local.first : null
  }

  # The gateways time requests and the inference server times its own, so their difference is no measure of transport.
  table "time_spent" {
    title    = "Where a request's time is spent"
    measures = [measure.fleet]
    metrics  = ["admission_wait_mean_ms", "first_stage_mean_ms", "encoder_step_mean_ms"]
  }

  table "inference" {
    title    = "Inside the inference server"
    measures = [measure.fleet]
    metrics  = ["triton_queue_mean_ms", "triton_compute_mean_ms", "batch_mean"]
  }

  plot "stacked" "request" {
    title    = "A request's mean latency"
    measures = [measure.fleet]
    y        = ["admission_wait_mean_ms", "first_stage_mean_ms", "encoder_wait_mean_ms", "transit_mean_ms"]
  }

  plot "stacked" "inference" {
    title    = "Inside the inference server"
    measures = [measure.fleet]
    y        = ["triton_queue_mean_ms", "triton_compute_mean_ms"]
  }

  plot "line" "batches" {
    title    = "Chunks in a batch"
    measures = [measure.fleet]
    y        = "batch_mean"
  }

  table "confirmation" {
    title    = "The fleet at ${var.confirmation_clients} clients"
    measures = [measure.confirmation]
    metrics  = ["requests_per_s", "input_tokens_per_s", "latency_p50_ms", "latency_p95_ms"]
  }

  table "hardware" {
    title    = "What was busy at ${var.confirmation_clients} clients"
    measures = [measure.confirmation]
    metrics  = ["gpu_util_mean_pct", "host_cpu_mean_pct", "host_cpu_hottest_pct"]
  }

  table "encoder" {
    title    = "The encoder at ${var.confirmation_clients} clients"
    measures = [measure.confirmation]
    metrics  = ["encoder_chunks_per_s", "batch_mean", "triton_concurrency_inferred"]
  }

  table "direct" {
    title    = "The encoder alone, at ${var.direct.clients} clients"
    measures = [measure.direct]
    metrics  = ["encoder_chunks_per_s", "batch_mean", "latency_p50_ms"]
  }
}
