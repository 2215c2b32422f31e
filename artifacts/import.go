package artifacts

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"assay/artifacts/internal/durable"
	"assay/artifacts/internal/importers"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/internal/version"
)

// ImportOptions tell what an nvidia-smi log or a table may not, and who is to hear of crashed runs.
type ImportOptions struct {
	// Columns are those of a log with no header, as --query-gpu spells them.
	Columns []string
	// GPUs is how many cards take turns in a log that does not name them.
	GPUs int
	// Tool is the client whose figures a table holds, if that is known.
	Tool string
	// LeftOut, if set, is told of each log of a run that did not finish.
	LeftOut func(error)
	Labels  record.Labels
}

// Import makes a sealed run in a vacant folder from other tools' result files. A file given as
// NAME=PATH is of the target NAME. Runs that crashed are left out; any other
// fault in a file means that nothing is written.
func Import(files []string, out string, options ImportOptions) error {
	if err := Vacant(out); err != nil {
		return err
	}
	results, pinned, err := readResults(files, options)
	if err != nil {
		return err
	}
	p, cells := importers.Arrange(results)
	p.Files = pinned
	w, err := Create(out, &record.Lock{
		Created: time.Now().UTC(), Tool: record.Tool{Version: version.Number, Go: runtime.Version()},
		Machines: []record.Machine{}, Imported: true, Plan: p, Labels: options.Labels,
	})
	if err != nil {
		return err
	}
	defer w.Close()
	for cell, repeats := range cells {
		for i, result := range repeats {
			if err := w.addImported(record.Attempt{Cell: cell, Repeat: i + 1}, result); err != nil {
				return err
			}
		}
	}
	return w.Seal("")
}

var namedFile = regexp.MustCompile(`^([A-Za-z][\w-]*)=(.+)$`)

func splitTarget(argument string) (target, path string) {
	// A sweep of vLLM has files called run=0.json.
	if _, err := os.Stat(argument); err != nil {
		if match := namedFile.FindStringSubmatch(argument); match != nil {
			return match[1], match[2]
		}
	}
	return "", argument
}

func readResults(files []string, options ImportOptions) (results []*importers.Result, pinned []plan.File, err error) {
	if len(files) == 0 {
		return nil, nil, fault.BadInputf("there is no file to import")
	}
	var errs, crashes []error
	var crashed []string
	readings := 0
	for _, argument := range files {
		target, path := splitTarget(argument)
		file, found, err := readResultsOf(path,
			importers.Options{Columns: options.Columns, GPUs: options.GPUs, Tool: options.Tool})
		if crash, is := errors.AsType[*importers.Crash](err); is {
			crashes = append(crashes, fault.BadInputf("%s: %w", path, err))
			crashed = append(crashed, file.Path)
			found, err = crash.Finished, nil
		}
		for _, result := range found {
			result.Target, result.File = cmp.Or(target, result.Target), file.Path
			readings += len(result.Samples)
		}
		if err == nil && len(found) > 0 {
			err = checkNew(file, found, pinned, results)
		}
		if err != nil {
			errs = append(errs, fault.BadInputf("%s: %w", path, err))
			continue
		}
		results, pinned = append(results, found...), append(pinned, file)
		if len(results) > importers.MaxResults || readings > importers.MaxSamples {
			return nil, nil, fault.BadInputf("one import takes at most %d results and %d readings; %s passes that",
				importers.MaxResults, importers.MaxSamples, path)
		}
	}
	if len(errs) > 0 || len(results) == 0 {
		return nil, nil, errors.Join(append(errs, crashes...)...)
	}
	for _, crash := range crashes {
		if options.LeftOut != nil {
			options.LeftOut(crash)
		}
	}
	noteCrashes(results, crashed)
	return results, pinned, nil
}

// checkNew refuses a file that holds what an earlier one does.
func checkNew(file plan.File, found []*importers.Result, pinned []plan.File, earlier []*importers.Result) error {
	if i := slices.IndexFunc(pinned, func(other plan.File) bool { return other.SHA256 == file.SHA256 }); i >= 0 {
		return fmt.Errorf("it has the same content as %s, and would pass for a repeat of it", pinned[i].Path)
	}
	for _, result := range found {
		if i := slices.IndexFunc(earlier, result.Copies); i >= 0 {
			return fmt.Errorf("line %d: the result is also in %s, and would pass for a repeat of itself",
				result.Line, earlier[i].File)
		}
	}
	return nil
}

// noteCrashes tells a reader that only the surviving runs are shown. A crashed one does not say which cell it was of.
func noteCrashes(results []*importers.Result, paths []string) {
	const mostNamed = 10
	if len(paths) == 0 {
		return
	}
	names := strings.Join(paths[:min(len(paths), mostNamed)], ", ")
	if len(paths) > mostNamed {
		names += fmt.Sprintf(" and %d more files", len(paths)-mostNamed)
	}
	for _, result := range results {
		result.Notes = append(result.Notes, "The import left out the runs that did not finish in "+names+".")
	}
}

func readResultsOf(path string, options importers.Options) (plan.File, []*importers.Result, error) {
	content, err := readResultFile(path)
	if err != nil {
		return plan.File{}, nil, err
	}
	file := plan.File{
		Path: strings.ToValidUTF8(filepath.ToSlash(path), "?"), Role: plan.RoleImport, SHA256: durable.SumOf(content),
		Bytes: int64(len(content)),
	}
	results, err := importers.Read(content, options)
	return file, results, err
}

// readResultFile reads a file or a pipe, up to the limit.
func readResultFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.WithoutPath(err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("it is a folder; name the result files in it")
	} else if err == nil && info.Size() > ResultLimit {
		return nil, importers.ErrTooLarge
	}
	return io.ReadAll(io.LimitReader(file, ResultLimit+1))
}

// eventImport says which file an attempt came from.
const eventImport = "import"

// addImported stores a result as an attempt on a clock of its own, which starts with its window.
func (w *Writer) addImported(attempt record.Attempt, result *importers.Result) error {
	attempt.Try, attempt.Valid, attempt.Final, attempt.Notes = 1, true, true, result.Notes
	attempt.Host, attempt.Clock = plan.KindImported, fmt.Sprintf("%s-%d", plan.KindImported, len(w.commits)+1)
	attempt.Ended, attempt.Window = int64(result.Window), &record.Window{End: int64(result.Window)}
	draft, err := w.Begin(&attempt)
	if err != nil {
		return err
	}
	samples := result.Samples
	if len(samples) == 0 {
		samples = []record.Sample{{
			Device: record.DeviceNoGPU, Field: record.FieldSMMHz,
			Missing: "the result of " + result.Tool + " has no readings of a GPU",
		}}
	}
	err = errors.Join(
		draft.AddReported(result.Figures),
		draft.AddSamples(samples),
		draft.AddEvents([]record.Event{{
			End: record.Never, Kind: eventImport, Subject: result.File, Detail: fmt.Sprintf("line %d", result.Line),
		}}),
	)
	if err := errors.Join(err, draft.Finish(&attempt)); err != nil {
		return err
	}
	return draft.Commit(&attempt)
}
