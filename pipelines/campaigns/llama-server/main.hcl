# A starter for llama-server: tokens a second and latency at several numbers of users.
#
#   assay run . --var model=/path/to/model.gguf
#   assay run . --var model=/path/to/model.gguf --var-file small.vars.hcl     a quick check
#   assay run . --var model=/path/to/model.gguf --var cards=2                 on two cards
#   assay run . --var model=/path/to/model.gguf --var dataset=prompts.jsonl   with your own prompts

pipeline "llama-server" {
  question = "How do llama-server's throughput and latency change with the number of users?"
}

variable "model" {
  description = "the path of a GGUF file, from this folder"
  type        = string
  site        = true
}

variable "program" {
  description = "the server, if it is not on the PATH"
  default     = "llama-server"
  site        = true
}

variable "cards" {
  description = "how many cards share the model, by layers unless flags give another --split-mode; they are the first that CUDA_VISIBLE_DEVICES shows"
  default     = 1
}

variable "dataset" {
  description = "a file of your own prompts, from this folder, to send in place of synthetic ones"
  type        = string
  default     = null
}

variable "context" {
  description = "the most tokens of a prompt and its reply; without it, just enough for synthetic prompts, or 4,096 for a data set"
  type        = number
  default     = null
}

variable "api" {
  description = "completions, or chat, which adds the model's chat template"
  default     = "completions"
}

variable "prefix_cache" {
  description = "let the server reuse the prompts that it has seen; the report states it either way"
  default     = false
}

# As in --var 'flags=["--threads", "8"]'
variable "flags" {
  description = "more arguments for the server"
  type        = list(string)
  default     = []
}

variable "users" {
  type    = list(number)
  default = [1, 2, 4, 8]
}

variable "input_tokens" { default = 256 }
variable "output_tokens" { default = 128 }
variable "warmup" { default = "5s" }
variable "window" { default = "20s" }
variable "repeats" { default = 6 }

locals {
  # The context is shared out among the slots, and a reply that does not fit in its slot is cut short.
  slots   = max(var.users...)
  context = local.slots * coalesce(var.context, var.dataset == null ? var.input_tokens + var.output_tokens + 64 : 4096)
}

provision "gpu" "cards" {
  devices = var.cards == 1 ? null : range(var.cards)
}

provision "process" "llama" {
  gpu = provision.cards
  command = concat(
    [var.program, "--model", var.model, "--host", "127.0.0.1", "--port", self.port, "--metrics"],
    ["--parallel", local.slots, "--ctx-size", local.context],
    var.prefix_cache ? [] : ["--no-cache-prompt", "--cache-ram", 0],
    var.flags,
  )
  version_command = [var.program, "--version"]
  hash_files      = [var.model]

  # The audit reads these, and cannot observe them. State precision too, if you set it.
  facts = { cache = var.prefix_cache ? "on" : "off" }

  # /health answers 503 while the model loads. One real token then shows that it can generate.
  ready {
    path       = "/health"
    completion = true
    timeout    = "5m"
  }
}

warmup "traffic" {
  duration = var.warmup
}

measure "users" {
  warmup  = warmup.traffic
  repeats = var.repeats
  sweep   = { users = var.users }

  # For goodput:               slo            = request.ttft_ms < 500 && request.tpot_ms < 50
  # For the cost of a token:   price_per_hour = 0.80

  # Each user sends again when its reply ends. For arrivals that do not wait: load "open" { rate = ... }.
  load "closed" {
    clients  = sweep.users
    duration = var.window
  }

  # A synthetic prompt is new and of exactly this length. Every reply is made to run to its length.
  request "openai" {
    api           = var.api # synthetic prompts can draw invalid UTF-8, at which its chat API fails
    dataset       = var.dataset
    input_tokens  = var.dataset == null ? var.input_tokens : null
    output_tokens = var.output_tokens
  }

  scrape "prometheus" "server" {}
}

# The server counts the tokens too. If the counts differ, someone else was using it, or one of them is wrong.
gate "same_tokens" {
  condition = scrape.server.delta["llamacpp:tokens_predicted_total"] == trial.output_tokens_total
  message   = "The server's counter and its replies disagree on how many tokens it generated."
}

report "llama-server" {
  title = "llama-server by number of users"

  table "results" {
    metrics = ["output_tokens_per_s", "ttft_p50_ms", "ttft_p99_ms", "tpot_p50_ms", "error_rate"]
  }

  plot "line" "throughput" {
    x = "users"
    y = "output_tokens_per_s"
  }

  plot "line" "first_token" {
    x = "users"
    y = "ttft_p50_ms"
  }
}
