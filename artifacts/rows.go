package artifacts

import (
	"errors"
	"os"

	"assay/artifacts/internal/table"
	"assay/internal/record"
)

// Requests calls each with every request of an attempt, in the order of their ends.
// The row is valid only during the call, and has no chunks.
func (r *Run) Requests(attempt int, each func(*record.Request) error) error {
	return readRows(r, table.RequestsOf(r.Lock.Plan), attempt, eachRow(each))
}

func eachRow[R any](each func(*R) error) func([]R) error {
	return func(rows []R) error {
		for i := range rows {
			if err := each(&rows[i]); err != nil {
				return err
			}
		}
		return nil
	}
}

// Samples gives an attempt's telemetry.
func (r *Run) Samples(attempt int) ([]record.Sample, error) {
	return allRows(r, table.Telemetry, attempt)
}

// Events gives what happened during an attempt, beside its requests.
func (r *Run) Events(attempt int) ([]record.Event, error) { return allRows(r, table.Events, attempt) }

func allRows[R any](r *Run, t table.Table[R], attempt int) (all []R, err error) {
	err = readRows(r, t, attempt, func(rows []R) error {
		all = append(all, rows...)
		return nil
	})
	return all, err
}

func readRows[R any](r *Run, t table.Table[R], attempt int, each func([]R) error) error {
	if _, committed := r.files[tableFile(t.Name, attempt)]; !committed && r.ID == "" {
		return spooled(r.folder, t)(each)
	}
	return readStored(r.folder, t, attempt, r.files, each)
}

func readStored[R any](f folder, t table.Table[R], attempt int, recorded hashes, each func([]R) error) error {
	name := tableFile(t.Name, attempt)
	file, err := f.openChecked(name, recorded)
	if err != nil {
		return err
	}
	defer file.Close()
	return blameFile(f, name, t.Read(file), each)
}

// spooled gives the rows that the attempt under way has stored so far.
func spooled[R any](f folder, t table.Table[R]) table.Batches[R] {
	name := f.inLane(spoolFile(t.Name))
	return func(each func([]R) error) error {
		file, err := f.open(name)
		if errors.Is(err, os.ErrNotExist) {
			return nil
		} else if err != nil {
			return f.damaged(name, err)
		}
		defer file.Close()
		return blameFile(f, name, t.ReadSpool(file), each)
	}
}

// blameFile reads a file's rows, and names the file in any error but one of each.
func blameFile[R any](f folder, name string, read table.Batches[R], each func([]R) error) error {
	var callersError error
	err := read(func(rows []R) error {
		callersError = each(rows)
		return callersError
	})
	if err != nil && callersError == nil {
		return f.damaged(name, err)
	}
	return err
}
