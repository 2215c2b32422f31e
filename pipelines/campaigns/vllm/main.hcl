# A starter for vLLM: tokens a second and latency at several numbers of users.
#
#   assay run . --var model=Qwen/Qwen3-0.6B
#   assay run . --var model=Qwen/Qwen3-0.6B --var-file small.vars.hcl     a quick check
#   assay run . --var model=Qwen/Qwen3-0.6B --var cards=2                 on two cards
#   assay run . --var model=Qwen/Qwen3-0.6B --var dataset=prompts.jsonl   with your own prompts

pipeline "vllm" {
  question = "How do vLLM's throughput and latency change with the number of users?"
}

variable "model" {
  description = "the model's name or folder"
  type        = string
}

variable "revision" {
  description = "the model's commit; without it, a rerun may get other weights under the same name"
  type        = string
  default     = null
}

variable "program" {
  description = "the vllm command, if it is not on the PATH"
  default     = "vllm"
  site        = true
}

variable "cards" {
  description = "how many cards share the model, by tensor parallelism; they are the first that CUDA_VISIBLE_DEVICES shows"
  default     = 1
}

variable "dataset" {
  description = "a file of your own prompts, from this folder, to send in place of synthetic ones"
  type        = string
  default     = null
}

variable "context" {
  description = "the most tokens of a prompt and its reply; without it, just enough for synthetic prompts, or the model's limit for a data set"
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

# As in --var 'flags=["--dtype", "float16"]'
variable "flags" {
  description = "more arguments for the server"
  type        = list(string)
  default     = []
}

variable "users" {
  type    = list(number)
  default = [1, 8, 32, 128]
}

variable "input_tokens" { default = 512 }
variable "output_tokens" { default = 128 }
variable "warmup" { default = "5s" }
variable "window" { default = "20s" }
variable "repeats" { default = 6 }

locals {
  # vLLM will not start unless its longest request fits in memory, so it is told of none longer than will come.
  context = var.context == null && var.dataset == null ? var.input_tokens + var.output_tokens + 64 : var.context
}

provision "gpu" "cards" {
  devices = var.cards == 1 ? null : range(var.cards)
}

provision "process" "vllm" {
  gpu = provision.cards
  command = concat(
    [var.program, "serve", var.model, "--host", "127.0.0.1", "--port", self.port],
    ["--tensor-parallel-size", var.cards],
    local.context == null ? [] : ["--max-model-len", local.context],
    var.revision == null ? [] : ["--revision", var.revision],
    # Without the second of these, replies do not say how many of their tokens came from the cache.
    [var.prefix_cache ? "--enable-prefix-caching" : "--no-enable-prefix-caching", "--enable-prompt-tokens-details"],
    var.flags,
  )

  # Its log lines have the time in them, and would make each run seem to have another version.
  version_command = ["sh", "-c", "VLLM_LOGGING_LEVEL=ERROR \"$0\" --version 2>/dev/null", var.program]

  # The audit reads these, and cannot observe them. State precision too, if you set it.
  facts = { model = var.model, revision = var.revision, cache = var.prefix_cache ? "on" : "off" }

  # A first start may download the model and compile it. One real token then shows that it can generate.
  ready {
    path       = "/health"
    completion = true
    timeout    = "15m"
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
    api           = var.api
    dataset       = var.dataset
    input_tokens  = var.dataset == null ? var.input_tokens : null
    output_tokens = var.output_tokens
  }

  scrape "prometheus" "server" {}
}

# The server counts the tokens too. If the counts differ, someone else was using it, or one of them is wrong.
gate "same_tokens" {
  condition = scrape.server.delta["vllm:generation_tokens_total"] == trial.output_tokens_total
  message   = "The server's counter and its replies disagree on how many tokens it generated."
}

report "vllm" {
  title = "vLLM by number of users"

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
