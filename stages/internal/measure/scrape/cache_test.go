package scrape

import (
	"fmt"
	"testing"
)

func TestCacheCountersAreSummedOverTheirLabels(t *testing.T) {
	for name, c := range map[string]struct{ document, want string }{
		"vLLM with two engines": {`vllm:prefix_cache_hits_total{engine="0"} 16.0
vllm:prefix_cache_hits_total{engine="1"} 32.0
vllm:prefix_cache_hits_created{engine="0"} 1.7e9
vllm:external_prefix_cache_hits_total{engine="0"} 500.0
vllm:prefix_cache_queries_total{engine="0"} 100.0
vllm:prompt_tokens_total{engine="0"} 90.0`, "map[hits:48 prompts:90 queries:100]"},
		"SGLang with a host cache": {`sglang:cached_tokens_total{cache_source="device"} 7.0
sglang:cached_tokens_total{cache_source="host"} 3.0
sglang:prompt_tokens_total{is_streaming="true"} 40.0`, "map[hits:10 prompts:40]"},
		"SGLang before its first request": {"sglang:num_running_reqs 0", "map[hits:0 prompts:0]"},
		"vLLM with no count of hits":      {"vllm:prompt_tokens_total 90", "map[]"},
		"llama-server":                    {"llamacpp:prompt_tokens_total 90", "map[]"},
		"a web page":                      {"<html></html>", "map[]"},
	} {
		if got := fmt.Sprint(cacheTotals([]byte(c.document))); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}
