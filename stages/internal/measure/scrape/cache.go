package scrape

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"assay/internal/record"
	"assay/stages/internal/provision"
)

// cacheSeries gives the stored name of each counter of a prefix cache. vLLM's prompt_tokens_cached is not among
// them, since on a server that only decodes it counts every prompt that was handed over.
var cacheSeries = map[string]string{
	"vllm:prefix_cache_hits_total":    record.CacheHits,
	"vllm:prefix_cache_queries_total": record.CacheQueries,
	"vllm:prompt_tokens_total":        record.CachePrompts,
	"sglang:cached_tokens_total":      record.CacheHits,
	"sglang:prompt_tokens_total":      record.CachePrompts,
}

// Cache reads the counters of the prefix cache of each replica that has them. The rows lack their time and moment.
func Cache(ctx context.Context, server *provision.Instance, headers map[string]string) (rows []record.Counter) {
	ctx, cancel := context.WithTimeout(ctx, replyWait)
	defer cancel()
	call := provision.Call{Method: http.MethodGet, Path: "/metrics", Headers: headers}
	for i, address := range server.URLs {
		document, err := server.Call(ctx, address, call)
		if err != nil {
			continue // most servers have no such route
		}
		totals := cacheTotals(document)
		for _, series := range slices.Sorted(maps.Keys(totals)) {
			rows = append(rows, record.Counter{
				Scrape: record.CacheScrape, Replica: int32(server.Replica(i)), Series: series, Value: totals[series],
			})
		}
	}
	return rows
}

// cacheTotals sums each counter over its labels. It gives nil if the document tells nothing of a cache.
func cacheTotals(document []byte) map[string]float64 {
	all, _ := parsePrometheus(document) // what does not parse tells nothing
	totals, tells := map[string]float64{record.CacheHits: 0, record.CachePrompts: 0}, false
	for _, row := range all {
		name, _, _ := strings.Cut(row.Series, "{")
		if series, known := cacheSeries[name]; known {
			totals[series] += row.Value
		}
		// SGLang lists a counter only from its first count.
		tells = tells || cacheSeries[name] == record.CacheHits || strings.HasPrefix(name, "sglang:")
	}
	if !tells {
		return nil
	}
	return totals
}
