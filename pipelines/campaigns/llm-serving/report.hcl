locals {
  first_arm = length(var.arms) > 1 ? { target = var.arms[0] } : null
  lead_cell = { target = var.arms[0], measure = "decode", output_tokens = max(var.decode_tokens...) }
  busy_cell = { target = var.arms[0], measure = "serving", mix = "chat", clients = max(var.chat_clients...) }
}

report "llm-serving" {
  title = "LLM serving"

  choice "throughput" {
    title    = "Throughput on chats"
    measures = [measure.serving]
    cells    = { mix = "chat" }
    maximize = "output_tokens_per_s"
  }

  choice "first_token" {
    title    = "The first token, at ${local.busy_cell.clients} chat users"
    measures = [measure.serving]
    cells    = { mix = "chat", clients = local.busy_cell.clients }
    minimize = "ttft_p50_ms"
  }

  choice "cold_start" {
    title    = "Cold start"
    measures = [measure.cold_start]
    minimize = "cold_start_ms"
  }

  text "answer" {
    title    = "One user"
    headline = true
    body = join("\n", [for arm in var.arms : join("", [
      "- Alone, a user of ${arm} gets ${figure("output_tokens_per_user_per_s", merge(local.lead_cell, { target = arm }))}",
      join("", [for price in [var.price_per_hour] : ", at ${figure("usd_per_mtok", merge(local.lead_cell, { target = arm }), "short")}" if price != null]),
      ".",
    ])])
  }

  # Memory has no winner, since some servers take most of the card whatever they need.
  text "held" {
    title    = "GPU memory under load"
    headline = true
    cells    = local.busy_cell
    where    = cell.gpu_memory_max_mib.n > 0
    body = join("\n", [for arm in var.arms :
      "- ${arm} holds ${figure("gpu_memory_max_mib", merge(local.busy_cell, { target = arm }), "short")}."
    ])
  }

  table "decode" {
    title    = "Single-stream decode"
    measures = [measure.decode]
    metrics  = concat(["output_tokens_per_user_per_s"], var.price_per_hour == null ? [] : ["usd_per_mtok"])
    baseline = local.first_arm
  }

  table "prefill" {
    title    = "Prefill"
    measures = [measure.prefill]
    metrics  = ["prefill_tokens_per_s"]
    baseline = local.first_arm
  }

  table "batched" {
    title    = "Batched decode"
    measures = [measure.batched]
    metrics  = ["output_tokens_per_s", "tpot_p50_ms"]
    baseline = local.first_arm
  }

  table "serving" {
    title    = "Concurrent serving, and memory"
    measures = [measure.serving]
    metrics  = ["output_tokens_per_s", "ttft_p50_ms", "tpot_p50_ms", "gpu_memory_max_mib"]
    baseline = local.first_arm
  }

  text "memory" {
    body = length(var.arms) == 1 ? "" : <<-EOT
      Memory is what each server holds, which may be far more than it needs: vLLM and SGLang take most of the card as they start,
      and llama-server as much as its context asks for.
    EOT
  }

  plot "tradeoff" "serving" {
    title    = "Throughput against the first token"
    measures = [measure.serving]
    y        = "ttft_p50_ms"
    series   = "mix"
  }

  table "cold_start" {
    title    = "From launch to the first token"
    measures = [measure.cold_start]
    metrics  = ["cold_start_ms"]
    baseline = local.first_arm
  }

  table "sonnet_single" {
    title    = "The large model, one prompt at a time"
    measures = [measure.sonnet_single]
    metrics  = ["ttft_p50_ms"]
    baseline = local.first_arm
  }

  table "sonnet" {
    title    = "The large model under load"
    measures = [measure.sonnet]
    metrics  = ["output_tokens_per_s", "requests_per_s", "ttft_p50_ms", "ttft_mean_ms", "admitted_ttft_mean_ms"]
    baseline = local.first_arm
  }

  table "sonnet_batch" {
    title    = "The large model in one static batch"
    measures = [measure.sonnet_batch]
    metrics  = ["output_tokens_per_s"]
    baseline = local.first_arm
  }

  table "identity" {
    title    = "Identical tokens"
    measures = [measure.oracle, measure.concurrent_identity, measure.determinism]
    metrics  = ["output_match_share", "requests_ok"]
  }
}
