package artifacts

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/artifacts/internal/durable"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
)

func newLock() *record.Lock {
	return &record.Lock{Plan: &plan.Plan{
		Files: []plan.File{
			{
				Path: "main.hcl", Role: plan.RoleSource, SHA256: durable.SumOf([]byte("# source")),
				Content: []byte("# source"),
			}, {Path: "../outside", Content: []byte("x")},
		},
		Variables:  []plan.Variable{{Name: "clients", Argument: "1"}},
		Provisions: []plan.Provision{{Name: "t"}},
		Measures:   []plan.Measure{{Name: "m", Repeats: 2}},
		Cells:      []plan.Cell{{Measure: "m", Target: "t", Provisions: []int{0}}},
	}}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// begin starts an attempt and stores three requests.
func begin(w *Writer, repeat int) (*Draft, *record.Attempt) {
	attempt := &record.Attempt{Repeat: repeat, Try: 1}
	draft := must(w.Begin(attempt))
	for i := range int64(3) {
		check(draft.AddRequests([]record.Request{{
			Phase: record.PhaseMeasure, Status: 200, Due: i * 1e6, Sent: i * 1e6, End: (i + 1) * 1e6,
		}}))
	}
	return draft, attempt
}

func measure(w *Writer, repeat int) {
	draft, attempt := begin(w, repeat)
	attempt.Window, attempt.Valid, attempt.Final = &record.Window{End: 3e6}, true, true
	check(draft.Finish(attempt))
	check(draft.Commit(attempt))
}

// storeRun stores and seals that many of the two trials.
func storeRun(t *testing.T, trials int) folder {
	dir := filepath.Join(t.TempDir(), "new", "run")
	w := must(Create(dir, newLock()))
	defer w.Close()
	for i := range trials {
		measure(w, i+1)
	}
	check(w.Seal(""))
	return folderAt(dir)
}

func countRequests(run *Run, attempt int) (n int, err error) {
	err = run.Requests(attempt, func(*record.Request) error { n++; return nil })
	return n, err
}

func wantBadInput(t *testing.T, err error, text string) {
	t.Helper()
	if !fault.IsBadInput(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want bad input with %q", err, text)
	}
}

func TestTheManifestCoversEveryFileAndItsHashIsTheID(t *testing.T) {
	f := storeRun(t, 2)
	run := must(Open(f.dir))
	if run.ID != must(f.hash(manifestFile)) || run.Results.Status != record.StatusPassed ||
		*run.Results.Cells[0].Metrics["requests_per_s"].Median != 1000 {
		t.Errorf("run %s: %+v", run.ID, run.Results)
	}
	seen := 0
	check(filepath.WalkDir(filepath.Dir(f.dir), func(path string, entry os.DirEntry, err error) error {
		if name := must(filepath.Rel(f.dir, path)); !entry.IsDir() && name != manifestFile && gitFiles[name] == "" {
			seen++
			if run.files[name] != must(f.hash(name)) {
				t.Errorf("%s is not sealed", name)
			}
		}
		return err
	}))
	if seen != len(run.files) || f.has("outside") || !f.has("pipeline/main.hcl") {
		t.Errorf("%d files, and the manifest has %v", seen, run.files)
	}
}

func TestAChangedFileIsNeverRead(t *testing.T) {
	for _, name := range []string{lockFile, figuresFile, "requests/000001.arrow"} {
		f := storeRun(t, 1)
		check(os.WriteFile(f.path(name), append(must(os.ReadFile(f.path(name))), ' '), 0o666))
		run, err := Open(f.dir)
		if err == nil {
			_, err = countRequests(run, 1)
		}
		wantBadInput(t, err, name+": its SHA-256")
	}
}

func TestAnUnknownFormatIsRefused(t *testing.T) {
	f := storeRun(t, 0)
	check(os.WriteFile(f.path(manifestFile), []byte(`{"format_version": 99, "files": []}`), 0o666))
	_, err := Open(f.dir)
	wantBadInput(t, err, "format version 99")
}

func TestHostsThatNoPipelineCouldHaveAreRefused(t *testing.T) {
	for cause, change := range map[string]func(*plan.Plan){
		"more machines":   func(p *plan.Plan) { p.Hosts[0].SSH = make([]string, plan.MaxMachines+1) },
		"exactly one way": func(p *plan.Plan) { p.Hosts[0].SSH = nil },
		"the generators":  func(p *plan.Plan) { p.Cells[0].Generators = []string{"h", "h"} },
	} {
		p := newLock().Plan
		p.Hosts, p.Cells[0].Generators = []plan.Host{{Name: "h", SSH: make([]string, plan.MaxMachines)}}, []string{
			plan.Local, "h",
		}
		check(checkPlan(p))
		change(p)
		if err := checkPlan(p); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestAFolderThatHoldsAnythingIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	check(os.WriteFile(filepath.Join(dir, ".notes"), nil, 0o666))
	_, err := Create(dir, newLock())
	wantBadInput(t, err, "is not empty")
	_, err = Resume(dir, newLock())
	wantBadInput(t, err, "is not a run")
	if entries := must(os.ReadDir(dir)); len(entries) != 1 {
		t.Errorf("it now holds %v", entries)
	}
}

func TestAnAttemptCutShortIsKeptAsInvalid(t *testing.T) {
	f := folderAt(t.TempDir())
	w := must(Create(f.dir, newLock()))
	measure(w, 1)
	begin(w, 2)
	_, err := Resume(f.dir, newLock())
	wantBadInput(t, err, "another assay process")
	w.Close()
	spool := f.path(spoolFile("requests"))
	check(os.Truncate(spool, must(os.Stat(spool)).Size()-1))

	wantKept := func(status string) {
		t.Helper()
		run := must(Open(f.dir))
		first, cut := run.Results.Attempts[0], run.Results.Attempts[1]
		if run.Results.Status != status || !first.Valid || cut.Valid || !cut.Interrupted ||
			must(countRequests(run, 2)) != 2 {
			t.Errorf("%s: %+v", run.Results.Status, cut)
		}
	}
	wantKept(record.StatusIncomplete)
	w = must(Resume(f.dir, newLock()))
	measure(w, 2)
	check(w.Seal(""))
	w.Close()
	wantKept(record.StatusPassed)
	if _, err := Resume(f.dir, newLock()); !errors.Is(err, ErrFinished) {
		t.Errorf("resuming a finished run: %v", err)
	}
}

func TestResumeSetsAsideAnAttemptWhoseTableIsDamaged(t *testing.T) {
	f := storeRun(t, 2)
	check(os.Truncate(f.path("requests/000001.arrow"), 100))
	w := must(Resume(f.dir, newLock()))
	defer w.Close()
	check(w.Seal(""))
	run := must(Open(f.dir))
	if attempt := run.Results.Attempts[0]; attempt.Valid || attempt.Final || must(countRequests(run, 1)) != 0 ||
		run.files["damaged/requests-000001.arrow"] == "" {
		t.Errorf("%+v", attempt)
	}
}

func TestResumeRefusesOtherConditionsAndChangesNothing(t *testing.T) {
	f := storeRun(t, 1)
	id := must(Open(f.dir)).ID
	for cause, change := range map[string]func(*record.Lock){
		"variable clients was 1, and is 2": func(l *record.Lock) { l.Plan.Variables[0].Argument = "2" },
		"main.hcl differs":                 func(l *record.Lock) { l.Plan.Files[0].SHA256 = "other" },
		"another build":                    func(l *record.Lock) { l.Tool.SHA256 = "other" },
		"a server's program":               func(l *record.Lock) { l.Programs = []record.Program{{}} },
		"the GPUs":                         func(l *record.Lock) { l.Machines = []record.Machine{{}} },
	} {
		lock := newLock()
		change(lock)
		_, err := Resume(f.dir, lock)
		wantBadInput(t, err, cause)
	}
	if must(Open(f.dir)).ID != id {
		t.Error("the run changed")
	}
}
