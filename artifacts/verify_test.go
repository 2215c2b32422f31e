package artifacts

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/artifacts/internal/durable"
	"assay/artifacts/internal/judge"
	"assay/artifacts/internal/table"
	"assay/internal/plan"
	"assay/internal/record"
)

// forgery is a run that a test changes and seals again, as its dishonest author could.
type forgery struct {
	folder
	lock     *record.Lock
	attempts []record.Attempt
}

// storeGated stores three attempts, of which a gate sets the first aside for its latency.
func storeGated(dir string) {
	lock := newLock()
	lock.Plan.Gates = []plan.Gate{{
		Name: "quick", Scope: plan.ScopeTrial, Cells: []int{0}, OnFail: plan.OnRetry, Retries: 1,
		Condition: plan.Expr{Source: "trial.latency_p50_ms < 5"},
	}}
	w := must(Create(dir, lock))
	defer w.Close()
	for i, attempt := range []record.Attempt{
		{Repeat: 1, Try: 1, Reasons: []string{"gate quick"}}, {Repeat: 1, Try: 2}, {Repeat: 2, Try: 1},
	} {
		draft, took := must(w.Begin(&attempt)), []int64{9e6, 1e6, 2e6}[i]
		check(draft.AddRequests([]record.Request{{Phase: record.PhaseMeasure, Status: 200, End: took}}))
		attempt.Window, attempt.Valid, attempt.Final = &record.Window{End: took}, i > 0, i > 0
		check(draft.Finish(&attempt))
		check(draft.Commit(&attempt))
	}
	check(w.Seal(""))
}

// forger gives a function that makes a new copy of that run.
func forger(t *testing.T) func() *forgery {
	original := t.TempDir()
	storeGated(original)
	return func() *forgery {
		dir := filepath.Join(t.TempDir(), "run")
		check(os.CopyFS(dir, os.DirFS(original)))
		run := must(Open(dir))
		return &forgery{run.folder, run.Lock, run.Results.Attempts}
	}
}

func (f *forgery) write(name string, content []byte) {
	check(os.WriteFile(f.path(name), content, 0o666))
}

func (f *forgery) replace(name, old, with string) {
	content := string(must(os.ReadFile(f.path(name))))
	if !strings.Contains(content, old) {
		panic(name + " lacks " + old)
	}
	f.write(name, []byte(strings.Replace(content, old, with, 1)))
}

// rehash makes the manifest match the files.
func (f *forgery) rehash() {
	var sealed manifest
	must(f.readJSON(manifestFile, nil, &sealed))
	sealed.Files = hashes{}
	for _, name := range must(f.files.List(".")) {
		if name != manifestFile {
			sealed.Files[name] = must(f.hash(name))
		}
	}
	f.write(manifestFile, must(json.Marshal(sealed)))
}

// retell makes every file but the observed tables agree with the forged attempts.
func (f *forgery) retell() {
	w := &Writer{folder: f.folder, lock: f.lock}
	for _, attempt := range f.attempts {
		c := commit{attempt, hashes{}}
		for _, t := range observedTables(f.lock.Plan) {
			c.Files[tableFile(t.name, attempt.ID)] = must(f.hash(tableFile(t.name, attempt.ID)))
		}
		check(w.writeCommit(&c))
		w.commits = append(w.commits, c)
	}
	check(w.Seal(""))
}

func (f *forgery) relock() {
	f.lock.PlanSHA256 = must(f.lock.Plan.Digest())
	check(durable.WriteJSON(f.path(lockFile), f.lock))
}

func wantMismatches(t *testing.T, path string, wanted ...string) {
	t.Helper()
	v := must(Verify(path, nil))
	all := fmt.Sprint(v.Mismatches)
	for _, want := range wanted {
		if !strings.Contains(all, want) {
			t.Errorf("%q is not among %s", want, all)
		}
	}
	if v.Verified != (len(wanted) == 0) {
		t.Errorf("verified is %v, with %s", v.Verified, all)
	}
}

func TestAnHonestRunVerifiesHoweverItWasSealedAgain(t *testing.T) {
	t.Parallel()
	f := forger(t)()
	if v := must(Verify(f.dir, nil)); !v.Verified || v.Checked.Attempts != 3 || v.Checked.Gates != 1 ||
		v.ID != must(Open(f.dir)).ID {
		t.Errorf("%+v", v)
	}
	f.retell()
	f.rehash()
	f.write("requests/.DS_Store", nil)
	wantMismatches(t, f.dir)
}

func TestARunThatWasCutShortVerifiesOnceItIsSealed(t *testing.T) {
	t.Parallel()
	f := storeRun(t, 1)
	wantMismatches(t, f.dir)
	check(os.Truncate(f.path("requests/000001.arrow"), 100))
	w := must(Resume(f.dir, newLock()))
	begin(w, 2)
	w.Close()
	wantMismatches(t, f.dir, "not sealed")
	w = must(Resume(f.dir, newLock()))
	defer w.Close()
	check(w.Seal("interrupted"))
	wantMismatches(t, f.dir)
}

func TestEveryChangedOrMissingFileIsNamed(t *testing.T) {
	t.Parallel()
	f := forger(t)()
	for name := range must(Open(f.dir)).files {
		content := must(os.ReadFile(f.path(name)))
		f.write(name, append(content, ' '))
		wantMismatches(t, f.dir, name+": its SHA-256")
		check(os.Remove(f.path(name)))
		wantMismatches(t, f.dir, name+": it is missing")
		f.write(name, content)
	}
}

func TestAForgeryWithMatchingHashesIsNamed(t *testing.T) {
	t.Parallel()
	fresh := forger(t)
	for want, forge := range map[string]func(*forgery){
		"cell m: t, metrics.latency_mean_ms.median: it is 1.25, and the attempts give 1.5": func(f *forgery) {
			run := must(Open(f.dir))
			*run.Results.Cells[0].Metrics["latency_mean_ms"].Median = 1.25
			check(durable.WriteJSON(f.path(figuresFile), run.Results))
		},
		"attempt 2 (m: t), latency_p99_ms.value: it is 0.999, and the rows give 1": func(f *forgery) {
			*f.attempts[1].Metrics["latency_p99_ms"].Number = 0.999
			f.retell()
		},
		"attempt 2 (m: t), course, stalls: it is {count: 3}": func(f *forgery) {
			f.attempts[1].Course.Stalls = &record.Stalls{Count: 3}
			f.retell()
		},
		"latency_p99_ms.caveats: it is nothing": func(f *forgery) {
			f.attempts[1].Metrics["latency_p99_ms"] = record.Value{Number: new(1.0)}
			f.retell()
		},
		"latency_p50_ms.reported_by": func(f *forgery) {
			f.attempts[1].Metrics["latency_p50_ms"] = record.Value{Number: new(1.0), ReportedBy: "wrk"}
			f.retell()
		},
		`gates, quick.verdict: it is "pass", and the rows give "fail"`: func(f *forgery) {
			f.attempts[0].Gates[0].Verdict = record.Pass
			f.retell()
		},
		"it is set aside, though no gate rejects it": func(f *forgery) {
			f.attempts[2].Valid = false
			f.retell()
		},
		"it counts as valid, though a fault is recorded": func(f *forgery) {
			check(store(f.folder, table.Events, &f.attempts[1],
				table.Of(record.Event{Kind: record.EventPause}), hashes{}))
			f.retell()
		},
		"it counts as valid, though gate quick rejects it": func(f *forgery) {
			f.attempts[0].Valid, f.attempts[0].Final, f.attempts[0].Reasons = true, true, nil
			f.retell()
		},
		"it repeats a trial that attempt 2 had settled": func(f *forgery) {
			f.attempts[2].Repeat, f.attempts[2].Try = 1, 3
			f.retell()
		},
		"gate quick had no retry left": func(f *forgery) {
			f.lock.Plan.Gates[0].Retries = 0
			f.relock()
		},
		"though the attempt has no window": func(f *forgery) {
			f.attempts[0].Window = nil
			f.retell()
		},
		"requests/000003.arrow: it belongs to none of the attempts": func(f *forgery) {
			f.attempts = f.attempts[:2]
			f.retell()
		},
		"requests/000003.arrow: some of its rows name another attempt": func(f *forgery) {
			f.write("requests/000003.arrow", must(os.ReadFile(f.path("requests/000002.arrow"))))
			f.retell()
		},
		"commits/000002.json: attempt, try: it is 7": func(f *forgery) {
			f.replace(commitFile(2), `"try": 2`, `"try": 7`)
		},
		"attempts/000002.arrow: its row, metrics.latency_p50_ms: it is 0.5": func(f *forgery) {
			*f.attempts[1].Metrics["latency_p50_ms"].Number = 0.5
			check(store(f.folder, table.Attempts, &f.attempts[1],
				table.Of(must((&Writer{lock: f.lock}).attemptRow(&f.attempts[1]))), hashes{}))
		},
		`status: it is "passed", and the attempts give "incomplete"`: func(f *forgery) {
			f.lock.Plan.Measures[0].Repeats = 3
			f.relock()
		},
		`gate quick (m: t), verdict: it is "warn", and`: func(f *forgery) {
			results := judge.Gather(f.lock, f.attempts).Results("")
			results.Gates[0].Verdict = record.Warn
			check(durable.WriteJSON(f.path(figuresFile), results))
		},
		"lock.json: plan_sha256": func(f *forgery) {
			f.replace(lockFile, `"seed": 0`, `"seed": 1`)
		},
		"can recompute only version": func(f *forgery) { f.lock.MetricsVersion++; f.relock() },
		"pipeline/main.hcl: it is not the file that the": func(f *forgery) {
			f.write("pipeline/main.hcl", []byte("# other"))
		},
		"pipeline/main.hcl: it is missing": func(f *forgery) {
			check(os.Remove(f.path("pipeline/main.hcl")))
		},
		"pipeline/more.hcl: the lock does not name it": func(f *forgery) { f.write("pipeline/more.hcl", nil) },
		`figures.json: it spells the key "median" as "Me`: func(f *forgery) {
			f.replace(figuresFile, `"median"`, `"median": 99, "Median"`)
		},
		"measure 0 has 1000000000000 repeats": func(f *forgery) {
			f.lock.Plan.Measures[0].Repeats = 1e12
			f.relock()
		},
		"events/000001.arrow: it is not valid Arrow data": func(f *forgery) {
			f.write("events/000001.arrow", []byte("ARROW1, but no more than that"))
		},
	} {
		f := fresh()
		forge(f)
		f.rehash()
		wantMismatches(t, f.dir, want)
	}
}

func TestOtherWordsForTheSameValuesAndDecisionsAreOnlyNoted(t *testing.T) {
	t.Parallel()
	f := forger(t)()
	for i := range f.attempts {
		attempt := &f.attempts[i]
		attempt.Gates[0].Message = "as another release put it"
		attempt.Metrics["latency_p99_ms"].Caveats[0] = "Too few."
		attempt.Metrics["gpu_temp_max_c"] = record.Value{Missing: "no card"}
	}
	f.retell()
	f.replace(figuresFile, "held in 2 trials, after setting aside 1 attempt", "held in 2 trials")
	f.rehash()
	wantMismatches(t, f.dir)
	notes := strings.Join(must(Verify(f.dir, nil)).Notes, "\n")
	for _, want := range []string{
		`gate quick (m: t), message: its words are "held in 2 trials", and the attempts give "held in 2 trials, after`,
		`"as another release put it"`, `["Too few."]`, `"no card"`,
	} {
		if strings.Count(notes, want) != 1 {
			t.Errorf("%s is not noted once in:\n%s", want, notes)
		}
	}
}

func TestAFigureIsNamedEvenIfItsFileWasNotSealedAgain(t *testing.T) {
	t.Parallel()
	f := forger(t)()
	f.replace(figuresFile, `"median": 1.5`, `"median": 1.4`)
	f.write("requests/000009.arrow", nil)
	wantMismatches(t, f.dir, "figures.json: its SHA-256", ".median: it is 1.4, and the attempts give 1.5",
		"000009.arrow: the manifest does not list it")
}

func TestTheJudgedFiguresMustBeThoseOfThePlan(t *testing.T) {
	t.Parallel()
	f := forger(t)()
	for measure := range f.lock.Judged {
		f.lock.Judged[measure] = []string{"latency_mean_ms"}
	}
	f.relock()
	f.rehash()
	wantMismatches(t, f.dir, "lock.json: judged", "the plan gives")
}

func TestARowThatContradictsItselfDoesNotVerify(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		row  record.Request
		rule *plan.Expr
		want []string
	}{
		"a server error": {
			row:  record.Request{Status: 500, InputID: 7, End: 1},
			want: []string{"000001.arrow: 1 of its rows, such as that of input 7", "not 2xx"},
		},
		"by its own rule": {
			row: record.Request{Status: 500, End: 1}, rule: &plan.Expr{Source: "reply.status == 500"},
		},
		"a bad body": {row: record.Request{Status: 200, Outcome: record.Failed, Error: "cut short", End: 1}},
		"ok with an error": {
			row: record.Request{Status: 200, Error: "cut short", End: 1}, want: []string{"there is an error"},
		},
		"sent early": {
			row: record.Request{Status: 200, Due: 2, Sent: 1, End: 3}, want: []string{"not in that order"},
		},
		"ended early": {row: record.Request{Status: 200, Sent: 2, End: 1}, want: []string{"not in that order"}},
		"ok and never sent": {
			row:  record.Request{Status: 200, Sent: record.Never, End: record.Never},
			want: []string{"whether the request was sent"},
		},
		"never sent": {row: record.Request{Outcome: record.NeverSent, Sent: record.Never, End: record.Never}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, lock := t.TempDir(), newLock()
			lock.Plan.Cells[0].Request.OK, c.row.Phase = c.rule, record.PhaseMeasure
			w := must(Create(dir, lock))
			defer w.Close()
			attempt := &record.Attempt{Repeat: 1, Try: 1}
			draft := must(w.Begin(attempt))
			check(draft.AddRequests([]record.Request{c.row}))
			attempt.Window, attempt.Valid, attempt.Final = &record.Window{End: 3}, true, true
			check(draft.Finish(attempt))
			check(draft.Commit(attempt))
			check(w.Seal(""))
			wantMismatches(t, dir, c.want...)
		})
	}
}
