# Heat: CUDA graphs on and off on a cooled card, and what overload does to the clock.
#
# The defaults are the published method: a sample a second, up to 900 s to cool below 72 °C, three seeds,
# and three more tries for a run under a clock floor. The source names no model, lengths or floor, so those are ours.
#
#   assay run .                              about an hour; meant for an NVIDIA GPU
#   assay run . --var lock_sm_mhz=900        under a clock lock, which needs root
#   assay run . --var-file small.vars.hcl    under a minute, on any machine
#   assay audit .                            what the published figures do and do not establish

pipeline "thermal" {
  question           = "Do CUDA graphs lower the time per token once the card is cool, and what does overload do to its clock?"
  telemetry_interval = var.telemetry_interval
}

variable "model" {
  description = "a folder, hf:OWNER/NAME[@REVISION], or synthetic:SHAPE, which takes as long as real weights of that shape"
  default     = "synthetic:qwen3-0.6b"
}

variable "caps" {
  description = "concurrent users"
  default     = [1, 32, 64]
}

variable "rates" {
  description = "requests offered a second, up to more than the server can finish"
  default     = [4, 8, 16]
}

variable "seeds" {
  description = "trials of each cell, each with other prompts; six give a 95% interval"
  default     = 3
}

variable "floor_sm_mhz" {
  description = "a trial whose median clock is lower is set aside"
  default     = 850
}

variable "lock_sm_mhz" {
  type    = number
  default = null
}

variable "backend" { default = "auto" }
variable "cool_below_c" { default = 72 }
variable "input_tokens" { default = 1024 }
variable "output_tokens" { default = 256 }
variable "warmup" { default = "5s" }
variable "window" { default = "60s" }
variable "telemetry_interval" { default = "1s" }

provision "gpu" "card" {
  lock_sm_mhz = var.lock_sm_mhz
}

provision "decoder" "decoder" {
  gpu          = provision.card
  backend      = var.backend
  model        = var.model
  graphs       = try(sweep.graphs, true)
  max_batch    = max(var.caps...)
  context      = var.input_tokens + var.output_tokens
  prefix_cache = false
}

warmup "cooled" {
  cool_below_c = var.cool_below_c
  max_wait     = "900s"
  duration     = var.warmup
}

# The two settings alternate, round by round, so that drift falls on both.
measure "graphs" {
  warmup  = warmup.cooled
  repeats = var.seeds
  sweep   = { graphs = [true, false], clients = var.caps }

  load "closed" {
    clients  = sweep.clients
    duration = var.window
  }
  request "openai" {
    api           = "completions"
    input_tokens  = var.input_tokens
    output_tokens = var.output_tokens
  }
}

measure "overload" {
  warmup  = warmup.cooled
  repeats = var.seeds
  sweep   = { rate = var.rates }

  load "open" {
    rate     = sweep.rate
    arrivals = "poisson"
    duration = var.window
  }
  request "openai" {
    api           = "completions"
    input_tokens  = var.input_tokens
    output_tokens = var.output_tokens
    timeout       = "30m"
  }
}

# Overload has no floor: there the falling clock is the result.
gate "clock" {
  measures   = [measure.graphs]
  condition  = trial.gpu_sm_mhz_median >= var.floor_sm_mhz
  message    = "The card ran below the clock floor."
  on_fail    = "retry"
  retries    = 3
  on_no_data = "warn"
}

locals {
  fewest   = { measure = "graphs", graphs = true, clients = min(var.caps...) }
  lightest = { measure = "overload", rate = min(var.rates...) }
  heaviest = { measure = "overload", rate = max(var.rates...) }
}

report "thermal" {
  title = "The clock before the throughput"

  text "answer" {
    headline = true
    body     = <<-EOT
      With graphs, the time per token at a cap of ${local.fewest.clients} is ${figure("tpot_p50_ms", local.fewest)},
      which is ${compared("tpot_p50_ms", local.fewest, { graphs = false })} without them.
    EOT
  }

  text "no_clock" {
    headline = true
    cells    = local.heaviest
    where    = cell.gpu_sm_mhz_median.n == 0
    body     = "No card's clock was read, so this run cannot say what overload does to it. That takes an NVIDIA GPU."
  }

  text "clock" {
    headline = true
    cells    = local.heaviest
    where    = cell.gpu_sm_mhz_median.n > 0
    body     = <<-EOT
      The SM clock is ${figure("gpu_sm_mhz_median", local.lightest)} at ${local.lightest.rate} requests a second,
      and ${figure("gpu_sm_mhz_median", local.heaviest)} at ${local.heaviest.rate}.
    EOT
  }

  table "graphs" {
    title    = "Graphs on and off"
    measures = [measure.graphs]
    metrics  = ["tpot_p50_ms", "output_tokens_per_s"]
    baseline = { graphs = false }
  }

  plot "line" "graphs" {
    title    = "Throughput by cap"
    measures = [measure.graphs]
    x        = "clients"
    y        = "output_tokens_per_s"
    series   = "graphs"
  }

  table "overload" {
    title    = "Overload"
    measures = [measure.overload]
    metrics  = ["sent_per_s", "requests_per_s", "ttft_p50_ms"]
  }

  plot "line" "finished" {
    title    = "Requests finished against requests offered"
    measures = [measure.overload]
    x        = "rate"
    y        = "requests_per_s"
  }

  plot "line" "clock" {
    title    = "The clock against requests offered"
    measures = [measure.overload]
    x        = "rate"
    y        = "gpu_sm_mhz_median"
  }

  plot "telemetry" "card" {
    title    = "The overload over time"
    measures = [measure.overload]
  }
}
