package artifacts

import (
	"assay/artifacts/internal/figures"
	"assay/artifacts/internal/table"
	"assay/internal/plan"
	"assay/internal/record"
)

// Tail gives quantiles of a time, as a plot's Of names it, over the requests of a finished attempt.
func (r *Run) Tail(attempt int, of string, quantiles []float64) (record.Tail, error) {
	requests := table.RequestsOf(r.Lock.Plan)
	file, err := r.folder.openChecked(tableFile(requests.Name, attempt), r.files)
	if err != nil {
		return record.Tail{}, err
	}
	defer file.Close()
	rows := requests.Only(figures.TimeColumns...).ReadBackward(file)
	if of == plan.OfTTFT {
		chunks, err := r.folder.openChecked(tableFile(table.Chunks.Name, attempt), r.files)
		if err != nil {
			return record.Tail{}, err
		}
		defer chunks.Close()
		rows = table.JoinBackward(requests.ReadBackward(file), table.Chunks.ReadBackward(chunks))
	}
	tail, err := figures.Tail(r.Lock.MetricsVersion, rows, of, quantiles)
	if err != nil {
		return tail, r.folder.damaged(tableFile(requests.Name, attempt), err)
	}
	return tail, nil
}
