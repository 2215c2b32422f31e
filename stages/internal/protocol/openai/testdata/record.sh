#!/usr/bin/env bash
# record.sh NAME URL MODEL keeps a running server's replies in the folder NAME beside this script.
# `make test-servers RECORD=1` calls it for each server, with SmolLM2-135M-Instruct.
set -euo pipefail
folder=$(dirname "$0")/$1 url=$2 model=$3
mkdir -p "$folder"
reply=$(mktemp)
trap 'rm -f "$reply"' EXIT

# record CASE PROMPT MEMBERS asks both APIs. PROMPT and MEMBERS are in jq's language.
record() {
	local api path input request status
	for api in chat completions; do
		path=chat/completions input="{messages: [{role: \"user\", content: ($2)}]}"
		[ $api = chat ] || path=completions input="{prompt: ($2)}"
		request=$(jq -nc --arg model "$model" "{\$model, stream: true, temperature: 0} + $input + $3")
		status=$(curl -sS -o "$reply" -w '%{http_code}' -H 'Content-Type: application/json' -d "$request" "$url/v1/$path")
		{
			printf -- '-- request --\n%s\n-- status --\n%s\n-- reply --\n' "$request" "$status"
			sed 's|/[^ "]*/site-packages/||g' "$reply" # some errors name the server's source files
		} >"$folder/$api-$1.txtar"
	done
}

# The model has much to say to the first. It soon ends its answer to the second, and what follows is full of special tokens.
long='"Once upon a time"'
short='"<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nWhat is the capital of France?<|im_end|>\n<|im_start|>assistant\n"'
usage='stream_options: {include_usage: true}'
running='stream_options: {include_usage: true, continuous_usage_stats: true}'

record no-usage "$long" '{max_tokens: 4}'
record usage "$long" "{max_tokens: 4, $usage}"
record stop "$short" "{max_tokens: 16, $usage}"
record ignore-eos "$short" "{max_tokens: 16, ignore_eos: true, $usage}"
record running-usage "$short" "{max_tokens: 16, ignore_eos: true, $running}"
record too-long "$short" "{max_tokens: 100000, stop: [\".\"], $usage}"
record malformed '{not: "text"}' "{max_tokens: 4, $usage}"
