package reports_test

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"assay/artifacts"
	"assay/internal/fault"
	"assay/internal/plan"
	"assay/internal/record"
	"assay/reports"
)

// dated stores a run that verifies, made on a day of March by a server that takes so long for a request.
func dated(t *testing.T, name string, day int, service time.Duration, cpu string) string {
	c := brief(newPlan(3, nil, map[string]any{}), nil)
	c.plan.Name, c.plan.Files = name, nil
	c.behave = func(*plan.Cell, int, int) (behaviour, bool) { return behaviour{backend: "cpu", service: service}, true }
	c.amend = func(lock *record.Lock) {
		lock.Created, lock.Machines[0].CPU = time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC), cpu
	}
	return c.run(t).Dir
}

// site makes a site, checks its links, and gives its files and the warnings.
func site(t *testing.T, folder string, runs ...string) (files map[string]string, warnings string) {
	t.Helper()
	var warned strings.Builder
	_, err := reports.Site(folder, runs, reports.SiteOptions{Title: "<Ours>", Warnings: &warned})
	check(t, err)
	files = map[string]string{}
	check(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(filepath.Join(folder, name))
			files[name] = string(content)
		}
		return err
	}))
	for name, content := range files {
		if path.Ext(name) != ".html" {
			continue
		}
		lacks(t, content, regexp.QuoteMeta(filepath.Dir(filepath.Dir(runs[0]))), "<Ours>", `NaN|<nil>|%!`)
		for _, link := range regexp.MustCompile(`href="([^"#]+)`).FindAllStringSubmatch(content, -1) {
			if files[path.Join(path.Dir(name), link[1])] == "" {
				t.Errorf("%s links to %s, which is not there", name, link[1])
			}
		}
	}
	return files, warned.String()
}

func TestASiteJoinsOnlyRunsThatCanBeCompared(t *testing.T) {
	slow(t)
	runs := []string{
		dated(t, "lab", 1, 10e6, "A"), dated(t, "lab", 2, 20e6, "A"), dated(t, "lab", 3, 10e6, "B"),
		dated(t, "../index", 4, 10e6, "A"),
	}
	folder := t.TempDir()
	files, warnings := site(t, folder, runs...)
	if again, _ := site(t, folder, runs[3], runs[1], runs[2], runs[0], runs[1]); warnings != "" ||
		!maps.Equal(files, again) {
		t.Errorf("another order of the runs, with one twice, gives another site; warnings: %q", warnings)
	}
	matches(t, files["index.html"], "4 runs of 2 campaigns", "CPU only", `href="index-2.html"`)
	history := tablesOf(t, files["lab.html"])[0]
	matches(t, history.at(t, "Run 2", "Verdict"), "^differs against run 1$")
	matches(t, history.at(t, "Run 2", "Status"), "^Measured")
	matches(t, history.at(t, "Run 3", "Verdict"), "^—$")
	matches(t, files["lab.html"], "Runs 1 and 2", "Run 3 stands alone")

	downloads, _ := filepath.Glob(filepath.Join(folder, "runs", "*", "*.zip"))
	for _, download := range downloads {
		if !verification(t, download).Verified {
			t.Errorf("%s does not verify", download)
		}
	}
	if len(downloads) != len(runs) {
		t.Errorf("the downloads are %v", downloads)
	}
}

func TestARunOfFewerCellsDoesNotBridgeTwoMethods(t *testing.T) {
	slow(t)
	var runs []string
	for day, clients := range [][]int{{2, 2}, {2}, {2, 4}} {
		p := newPlan(2, []string{"k"}, sweep(nil, "k", "kept", "changed")[:len(clients)]...)
		for i, n := range clients {
			p.Cells[i].Load.Clients = n
		}
		p.Files = nil
		c := brief(p, func(*plan.Cell) behaviour { return behaviour{backend: "cpu"} })
		c.amend = func(lock *record.Lock) { lock.Created = lock.Created.AddDate(0, 0, day) }
		runs = append(runs, c.run(t).Dir)
	}
	files, _ := site(t, t.TempDir(), runs...)
	matches(t, files["lab.html"], "Runs 1 and 2", "Run 3 stands alone")
}

func TestASiteMarksFiguresThatAnotherToolGave(t *testing.T) {
	c := oneCell()
	cell := &c.plan.Cells[0]
	c.plan.Files, cell.Load, cell.Request = nil, plan.Load{Kind: plan.LoadExternal}, plan.Request{
		Kind: plan.RequestCommand, Tool: "wrk",
	}
	files, _ := site(t, t.TempDir(), c.run(t).Dir)
	matches(t, tablesOf(t, files["lab.html"])[0].at(t, "Run 1", "Hardware"), "reported by another tool")
}

func verification(t *testing.T, run string) *artifacts.Verification {
	t.Helper()
	v, err := artifacts.Verify(run, nil)
	check(t, err)
	reports.VerifyPages(v)
	return v
}

func TestASiteRepeatsNoFigureOfARunThatDoesNotVerify(t *testing.T) {
	good, damaged := dated(t, "lab", 1, 10e6, "A"), dated(t, "lab", 2, 10e6, "A")
	check(t, os.WriteFile(filepath.Join(damaged, "requests", "000001.arrow"), []byte("damaged"), 0o666))
	files, warnings := site(t, t.TempDir(), good, damaged)
	matches(t, warnings, "does not verify.*requests/000001.arrow")
	matches(t, files["index.html"], "not verified: 1")
	lacks(t, files["index.html"], "req/s")
	matches(t, tablesOf(t, files["lab.html"])[0].at(t, "Run 2", "Status"), "^Not verified")
	matches(t, files["lab.html"], "Run 1 stands alone")
}

func TestASiteHidesARunsPathAndChangesNoOtherWords(t *testing.T) {
	good, damaged, folder := dated(t, "lab", 1, 10e6, "A"), dated(t, "lab", 2, 10e6, "A"), t.TempDir()
	check(t, os.WriteFile(filepath.Join(damaged, "requests", "000001.arrow"), []byte("damaged"), 0o666))
	t.Chdir(filepath.Dir(damaged))
	check(t, os.Rename(damaged, "1"))
	check(t, os.Mkdir("private", 0o777))
	check(t, os.WriteFile("private/cut.zip", []byte("PK\x03\x04"), 0o666))
	files, _ := site(t, folder, good, "1", "./private/cut.zip")
	matches(t, files["lab.html"], `requests/000001\.arrow: its SHA-256`)
	matches(t, files["index.html"], "RUN: its index is damaged")
	lacks(t, files["index.html"], "private")
}

func TestASiteReplacesOnlyItsOwnFiles(t *testing.T) {
	first, second, folder := dated(t, "first", 1, 10e6, "A"), dated(t, "second", 2, 10e6, "A"), t.TempDir()
	site(t, folder, first)
	for _, name := range []string{"CNAME", "second.html"} {
		check(t, os.WriteFile(filepath.Join(folder, name), []byte("mine"), 0o666))
	}
	for _, refused := range []struct{ folder, why string }{
		{folder, "second.html is in the way"}, {filepath.Dir(first), "assay site did not make it"},
		{filepath.Join(second, "site"), "inside a run"},
	} {
		if _, err := reports.Site(refused.folder, []string{second}, reports.SiteOptions{}); !fault.IsBadInput(err) ||
			!strings.Contains(err.Error(), refused.why) {
			t.Errorf("got %v, want %s", err, refused.why)
		}
	}
	check(t, os.Remove(filepath.Join(folder, "second.html")))
	_, err := reports.Site(folder, []string{second}, reports.SiteOptions{Prune: true})
	check(t, err)
	files, _ := site(t, folder, second)
	if runs, _ := os.ReadDir(filepath.Join(folder, "runs")); files["CNAME"] != "mine" || files["first.html"] != "" ||
		len(runs) != 1 {
		t.Errorf("CNAME holds %q, and the runs are %v", files["CNAME"], runs)
	}
}

func TestASiteKeepsItsEarlierRuns(t *testing.T) {
	first, second, folder := dated(t, "lab", 1, 10e6, "A"), dated(t, "lab", 2, 10e6, "A"), t.TempDir()
	whole, _ := site(t, t.TempDir(), first, second)
	site(t, folder, first)
	check(t, os.RemoveAll(first))
	notes, empty := filepath.Join(t.TempDir(), "notes.txt"), t.TempDir()
	check(t, os.WriteFile(notes, []byte("mine"), 0o666))
	added, warnings := site(t, folder, second, notes, empty, folder)
	matches(t, warnings, `^(passed over: .*\n){3}$`)
	for name, content := range whole {
		if name != ".assay-site" && added[name] != content {
			t.Errorf("%s is not as in a site made at once", name)
		}
	}
	for _, given := range []string{notes, first} {
		if _, err := reports.Site(folder, []string{given}, reports.SiteOptions{Prune: true}); !fault.IsBadInput(err) {
			t.Errorf("pruning down to %s gave %v", given, err)
		}
	}

	check(t, os.WriteFile(filepath.Join(second, "requests", "000001.arrow"), []byte("damaged"), 0o666))
	site(t, folder, second)
	again, _ := site(t, folder, second)
	matches(t, again["index.html"], "3 runs")
	last, _ := site(t, folder, dated(t, "other", 3, 10e6, "A"))
	matches(t, last["index.html"], "4 runs", "no download to check them against")
	for name, content := range again {
		if last[name] == "" || path.Ext(name) == ".zip" && content != whole[name] {
			t.Errorf("%s was lost", name)
		}
	}
}
