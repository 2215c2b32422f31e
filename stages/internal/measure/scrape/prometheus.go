package scrape

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"assay/internal/fault"
	"assay/internal/record"
)

// parsePrometheus gives a row for each series of the text format, named as name{a="1",b="2"} with its labels in order.
func parsePrometheus(document []byte) ([]record.Counter, error) {
	document = bytes.ReplaceAll(bytes.TrimPrefix(document, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	// Only samples are read.
	// Servers that merge several processes repeat their TYPE lines, which the parser would refuse.
	var samples []byte
	for line := range bytes.Lines(document) {
		if !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			samples = append(samples, bytes.TrimSpace(line)...)
		}
		samples = append(samples, '\n')
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(samples))
	if malformed, ok := errors.AsType[expfmt.ParseError](err); ok {
		return nil, fmt.Errorf("line %d of the reply is not in Prometheus's text format", malformed.Line)
	} else if err != nil {
		return nil, errors.New("the reply is not in Prometheus's text format")
	}
	vector, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	switch {
	case err != nil:
		return nil, err
	case len(vector) == 0:
		return nil, errors.New("the reply holds no series")
	case len(vector) > seriesLimit:
		return nil, fault.BadInputf("the reply has more than %d series", seriesLimit)
	}
	rows := make([]record.Counter, len(vector))
	for i, sample := range vector {
		rows[i] = record.Counter{Series: seriesName(sample.Metric), Value: float64(sample.Value)}
		if math.IsNaN(rows[i].Value) || math.IsInf(rows[i].Value, 0) {
			rows[i].Value, rows[i].Missing = 0, "the server gave "+sample.Value.String()
		}
	}
	slices.SortStableFunc(rows, func(a, b record.Counter) int { return cmp.Compare(a.Series, b.Series) })
	return rows, nil
}

func seriesName(metric model.Metric) string {
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(metric)) {
		if name != model.MetricNameLabel {
			labels = append(labels, fmt.Sprintf("%s=%q", name, metric[name]))
		}
	}
	if len(labels) == 0 {
		return string(metric[model.MetricNameLabel])
	}
	return string(metric[model.MetricNameLabel]) + "{" + strings.Join(labels, ",") + "}"
}
