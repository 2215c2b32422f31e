package artifacts

import (
	"assay/artifacts/internal/figures"
	"assay/artifacts/internal/judge"
	"assay/artifacts/internal/table"
	"assay/internal/plan"
	"assay/internal/record"
)

// computed is all that follows from one attempt's rows.
type computed struct {
	figures.Trial
	Probe record.Decision // of a search's condition, if the attempt is a probe
}

// compute gives the metrics of an attempt's stored tables, whose hashes the caller has checked.
// recorded must cover the attempt's Reference.
// inspect, if set, is shown each request once, in a reading that the metrics need anyway.
func (f folder) compute(
	lock *record.Lock, attempt *record.Attempt, recorded hashes, inspect func([]record.Request),
) (result computed, err error) {
	files := map[string]table.File{}
	for _, t := range observedTables(lock.Plan) {
		name := tableFile(t.name, attempt.ID)
		file, err := f.open(name)
		if err != nil {
			return result, f.damaged(name, err)
		}
		defer file.Close()
		files[t.name] = file
	}
	cell, requests := &lock.Plan.Cells[attempt.Cell], table.RequestsOf(lock.Plan)
	rows := figures.Rows{
		RequestsBackward: requests.ReadBackward(files[requests.Name]),
		Samples:          table.Telemetry.Read(files[table.Telemetry.Name]),
		Counters:         table.Counters.Read(files[table.Counters.Name]),
		Reported:         table.Reported.Read(files[table.Reported.Name]),
		GPUs:             figures.CountGPUs(lock.Plan, cell, attempt),
	}
	if inspect != nil {
		rows.RequestsBackward = inspectedOnce(rows.RequestsBackward, inspect)
	}
	if cell.AnyPart(func(part *plan.Cell) bool { return part.Request.Traits().Streams }) {
		rows.RequestsBackward = table.JoinBackward(rows.RequestsBackward,
			table.Chunks.ReadBackward(files[table.Chunks.Name]))
	} else {
		rows.TimesBackward = requests.Only(figures.TimeColumns...).ReadBackward(files[requests.Name])
	}
	rows.Reference, err = f.reference(lock.Plan, attempt, recorded)
	if err != nil {
		return result, err
	}
	result.Trial, err = figures.Compute(lock.MetricsVersion, lock.Plan.Measure(cell.Measure), cell, attempt, rows)
	if err != nil {
		return result, err
	}
	if attempt.Probe != nil && cell.Load.Search != nil {
		result.Probe = judge.Probe(lock.Plan, cell, result.Scope)
		if result.Probe.Verdict != record.Pass {
			result.Withdraw("the search's condition did not hold: " + result.Probe.Message)
		}
	}
	return result, nil
}

// checkAndCompute is compute for tables that may have changed since their hashes were recorded.
func (f folder) checkAndCompute(lock *record.Lock, attempt *record.Attempt, recorded hashes) (computed, error) {
	for _, t := range observedTables(lock.Plan) {
		file, err := f.openChecked(tableFile(t.name, attempt.ID), recorded)
		if err != nil {
			return computed{}, err
		}
		file.Close()
	}
	return f.compute(lock, attempt, recorded, nil)
}

func inspectedOnce(read table.Batches[record.Request], inspect func([]record.Request)) table.Batches[record.Request] {
	seen := false
	return func(each func([]record.Request) error) error {
		if seen {
			return read(each)
		}
		seen = true
		return read(func(batch []record.Request) error {
			inspect(batch)
			return each(batch)
		})
	}
}

// reference reads the replies that an attempt's are compared with.
func (f folder) reference(p *plan.Plan, attempt *record.Attempt, recorded hashes) (figures.Reference, error) {
	if attempt.Reference == 0 {
		return figures.Reference{}, nil
	}
	reference := figures.Reference{Digests: map[int64]figures.Digest{}, Itself: attempt.Reference == attempt.ID}
	return reference, readStored(f, table.RequestsOf(p), attempt.Reference, recorded,
		eachRow(func(row *record.Request) error {
			if digest, ok := figures.DigestOf(row); ok {
				reference.Digests[row.InputID] = digest
			}
			return nil
		}))
}
