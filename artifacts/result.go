package artifacts

import (
	"errors"
	"fmt"
	"slices"

	"assay/artifacts/internal/importers"
	"assay/internal/plan"
	"assay/internal/record"
)

// ResultLimit is the most bytes of another tool's output that are read.
const ResultLimit = importers.MaxBytes

// ReadResult gives the figures of the one result in what a tool wrote. The tests of one run of
// llama-bench count as one result while each is of another kind.
func ReadResult(content []byte) ([]record.Reported, error) {
	results, err := importers.Read(content, importers.Options{})
	if err != nil {
		return nil, err
	}
	var figures []record.Reported
	for _, result := range results {
		if result.Tool == importers.NvidiaSMI {
			return nil, errors.New("it is a log of nvidia-smi, not the result of a load")
		}
		if result.Tool == plan.ToolTable {
			return nil, errors.New("it is a table, and not the result of a tool that assay knows")
		}
		if len(figures) > 0 && (result.Tool != importers.LlamaBench || result.Tool != figures[0].Tool ||
			slices.ContainsFunc(figures,
				func(f record.Reported) bool { return f.Metric == result.Figures[0].Metric })) {
			return nil, fmt.Errorf(
				"it holds %d results, and a trial takes one; have the measure's sweep vary the settings, not the tool",
				len(results))
		}
		figures = append(figures, result.Figures...)
	}
	return figures, nil
}
