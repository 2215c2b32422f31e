# Twelve gateways share one batching GPU: what more clients add to throughput, and to latency.
#
# The defaults are the published method: 12 gateways of 3 workers, batches of up to 16 chunks of 256
# tokens with a delay of 15 ms, and for each number of clients 14,774 texts sent three times to workers
# that were just restarted. The authors' model and texts are not public, so DistilBERT and synthetic texts
# of the same total length stand in. Each row has six trials, and a short warm-up with other nonces.
#
#   assay run .                              meant for an NVIDIA GPU; hosts.hcl spreads it over machines
#   assay run . --var-file small.vars.hcl    under a minute, on any machine

pipeline "fleet-capacity" {
  question = "How many requests a second does the fleet serve as clients are added, and at what latency?"
}

variable "clients" {
  description = "in rising order"
  default     = [36, 144, 288, 432]
}

variable "delay_ms" {
  description = "how long the oldest chunk waits for its batch to fill"
  default     = 15
}

provision "encoder" "encoder" {
  host      = host.gpu
  backend   = var.backend
  threads   = var.threads
  model     = var.model
  name      = var.triton_model
  tokens    = var.chunk_tokens
  max_batch = var.max_batch
  max_delay = "${var.delay_ms}ms"
  instances = 1
}

warmup "fleet" {
  requests = var.warmup_requests

  reset {
    command = var.restart_command
    timeout = "15m"
  }
}

measure "capacity" {
  targets = [local.entry]
  warmup  = warmup.fleet
  repeats = var.repeats
  sweep   = { clients = var.clients }
  restart = local.restart
  inputs  = "same"

  load "closed" {
    host     = host.clients
    clients  = sweep.clients
    requests = var.texts * var.repetitions
  }

  request "job" {
    path    = local.submit
    headers = local.credentials
    body    = { text = row.text }
    dataset = var.dataset
    ok      = reply.json.status == "done" && !reply.json.degraded
    extract = local.fields

    corpus {
      texts         = var.texts
      tokens        = var.dataset == null ? var.tokens : null
      tokens_column = var.tokens_column
    }
    poll {
      path  = "${local.submit}/${reply.json.id}?wait=10s"
      until = contains(["done", "failed"], reply.json.status)
    }
  }

  scrape "triton" "batcher" {
    from            = local.batcher
    model           = var.triton_model
    inferences_from = "promoted"
  }
  scrape "json" "config" {
    from = local.batcher
    path = "/v2/models/${var.triton_model}/config"
  }

  probe "canary" {
    path    = local.submit
    headers = local.credentials
    body    = { text = "${local.canary} ${input.id}" }
    ok      = reply.json.decided_by == "encoder"

    poll {
      path  = "${local.submit}/${reply.json.id}?wait=10s"
      until = contains(["done", "failed"], reply.json.status)
    }
  }
  probe "anonymous" {
    path        = local.submit
    body        = { text = "Who goes there?" }
    credentials = false
    ok          = reply.status == 401
  }

  metric "encoder_chunks" {
    label       = "Chunks"
    description = "chunks that the inference server computed"
    value       = trial.triton_inferences
    unit        = "chunks"
  }
  metric "encoder_chunks_per_s" {
    label       = "Encoder throughput"
    description = "chunks that the inference server computed, a second"
    value       = trial.triton_inferences_per_s
    unit        = "chunks/s"
    better      = "higher"
  }
  metric "admission_wait_mean_ms" {
    label       = "Admission wait"
    description = "mean wait for a gateway's worker"
    value       = extract.admission_ms.mean
    unit        = "ms"
    better      = "lower"
  }
}

gate "delay" {
  condition = abs(scrape.config.after["dynamic_batching.max_queue_delay_microseconds"] - 1000 * var.delay_ms) < 1
  message   = "The inference server's batching delay is not the one that this row states."
}

locals {
  fewest = { clients = min(var.clients...) }
}

report "fleet-capacity" {
  title = "Fleet capacity"

  choice "peak" {
    maximize = "requests_per_s"
  }

  text "answer" {
    headline = true
    body     = length(var.clients) == 1 ? "" : <<-EOT
      At that load the p95 is ${figure("latency_p95_ms", "peak")}.
      At ${local.fewest.clients} clients the fleet serves ${figure("requests_per_s", local.fewest)} with a p95 of ${figure("latency_p95_ms", local.fewest)}.
    EOT
  }

  table "results" {
    title   = "Throughput and latency"
    metrics = ["requests_per_s", "input_tokens_per_s", "latency_p50_ms", "latency_p95_ms"]
  }

  plot "line" "throughput" {
    title = "Requests a second"
    y     = "requests_per_s"
  }

  plot "tradeoff" "latency" {
    title = "What throughput costs in latency"
    y     = "latency_p95_ms"
  }

  # Once every worker is occupied, further clients only lengthen the wait for admission.
  table "encoder" {
    title   = "The encoder's work, and the wait in front of it"
    metrics = ["encoder_chunks", "encoder_chunks_per_s", "batch_mean", "triton_busy_share", "admission_wait_mean_ms"]
  }
}
