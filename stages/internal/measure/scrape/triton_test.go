package scrape

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"assay/internal/record"
)

func TestTritonsStatisticsAreReadByVersionWithBatchesAddedUp(t *testing.T) {
	rows, err := parseTriton([]byte(`{"model_stats": [
		{"name": "m", "version": "1", "inference_count": 9, "inference_stats": {"compute_infer": {"count": 9,
		"ns": 810}},
		 "batch_stats": [{"batch_size": 1, "compute_infer": {"count": 1, "ns": 10}}, {"batch_size": 8,
		 "compute_infer": {"count": 1, "ns": 100}}]},
		{"name": "m", "version": "2", "inference_count": "4"}]}`))
	got := map[string]float64{}
	for _, row := range rows {
		if row.Value != 0 {
			got[row.Series] = row.Value
		}
	}
	want := map[string]float64{
		"m/1/" + record.TritonInferences: 9, "m/1/" + record.TritonComputed: 9, "m/1/" + record.TritonComputeNs: 810,
		"m/1/" + record.TritonBatches: 2, "m/1/" + record.TritonBatchComputeNs: 110,
		"m/2/" + record.TritonInferences: 4,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestMalformedStatisticsAreNoZeros(t *testing.T) {
	for document, want := range map[string]string{
		`{"model_stats": [`: "not JSON", `{"error": "unknown model"}`: "no model_stats",
		`{"model_stats": []}`:                                         "no model_stats",
		`{"model_stats": [{}]}`:                                       "no name",
		`{"model_stats": [{"name": "m"}, {"name": "m"}]}`:             "of its own",
		`{"model_stats": [{"name": "m", "inference_count": -1}]}`:     "not a count",
		`{"model_stats": [{"name": "m", "execution_count": "lots"}]}`: "not a count",
	} {
		if _, err := parseTriton([]byte(document)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", document, err)
		}
	}
}
