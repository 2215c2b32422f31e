package artifacts

import (
	"errors"
	"io"
	"os"

	"assay/artifacts/internal/durable"
	"assay/artifacts/internal/table"
	"assay/internal/plan"
	"assay/internal/record"
)

// observed is a table whose rows are spooled while an attempt is under way, whatever their type.
type observed struct {
	name string
	// store writes an attempt's file, from the spool or else empty, and notes its hash.
	store func(f folder, attempt *record.Attempt, fromSpool bool, files hashes) error
}

func observedTables(p *plan.Plan) []observed {
	return []observed{
		observe(table.RequestsOf(p)), observe(table.Chunks), observe(table.Telemetry),
		observe(table.Counters), observe(table.Events), observe(table.Reported),
	}
}

func observe[R any](t table.Table[R]) observed {
	return observed{t.Name, func(f folder, attempt *record.Attempt, fromSpool bool, files hashes) error {
		if fromSpool {
			return storeSpool(f, t, attempt, files)
		}
		return store(f, t, attempt, table.Of[R](), files)
	}}
}

func storeSpool[R any](f folder, t table.Table[R], attempt *record.Attempt, files hashes) error {
	spoolName, name := f.inLane(spoolFile(t.Name)), tableFile(t.Name, attempt.ID)
	spool, err := f.open(spoolName)
	if errors.Is(err, os.ErrNotExist) {
		return store(f, t, attempt, table.Of[R](), files)
	} else if err != nil {
		return f.damaged(spoolName, err)
	}
	defer spool.Close()
	files[name], err = durable.Write(f.path(name), func(out io.Writer) error {
		return t.WriteSpool(out, table.OriginOf(attempt), spool)
	})
	if errors.As(err, new(table.UnreadableError)) {
		return f.damaged(spoolName, err)
	}
	return err
}

func store[R any](
	f folder, t table.Table[R], attempt *record.Attempt, rows table.Batches[R], files hashes,
) (err error) {
	name := tableFile(t.Name, attempt.ID)
	files[name], err = durable.Write(f.path(name), func(out io.Writer) error {
		return t.Write(out, table.OriginOf(attempt), rows)
	})
	return err
}

func (w *Writer) storeSpools(lane folder, attempt *record.Attempt) (hashes, error) {
	files := hashes{}
	for _, t := range observedTables(w.lock.Plan) {
		if err := t.store(lane, attempt, true, files); err != nil {
			return nil, err
		}
	}
	return files, nil
}
