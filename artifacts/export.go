package artifacts

import (
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"assay/artifacts/internal/export"
	"assay/artifacts/internal/table"
	"assay/internal/fault"
)

// Export writes one of a run's tables as csv, json or parquet; by default, its figures. The formats
// benchstat (the trials) and junit (the gates) take no table. Stored tables hold the finished attempts only.
func (r *Run) Export(w io.Writer, format, tableName string) error {
	results := export.Results{ID: r.ID, Lock: r.Lock, Results: r.Results}
	if whole, ok := map[string]func(io.Writer) error{
		"benchstat": results.WriteBenchstat, "junit": results.WriteJUnit,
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
		return fault.BadInputf("there is no format %q; choose from: csv, json, parquet, benchstat, junit", format)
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
	return r.exportStored(tableName, func(sheet export.Sheet) error { return write(w, sheet) })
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
