package artifacts

import (
	"fmt"
	"maps"
	"slices"

	"assay/artifacts/internal/mismatch"
	"assay/internal/metric"
	"assay/internal/record"
)

// Current gives the run with the figures that its rows give by today's definitions. Which attempts count, the gates'
// verdicts and the status are history, and stay. A run that needs no correction is given as it is.
func (r *Run) Current() (*Run, error) {
	if r.Lock.MetricsVersion >= metric.Version {
		return r, nil
	}
	if r.current != nil {
		return r.current, nil
	}
	lock := *r.Lock
	lock.MetricsVersion = metric.Version
	current, err := r.recount(&lock, func(cell int) bool { return len(r.CorrectedIn(cell)) > 0 })
	if err != nil {
		return nil, fmt.Errorf("by today's definitions, %w", err)
	}
	r.current = current
	return current, nil
}

// CorrectedIn names a cell's metrics whose definitions have been corrected since the run.
// Another tool's figures are its own.
func (r *Run) CorrectedIn(cell int) (names []string) {
	c, version := &r.Lock.Plan.Cells[cell], r.Lock.MetricsVersion
	for _, m := range metric.AsOf(version, metric.Of(r.Lock.Plan.Measure(c.Measure), c)) {
		if m.Version() > version && !c.Load.External() {
			names = append(names, m.Name)
		}
	}
	return names
}

// Corrections lists the stored figures for which today's definitions give another value, users' own among them.
func (r *Run) Corrections() ([]record.Correction, error) {
	current, err := r.Current()
	if err != nil || current == r {
		return nil, err
	}
	var corrections []record.Correction
	for i, cell := range r.Results.Cells {
		for _, name := range slices.Sorted(maps.Keys(cell.Metrics)) {
			stored, today := cell.Metrics[name], current.Results.Cells[i].Metrics[name]
			if len(mismatch.Between(stored.Median, today.Median))+
				len(mismatch.Between(stored.AtLeast, today.AtLeast)) > 0 {
				corrections = append(corrections,
					record.Correction{Cell: i, Metric: name, Stored: stored, Today: today})
			}
		}
	}
	return corrections, nil
}

// listCorrections gives today's values beside those of an older run that has verified.
func (v *verifier) listCorrections() {
	if !v.Verified || v.Run == nil || v.lock.MetricsVersion == metric.Version {
		return
	}
	corrections, err := v.Run.Corrections()
	if err != nil {
		v.Note("%v", err)
		return
	}
	for _, c := range corrections {
		v.Corrected = append(v.Corrected,
			Corrected{v.lock.Plan.Cells[c.Cell].Label(), c.Metric, c.Stored.Median, c.Today.Median, c.Today.Missing})
	}
	v.Note("The run was checked against version %d of the metrics, which it follows. "+
		"Version %d gives the same figures, but for any listed as corrected.",
		v.lock.MetricsVersion, metric.Version)
}
