package expr_test

import (
	"testing"

	"assay/internal/expr"
	"assay/internal/plan"
)

func TestALimitIsFoundOnlyWhereItAlwaysHolds(t *testing.T) {
	for source, want := range map[string]float64{
		"request.ttft_ms < 200":                                     200,
		"request.tpot_ms < 5 && (2 * var.ms >= request.ttft_ms)":    80,
		"request.ttft_ms <= 90 && request.ttft_ms < sweep.limit":    70,
		"request.ttft_ms < 200 || request.input_tokens > 1000":      0,
		"request.ttft_ms > 200":                                     0,
		"request.ttft_ms < 100 + request.input_tokens":              0,
		"request.latency_ms < 200 && request.ttft_ms + 100 < 50000": 0,
	} {
		condition := plan.Expr{Source: source, Bindings: map[string]any{"var": map[string]any{"ms": 40.0}}}
		got, found := expr.UpperLimit(condition, "request", "ttft_ms",
			expr.Scope{"sweep": map[string]any{"limit": 70.0}})
		if got != want || found != (want > 0) {
			t.Errorf("%s gives %v, %v", source, got, found)
		}
	}
}
