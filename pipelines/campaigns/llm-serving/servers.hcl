# The arms. Each is started for the mix at hand, so it holds the large model for sonnet and else the small one.

variable "arms" {
  description = "any of decoder, llama-server, vllm and sglang; ratios are to the first"
  default     = ["decoder"]
}

variable "model" {
  description = "the small model: a folder, hf:OWNER/NAME[@REVISION] or, for the decoder alone, synthetic:SHAPE"
  default     = "hf:Qwen/Qwen3-0.6B-Base"
}

variable "large_model" { default = "hf:google/gemma-3-27b-it" }
variable "backend" { default = "auto" }

variable "weights" {
  description = "the decoder's format for the small model; the published engine packs it as int8, and its opponents do not"
  default     = "int8"
}

variable "dtype" {
  description = "vLLM's and SGLang's precision: bfloat16, which they choose for the published models, or float16"
  default     = "bfloat16"
}

variable "streams" {
  description = "the decoder's streams for admission; the source ships 2, and gives its throughput at 4"
  default     = 2
}

variable "lock_sm_mhz" {
  description = "the source pins an A100 at 1410"
  type        = number
  default     = null
}

variable "gguf" {
  description = "the small model as an f16 GGUF file, for llama-server"
  default     = "qwen3-0.6b-base-f16.gguf"
  site        = true
}

variable "large_gguf" {
  description = "the large model as a Q8_0 GGUF file"
  default     = "gemma-3-27b-it-q8_0.gguf"
  site        = true
}

variable "llama_context" {
  description = "llama-server's -c for each model, which its slots share. It sets that arm's memory, while the decoder takes only what the mix needs"
  default     = { small = 163840, large = 41600 }
}

variable "programs" {
  description = "where the other servers are; SGLang's is its Python"
  default     = { llama-server = "llama-server", vllm = "vllm", sglang = "python3" }
  site        = true
}

# As in --var 'flags={ vllm = ["--enforce-eager"] }'.
variable "flags" {
  description = "more arguments for any of the other servers"
  type        = map(list(string))
  default     = {}
}

locals {
  servers = { decoder = provision.decoder, llama-server = provision.llama-server, vllm = provision.vllm, sglang = provision.sglang }
  arms    = [for name in var.arms : local.servers[name]]

  small = { model = var.model, weights = var.weights, gguf = var.gguf, gguf_format = "f16", slots = var.batch, llama_context = var.llama_context.small, llama_flags = [] }
  setup = {
    chat = local.small
    rag  = local.small
    sonnet = {
      model = var.large_model, weights = "f16", gguf = var.large_gguf, gguf_format = "q8_0",
      slots = max(var.sonnet_clients...), llama_context = var.llama_context.large, llama_flags = ["--jinja"],
    }
  }

  # The measures without a mix run on the chat mix's servers.
  longest = merge({ for mix, lengths in var.mixes : mix => lengths.input + lengths.output }, {
    chat   = max(var.mixes.chat.input + var.mixes.chat.output, local.short_prompt + max(var.decode_tokens...), var.prefill_tokens + 1)
    sonnet = max(var.mixes.sonnet.input + var.mixes.sonnet.output, max(var.sonnet_inputs...) + 1)
  })

  # vLLM and SGLang take a repository and its revision apart.
  hub = { for mix, s in local.setup : mix => split("@", replace(s.model, "hf:", "")) }
  pin = { for mix, parts in local.hub : mix => length(parts) > 1 ? ["--revision", parts[1]] : [] }
  facts = { for mix, parts in local.hub : mix => {
    cache = "off", precision = { bfloat16 = "bf16", float16 = "f16" }[var.dtype], model = parts[0], revision = try(parts[1], null)
  } }
}

provision "gpu" "card" {
  solo        = true
  lock_sm_mhz = var.lock_sm_mhz
}

provision "decoder" "decoder" {
  gpu          = provision.card
  backend      = var.backend
  model        = local.setup[try(sweep.mix, "chat")].model
  weights      = local.setup[try(sweep.mix, "chat")].weights
  max_batch    = local.setup[try(sweep.mix, "chat")].slots
  context      = local.longest[try(sweep.mix, "chat")] + 64
  streams      = var.streams
  prefix_cache = false

  ready {
    timeout = "15m"
  }
}

# The published flags, and two that turn off its prompt caches, as every other arm's is.
provision "process" "llama-server" {
  gpu = provision.card
  command = concat(
    [var.programs.llama-server, "--model", local.setup[try(sweep.mix, "chat")].gguf, "--host", "127.0.0.1", "--port", self.port, "--metrics"],
    ["-ngl", 99, "--parallel", local.setup[try(sweep.mix, "chat")].slots, "-c", local.setup[try(sweep.mix, "chat")].llama_context],
    ["--cache-type-k", "q8_0", "--cache-type-v", "q8_0", "--no-cache-prompt", "--cache-ram", 0],
    local.setup[try(sweep.mix, "chat")].llama_flags,
    lookup(var.flags, "llama-server", []),
  )
  version_command = [var.programs.llama-server, "--version"]
  hash_files      = [local.setup[try(sweep.mix, "chat")].gguf]
  facts           = { cache = "off", precision = local.setup[try(sweep.mix, "chat")].gguf_format }

  ready {
    path       = "/health"
    completion = true
    timeout    = "15m"
  }
}

provision "process" "vllm" {
  gpu = provision.card
  command = concat(
    [var.programs.vllm, "serve", local.hub[try(sweep.mix, "chat")][0], "--host", "127.0.0.1", "--port", self.port, "--no-enable-prefix-caching"],
    ["--dtype", var.dtype, "--enable-prompt-tokens-details"],
    local.pin[try(sweep.mix, "chat")],
    try(sweep.mix, "chat") == "sonnet" ? ["--max-model-len", 1024] : [],
    lookup(var.flags, "vllm", []),
  )
  env = { VLLM_USE_FLASHINFER_SAMPLER = "0" }

  # Its log lines have the time in them, and would make each run seem to have another version.
  version_command = ["sh", "-c", "VLLM_LOGGING_LEVEL=ERROR \"$0\" --version 2>/dev/null", var.programs.vllm]
  facts           = local.facts[try(sweep.mix, "chat")]

  ready {
    path       = "/health"
    completion = true
    timeout    = "30m"
  }
}

provision "process" "sglang" {
  gpu = provision.card
  command = concat(
    [var.programs.sglang, "-m", "sglang.launch_server", "--model-path", local.hub[try(sweep.mix, "chat")][0], "--host", "127.0.0.1", "--port", self.port],
    ["--disable-radix-cache", "--enable-metrics", "--dtype", var.dtype, "--enable-cache-report"],
    local.pin[try(sweep.mix, "chat")],
    lookup(var.flags, "sglang", []),
  )
  version_command = [var.programs.sglang, "-c", "import importlib.metadata as m; print(m.version('sglang'))"]
  facts           = local.facts[try(sweep.mix, "chat")]

  ready {
    path       = "/health"
    completion = true
    timeout    = "30m"
  }
}
