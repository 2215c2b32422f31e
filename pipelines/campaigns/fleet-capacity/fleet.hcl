# The fleet: gateways in front of one encoder. The run starts them, here or on the hosts of hosts.hcl,
# unless gateway_urls and triton_url name a deployment that is already up.

variable "gateways" { default = 12 }

variable "workers" {
  description = "of each gateway; a worker is occupied until its request is wholly done"
  default     = 3
}

variable "outstanding" {
  description = "submissions that a worker may have open; 2 is the overlap experiment that the sources point to"
  default     = 1
}

variable "promote" {
  description = "the share of chunks that go to the encoder; with the synthetic corpus this gives about the published 13,700 a trial"
  default     = 0.22
}

variable "model" {
  description = "a folder, hf:OWNER/NAME[@REVISION] or synthetic:SHAPE"
  default     = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
}

variable "backend" {
  description = "auto uses the CPU on a machine with no GPU, and the report says so; cuda refuses to"
  default     = "auto"
}

variable "threads" {
  description = "of the encoder's CPU back end; 0 is one a CPU"
  default     = 0
}

variable "chunk_tokens" { default = 256 }
variable "max_batch" { default = 16 }

variable "dataset" {
  description = "your own texts, in a column called text; without it they are synthetic, drawn from the seed"
  type        = string
  default     = null
}

variable "tokens_column" {
  description = "the data set's column that gives each text's tokens, for input_tokens_per_s"
  type        = string
  default     = null
}

variable "texts" { default = 14774 }
variable "repetitions" { default = 3 }

variable "tokens" {
  description = "of all the synthetic texts together"
  default     = 2939871
}

variable "warmup_requests" { default = 1000 }

variable "repeats" {
  description = "trials of each row; the sources have one"
  default     = 6
}

variable "token" {
  description = "the gateways' bearer token; give it for gateway_urls, since each run otherwise draws its own"
  type        = string
  random      = true
}

variable "gateway_urls" {
  description = "entry points that are already up; they need triton_url and restart_command"
  type        = list(string)
  default     = null
  site        = true
}

variable "restart_command" {
  description = "restarts their workers before each window, which empties the caches, and ends when they are ready"
  type        = list(string)
  default     = null
  site        = true
}

variable "triton_url" {
  description = "a Triton that is already up, in place of the encoder"
  type        = string
  default     = null
  site        = true
}

variable "triton_model" { default = "encoder" }

variable "triton_facts" {
  description = "what the run cannot see of it, such as { device = \"L4\", precision = \"f16\" }"
  type        = map(string)
  default     = {}
}

locals {
  entry   = var.gateway_urls == null ? provision.gateways : provision.deployed
  batcher = var.triton_url == null ? provision.encoder : provision.triton
  restart = var.gateway_urls == null ? "rolling" : "change"

  credentials = { Authorization = "Bearer ${var.token}" }

  # The gateways' interface. A deployment with another needs these changed, and the body, poll and ok of each job.
  submit = "/v1/jobs"
  fields = {
    promoted       = "promoted"
    cache_hits     = "cache_hits"
    admission_ms   = "admission_wait_ms"
    first_stage_ms = "first_stage_ms"
    encoder_ms     = "encoder_ms"
    total_ms       = "total_ms"
  }

  # Some thirty chunks, so that the first stage is all but sure to promote one.
  canary = join("", [for i in range(min(1024, 4 * var.chunk_tokens)) : "${i}.${i},${i};${i}:"])
}

provision "gateway" "gateways" {
  host          = host.gateways
  replicas      = var.gateways
  workers       = var.workers
  outstanding   = var.outstanding
  promote       = var.promote
  token         = var.token
  encoder       = local.batcher.url
  encoder_model = var.triton_model
  model         = var.model
  tokens        = var.chunk_tokens
}

provision "endpoint" "triton" {
  host  = var.gpu_ssh == null ? null : host.gpu
  url   = var.triton_url
  facts = var.triton_facts

  ready {
    path = "/v2/models/${var.triton_model}/ready"
  }
}

provision "endpoint" "deployed" {
  host  = var.gateway_ssh == null ? null : host.gateways
  urls  = var.gateway_urls
  uses  = [provision.triton]
  facts = var.triton_facts
}

# This takes the place of the implied gate. A degraded reply is a failed request.
gate "errors" {
  condition = trial.requests_failed == 0
  message   = "Requests failed or were degraded, where the published runs had none. A built-in gateway's log says why it degraded a reply."
}

gate "inference_failures" {
  condition = trial.triton_failures == 0
  message   = "The inference server counts failures, where the published runs had none."
}

gate "cache_hits" {
  condition = extract.cache_hits.max == 0
  message   = "A cache answered in place of the models. Were the workers restarted, and are the texts distinct?"
}

gate "canary" {
  condition = probe.canary.ok
  message   = "A gateway did not get a text through the encoder."
}

gate "credentials" {
  condition = probe.anonymous.ok
  message   = "A gateway did not answer 401 to a request without credentials."
}
