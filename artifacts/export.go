package artifacts

import (
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"assay/artifacts/internal/course"
	"assay/artifacts/internal/export"
	"assay/artifacts/internal/figures"
	"assay/artifacts/internal/table"
	"assay/internal/fault"
	"assay/internal/record"
)

// Export writes one of a run's tables as csv, json or parquet; by default, its figures. The formats
// benchstat (the trials), junit (the gates) and trace (the requests) take no table.
// Stored tables hold the finished attempts only.
func (r *Run) Export(w io.Writer, format, tableName string) error {
	results := export.Results{ID: r.ID, Lock: r.Lock, Results: r.Results}
	if whole, ok := map[string]func(io.Writer) error{
		"benchstat": results.WriteBenchstat, "junit": results.WriteJUnit,
		"trace": func(w io.Writer) error { return results.WriteTrace(w, r.finished(), r.timed, r) },
	}[format]; ok {
		if tableName != "" {
			return fault.BadInputf("the format %s takes no table; csv, json and parquet do", format)
		}
		return whole(w)
	}
	write, ok := map[string]func(io.Writer, export.Sheet) error{
		"csv": export.WriteCSV, "json": export.WriteJSON, "parquet": export.WriteParquet,
	}[format]
	if !ok {
		return fault.BadInputf("there is no format %q; choose from: csv, json, parquet, benchstat, junit, trace",
			format)
	}
	derived := map[string]func() export.Sheet{
		"figures": results.Figures, "trials": results.Trials, "gates": results.Verdicts,
	}
	if sheet, ok := derived[cmp.Or(tableName, "figures")]; ok {
		return write(w, sheet())
	}
	stored := []string{table.Attempts.Name}
	for _, t := range observedTables(r.Lock.Plan) {
		stored = append(stored, t.name)
	}
	if !slices.Contains(stored, tableName) {
		return fault.BadInputf("there is no table %q; choose from: figures, trials, gates, %s", tableName,
			strings.Join(stored, ", "))
	}
	return r.exportStored(tableName, func(sheet export.Sheet) error {
		if tableName == table.Requests.Name {
			sheet = results.Requests(sheet, r.finished(), r.timed)
		}
		return write(w, sheet)
	})
}

// finished lists the attempts whose tables are stored.
func (r *Run) finished() (attempts []*record.Attempt) {
	for i := range r.Results.Attempts {
		if attempt := &r.Results.Attempts[i]; r.files[tableFile(table.Requests.Name, attempt.ID)] != "" {
			attempts = append(attempts, attempt)
		}
	}
	return attempts
}

// timed gives a finished attempt's requests, with the times that the run's metrics took from them.
func (r *Run) timed(attempt *record.Attempt, each func(*course.Request) error) error {
	requests := func(each func([]record.Request) error) error {
		return readStored(r.folder, table.RequestsOf(r.Lock.Plan), attempt.ID, r.files, each)
	}
	chunks := func(each func([]table.ChunkRow) error) error {
		return readStored(r.folder, table.Chunks, attempt.ID, r.files, each)
	}
	timer := figures.NewTimer(r.Lock.MetricsVersion, attempt)
	return table.Join(requests, chunks)(eachRow(func(row *record.Request) error { return each(timer.Time(row)) }))
}

func (r *Run) exportStored(tableName string, write func(export.Sheet) error) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(r.files)), func(name string) bool {
		return path.Dir(name) != tableName
	})
	if len(names) == 0 {
		return fault.BadInputf("%s has no finished attempt, and so no %s", r.Dir, tableName)
	}
	open := func(name string) (export.File, error) { return r.folder.openChecked(name, r.files) }
	sheet, err := export.Files{Names: names, Open: open, Damaged: r.folder.damaged}.Sheet()
	if err != nil {
		return err
	}
	return write(sheet)
}
