# A resident CUDA kernel serves HTTP: what each size of handler sustains, and which CPU is the limit.
#
# The defaults are the published method: 32 blocks of 128 threads, 300 connections, and for each
# of four endpoints a 5 s warm-up and a 20 s window. Two things differ. Each endpoint is measured
# six times, to give its figures an interval. And the load generator shares the server's machine
# until a host variable moves one of them. The report gives the CPU of each.
#
#   assay run .                              about ten minutes; meant for an NVIDIA GPU
#   assay run . --var-file small.vars.hcl    under a minute, on any machine
#   assay run . --var server_ssh=me@gpu1     the server there, and the load from here
#   assay run . --var server_partition=gpu --var client_partition=cpu    each on a Slurm node

pipeline "persistent-kernel" {
  question = "How many requests and machine steps a second does a resident kernel serve as the work in a request grows, and what limits it?"
}

variable "backend" {
  description = "auto uses the CPU on a machine with no GPU, and the report says so; cuda refuses to"
  default     = "auto"
}

variable "connections" {
  description = "connections, each with one request in flight"
  default     = 300
}

variable "warmup" {
  description = "traffic before each window, not counted"
  default     = "5s"
}

variable "window" {
  description = "the timed part of each trial"
  default     = "20s"
}

variable "repeats" {
  description = "trials of each endpoint"
  default     = 6
}

variable "server_ssh" {
  description = "the SSH destination of the server's machine"
  type        = string
  default     = null
  site        = true
}

variable "client_ssh" {
  description = "the SSH destination of the load generator's machine"
  type        = string
  default     = null
  site        = true
}

variable "ssh_options" {
  description = "more arguments for ssh"
  type        = list(string)
  default     = []
  site        = true
}

variable "server_partition" {
  description = "the Slurm partition of the server's node"
  type        = string
  default     = null
  site        = true
}

variable "client_partition" {
  description = "the Slurm partition of the load generator's node"
  type        = string
  default     = null
  site        = true
}

variable "server_gpus" {
  description = "the card to ask Slurm for: 1, or a type as in l4:1; 0 for none"
  default     = "1"
  site        = true
}

variable "slurm_options" {
  description = "more arguments for salloc, such as --account and --time"
  type        = list(string)
  default     = []
  site        = true
}

variable "server_address" {
  description = "where the load generator reaches the server's machine, if not where SSH or Slurm does"
  type        = string
  default     = null
  site        = true
}

# A host with neither a destination nor a partition is this machine.
host "server" {
  ssh         = var.server_ssh
  ssh_options = var.ssh_options
  address     = var.server_address

  slurm {
    partition = var.server_partition
    gpus      = var.server_partition == null ? null : var.server_gpus
    options   = var.server_partition == null ? null : var.slurm_options
  }
}

host "client" {
  ssh         = var.client_ssh
  ssh_options = var.ssh_options

  slurm {
    partition = var.client_partition
    options   = var.client_partition == null ? null : var.slurm_options
  }
}

provision "persistent" "server" {
  host    = host.server
  backend = var.backend

  # 4,096 resident threads and 256 request slots. Requests beyond the slots wait in a queue.
  blocks          = 32
  threads         = 128
  slots_per_block = 8
  io_threads      = 30
}

warmup "traffic" {
  duration = var.warmup
}

measure "endpoints" {
  targets = [provision.server]
  warmup  = warmup.traffic
  repeats = var.repeats

  # /health runs no handler, so it measures the plumbing alone. The others run 1, 8 and 64 times the base work.
  sweep = { endpoint = ["health", "light", "medium", "heavy"] }

  load "closed" {
    host     = host.client
    clients  = var.connections
    duration = var.window
  }

  request "http" {
    path = "/${sweep.endpoint}"

    # A handler's reply says how many steps it ran.
    extract = sweep.endpoint == "health" ? null : ["workPerReq"]
  }

  # The server's own view, read through the window.
  scrape "json" "server" {
    path = "/gpu-stats"
  }

  # For /health, which has nothing to extract, this is null rather than zero. It has no direction,
  # so a rerun is judged on requests_per_s, of which it is a multiple, and not held up by that null.
  metric "steps_per_s" {
    label       = "Work done"
    description = "Turing machine steps a second"
    value       = trial.requests_per_s * extract.workPerReq.mean
    unit        = "steps/s"
  }

  metric "live_slots" {
    label       = "Slots in use"
    description = "request slots in use, as the server reports them"
    value       = scrape.server.mean["live_slots"]
  }

  metric "waiting_for_slot" {
    label       = "Waiting for a slot"
    description = "requests queued in the server for a slot"
    value       = scrape.server.mean["queued"]
  }
}

# The published runs had no errors. A gate of this name takes the place of the implied one.
gate "errors" {
  condition = trial.requests_failed == 0
  message   = "Requests failed, where the published runs had none."
}

locals {
  heavy = { endpoint = "heavy" }
}

report "persistent-kernel" {
  title = "A resident kernel behind HTTP"

  text "answer" {
    headline = true
    body     = <<-EOT
      With ${var.connections} connections it serves ${figure("requests_per_s", { endpoint = "light" })} of light work
      and ${figure("requests_per_s", { endpoint = "heavy" })} of heavy work, which is ${figure("steps_per_s", { endpoint = "heavy" }, "short")}.
      Under light work the load generator uses ${figure("client_cpu_pct", { endpoint = "light" }, "short")} of its CPU
      and the server ${figure("server_cpu_pct", { endpoint = "light" }, "short")}.
    EOT
  }

  # A CPU, or the 256 slots, count as full from 90%. The figures decide which of these texts are shown.
  text "generator" {
    headline = true
    cells    = local.heavy
    where    = cell.client_cpu_pct.median >= 90
    body     = "**The load generator limits heavy work:** it uses ${figure("client_cpu_pct", local.heavy, "short")} of its CPU."
  }

  text "server" {
    headline = true
    cells    = local.heavy
    where    = cell.server_cpu_pct.median >= 90
    body     = "**The server's CPU limits heavy work:** it uses ${figure("server_cpu_pct", local.heavy, "short")} of it."
  }

  text "kernel" {
    headline = true
    cells    = local.heavy
    where    = max(cell.client_cpu_pct.median, cell.server_cpu_pct.median, cell.host_cpu_mean_pct.median) < 90 && cell.live_slots.median >= 230
    body     = "**The kernel limits heavy work:** ${figure("live_slots", local.heavy, "short")} of its 256 slots are in use, with CPU to spare."
  }

  text "unknown" {
    headline = true
    cells    = local.heavy
    where    = max(cell.client_cpu_pct.median, cell.server_cpu_pct.median) < 90 && (cell.host_cpu_mean_pct.median >= 90 || cell.live_slots.median < 230)
    body     = <<-EOT
      **This run does not show what limits heavy work.** Neither the load generator nor the server uses all of its CPU,
      the machine is ${figure("host_cpu_mean_pct", local.heavy, "short")} busy, and ${figure("live_slots", local.heavy, "short")} of the 256 slots are in use.
      It takes a quiet machine, and enough connections to fill the slots.
    EOT
  }

  table "throughput" {
    title   = "Throughput and latency"
    metrics = ["requests_per_s", "steps_per_s", "latency_p50_ms", "latency_p99_ms", "requests_failed"]
  }

  plot "bar" "requests" {
    title = "Requests a second"
    x     = "endpoint"
    y     = "requests_per_s"
  }

  plot "bar" "steps" {
    title = "Machine steps a second"
    x     = "endpoint"
    y     = "steps_per_s"
  }

  # Near 100%, client_cpu_pct means that the generator was the limit, and server_cpu_pct the server's
  # host threads. If both are low while the slots are full, it was the kernel.
  table "limit" {
    title   = "Which CPU was the limit"
    metrics = ["client_cpu_pct", "server_cpu_pct", "host_cpu_mean_pct", "host_cpu_hottest_pct", "live_slots", "waiting_for_slot"]
  }
}
